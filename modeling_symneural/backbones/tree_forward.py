"""Let a forward pass that plans trees on the host run under torch.compile, offloading and nn.DataParallel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F
from transformers.utils import ModelOutput, can_return_tuple

# The outputs whose second dimension depends on a batch's words, and what pads them.
_PADDING = {
    "node_spans": -1,
    "node_labels": -1,
    "node_logits": 0,
    "node_posteriors": 0,
    "node_evidence": 0,
    "whole_words": 0,
    "subtree_logits": 0,
    "last_hidden_state": 0,
    "split_scores": 0,
    "phrase_spans": -1,
    "phrase_evidence": 0,
    "phrase_vectors": 0,
    "phrase_rules": 0,
    "word_spans": -1,
    "word_evidence": 0,
}


def is_replica(module: nn.Module) -> bool:
    """Whether nn.DataParallel made this module. It then shares its attributes with those on other devices."""
    return getattr(module, "_is_replica", False)


def _widened(output: ModelOutput, positions: int) -> ModelOutput:
    """nn.DataParallel joins only outputs of one shape, so each is padded as if every position were a leaf."""
    leaves = max(positions, 1)
    for name in _PADDING.keys() & output.keys():
        values, width = output[name], leaves - 1 if name == "split_scores" else 2 * leaves - 1
        output[name] = F.pad(values, (0, 0) * (values.dim() - 2) + (0, width - values.shape[1]), value=_PADDING[name])
    return output


@contextmanager
def _offloaded_weights_loaded(model: nn.Module) -> Iterator[None]:
    """Accelerate loads a layer's weights only while it is called, and the tree's layers read each other's.

    They also run once for each wave. So they stay for the whole pass; a leaf encoder's still come layer by layer.
    """
    loaded = []
    try:
        for name, module in model.named_modules() if hasattr(model, "_hf_hook") else ():
            hook: Any = getattr(module, "_hf_hook", None)
            if getattr(hook, "offload", False) and "leaves.encoder." not in name:
                loaded.append((module, hook))
                hook.pre_forward(module)
                hook.offload = False
        yield
    finally:
        for module, hook in loaded:
            hook.offload = True
            hook.post_forward(module, None)


def tree_forward(forward: Callable[..., ModelOutput]) -> Callable[..., Any]:
    """Decorates a model's `forward`. Each batch has its own trees, so torch.compile leaves the whole of it alone."""

    @can_return_tuple
    @torch.compiler.disable
    @wraps(forward)
    def wrapped(model: nn.Module, *args: Any, **kwargs: Any) -> ModelOutput:
        with _offloaded_weights_loaded(model):
            output = forward(model, *args, **kwargs)
        if not is_replica(model):
            return output
        inputs = (*args, kwargs.get("input_ids"), kwargs.get("inputs_embeds"))
        return _widened(output, next(value for value in inputs if value is not None).shape[1])

    return wrapped
