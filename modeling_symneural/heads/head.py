"""The interface between a classifier and its head. A head sees a backbone's `Encoding`s and nothing else of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import torch
from torch import Tensor, nn

from ..label_trees.prediction import Prediction
from ..structures.encoding import Encoding
from .supervision import Supervision

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

# A head's scores for an `Encoding`, in a layout that its `forward` states and that only it reads. They are one tensor
# so that one copy brings them to the host.
Cells: TypeAlias = Tensor


class Head(nn.Module):
    """Turns a backbone's trees into a loss and labels. `forward` does the work that the two share.

    Attributes:
        layout: Heads with the same one can take over each other's weights, label by label.
        has_priors: Whether the loss has the span priors.
    """

    layout: str | None = None
    has_priors = False

    def forward(self, encoding: Encoding) -> Cells:
        raise NotImplementedError

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        raise NotImplementedError

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        raise NotImplementedError


def read_on_host(read: Callable[..., Prediction], config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
    """`read` takes tensors or arrays. Its many small steps cost less in numpy, so it gets that where it can."""
    if cells.requires_grad or not cells.is_cpu:
        return read(config, tree, cells)
    found = read(config, tree, cells.numpy())
    return Prediction._make(None if part is None else torch.from_numpy(part) for part in found)
