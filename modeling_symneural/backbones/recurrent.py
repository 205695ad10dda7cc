"""Run recurrent layers over a batch's leaves in both directions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..text.words import Units


def _in_float64(layer: Any, inputs: Tensor) -> Tensor:
    """The states of a one-layer LSTM or GRU, for a prediction on CUDA.

    In float32 cuDNN rounds to TF32, which is as coarse as `score_resolution`, and so would give other trees. The switch
    for that belongs to the whole process. cuDNN also has to be told of a backward pass, as attribution methods make.
    """
    weights = layer.all_weights[0]
    joined = torch.cat([weight.flatten() for weight in weights]).double()  # cuDNN wants them in one block
    parts = [part.view_as(x) for part, x in zip(joined.split([x.numel() for x in weights]), weights, strict=True)]
    start = joined.new_zeros(1, len(inputs), layer.hidden_size)
    settings = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": False, "batch_first": True}
    run: Any = torch.lstm if isinstance(layer, nn.LSTM) else torch.gru
    first = (start, start) if isinstance(layer, nn.LSTM) else start
    return run(inputs.double(), first, parts, train=torch.is_grad_enabled(), **settings)[0].to(inputs.dtype)


def _run(layer: nn.Module, inputs: Tensor) -> Tensor:
    return _in_float64(layer, inputs) if inputs.is_cuda and not layer.training else layer(inputs)[0]


def both_ways(rightward: nn.ModuleList, leftward: nn.ModuleList, inputs: Tensor, units: Units) -> tuple[Tensor, Tensor]:
    """[units, size] to each direction's last states [batch, most units, hidden], meaningless past a row's end."""
    index, mirror = torch.as_tensor(np.stack(units.padded_rows()), device=inputs.device)
    return over_rows(rightward, leftward, inputs[index], mirror)


def over_rows(
    rightward: nn.ModuleList, leftward: nn.ModuleList, inputs: Tensor, mirror: Tensor
) -> tuple[Tensor, Tensor]:
    """The same for inputs [batch, most units, size] and a mirror from `Units.padded_rows`.

    One-way layers over rows that are mirrored in place need no packing, which keeps PyTorch's fused kernels. They run
    in the precision of their weights, as some CPUs have no half-precision ones.
    """
    dtype = getattr(rightward[0], "weight_ih_l0", inputs).dtype  # a quantised layer has no such weight
    states = inputs.to(dtype)
    with torch.autocast(inputs.device.type, enabled=False):
        for forward, backward in zip(rightward, leftward, strict=True):
            from_left = _run(forward, states)
            from_right = _run(backward, states.flatten(0, 1)[mirror]).flatten(0, 1)[mirror]
            states = torch.cat([from_left, from_right], -1)
    return from_left, from_right
