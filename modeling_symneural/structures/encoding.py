"""What a backbone hands to a head."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .forest import Forest

if TYPE_CHECKING:
    from torch import Tensor

LOOSEST_GAP = math.log(16)  # a phrase parser's score between sentences, and at the ends of a text


@dataclass(frozen=True)
class Encoding:
    """What a backbone hands to a head: trees or charts, with a state for each cell."""

    forest: Forest
    states: Tensor  # [cells, hidden], or [leaves, hidden] where nothing was composed
    spans: np.ndarray  # [cells, 2], half-open positions in `input_ids`
    words: np.ndarray  # [cells], the words that a cell touches. One word, or one bound group, is a leaf to the head.
    first_word: np.ndarray  # [cells], counted across the batch
    word_tokens: np.ndarray  # [words], the id of each word's first token
    log_weights: Tensor | None = None  # [candidates] of a chart, summing to one in each cell
    bottom_up: Tensor | None = None  # [cells, hidden], where `states` are top-down
    features: Tensor | None = None  # [leaves, width], a leaf encoder's own states
    whole_words: Any = None  # [cells], an array: whether it neither begins nor ends inside a word
    # Only from the backbone of an old checkpoint:
    weak_edges: np.ndarray | None = None  # [cells], its ends that are function words or marks
    crosses_sentences: np.ndarray | None = None  # [cells]
    gaps: Tensor | None = None  # [leaves], a phrase parser's score for the gap before each

    @property
    def empty(self) -> np.ndarray:
        """[cells]: whether the cell stands for a text with no words."""
        return self.spans[:, 0] == self.spans[:, 1]

    @property
    def has_words(self) -> np.ndarray:
        """[batch]: whether the text has any word."""
        return self.spans[self.forest.roots, 1] > 0


@dataclass(frozen=True)
class BackboneResult:
    """The parts that a head asked a backbone's `encode` for."""

    tree: Encoding | None
    chart: Encoding | None = None
    split_scores: Tensor | None = None  # [batch, leaves - 1]
    parser_loss: Callable[[Tensor], Tensor] | None = None  # from the rows' losses [batch] to what the parser adds
