"""Which device to run on."""

import logging
from functools import cache

import torch

_LOWEST_TORCH_FOR_MPS = "2.11"  # on 2.9 and 2.10, Transformers' models are known to give NaN for padded batches there


@cache
def _say_why_not_mps() -> None:
    logging.getLogger("symneural").warning(
        "Using the CPU, as this model is untested on Apple's GPU. To try that, train with --use_mps, "
        "and predict with the device 'mps'."
    )


def choose_device(asked: str | torch.device | None = None) -> torch.device:
    """By default an accelerator, but not Apple's: MPS compiles a graph for each shape, and ours change every step."""
    if asked is None:
        if torch.backends.mps.is_available():
            _say_why_not_mps()
            return torch.device("cpu")
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    device = torch.device(asked)
    if device.type == "mps" and torch.__version__ < _LOWEST_TORCH_FOR_MPS:
        raise ValueError(
            f"On Apple's MPS, torch {torch.__version__} can give NaN. Upgrade it to {_LOWEST_TORCH_FOR_MPS} or later, "
            "or use the CPU."
        )
    return device
