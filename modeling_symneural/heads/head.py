"""The interface between a classifier and its head. A head sees a backbone's `Encoding`s and nothing else of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from ..structures.encoding import Encoding
from .gold_spans import WordMarks
from .prediction import Prediction
from .prediction import without_empty_texts as without_empty_texts
from .span_prior import WordCosts

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

# A head's scores for an `Encoding`, in a layout that its `forward` states and that only it reads. They are one tensor
# so that one copy brings them to the host.
Cells: TypeAlias = Tensor


@dataclass(frozen=True)
class Supervision:
    """A batch's labels, and what only the yield head learns from."""

    gold: np.ndarray  # [batch, num_labels], boolean
    neutral: Tensor | None  # [batch]
    prior_scale: float
    word_costs: WordCosts | None
    marks: WordMarks | None = None
    probabilities: np.ndarray | None = None  # [batch, num_labels], a teacher's
    unknown: np.ndarray | None = None  # [batch, num_labels], boolean: labels that take no part in the row's loss

    @property
    def wanted(self) -> np.ndarray:
        """[batch, num_labels]: the probabilities that a cross-entropy aims at."""
        return self.gold.astype(np.float64) if self.probabilities is None else self.probabilities


class Head(nn.Module):
    """Turns a backbone's trees into a loss and labels. `forward` does the work that the two share."""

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
