"""What a labelled span costs in training. The likelihood alone lets spans swell over their neighbours.

A cell's cost for a label is the mean, over the words of the text, of what each word inside the cell costs:

    length_prior + word_prior * (weight - 0.75)

    multi-label data:   weight = lacking + commonness * min(10 * doubt, 1)
    single-label data:  weight = smoothed doubt * (1 + commonness)

- lacking: P(no label | the word occurs). A label that most texts have, such as a film's plot, may thus take the words
  that no other label claims.
- doubt: lacking / P(no label), at most 1. It is 0 for a word that proves the label, and 1 for one that says nothing.
- smoothed doubt: the same, as if the word occurred in three more rows in which it says nothing.
- commonness: from 0 for a word in one row of a thousand to 1 for a word in one row of ten, on a log scale.

The first term prefers short spans. The second, from token and label counts alone, draws in the words that go with
the label and keeps out a word such as "the". Neither has a part in prediction.

Multi-label data favours rare words, because a slot's value is rare and its cue, such as "from", is common. In
single-label data each rare word would seem to prove its row's only label, and the model would classify by names and
not by a verb such as "book".
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from .forest import Encoding
from .yield_dp import NodeScores


class WordCosts:
    """The bracket above, for each token of a training set and each label. A word counts as its first token."""

    def __init__(self, rows: Iterable[tuple[Sequence[int], Sequence[int]]], num_labels: int, multi_label: bool) -> None:
        """rows: each training text's token ids and label ids."""
        unique = [(np.unique(tokens).astype(np.int64), np.array(labels, dtype=np.int64)) for tokens, labels in rows]
        self.tokens, frequency = np.unique(np.concatenate([tokens for tokens, _ in unique]), return_counts=True)
        together = np.zeros((len(self.tokens), num_labels), dtype=np.float32)
        for tokens, labels in unique:
            together[np.ix_(np.searchsorted(self.tokens, tokens), labels)] += 1
        overall = np.bincount(np.concatenate([labels for _, labels in unique]), minlength=num_labels) / len(unique)
        lacking = 1 - together / frequency[:, None]
        doubt = np.minimum(lacking / np.maximum(1 - overall, 1e-9), 1)
        commonness = np.clip((np.log10(frequency / len(unique)) + 3) / 2, 0, 1)[:, None]
        if multi_label:
            weights = lacking + commonness * np.minimum(10 * doubt, 1)
        else:
            weights = (frequency[:, None] * doubt + 3) / (frequency[:, None] + 3) * (1 + commonness)
        self.costs = (weights - 0.75).astype(np.float32)

    def of(self, tokens: np.ndarray) -> np.ndarray:
        """[tokens, num_labels]; 0 for a token that the training set lacks."""
        index = np.minimum(np.searchsorted(self.tokens, tokens), len(self.tokens) - 1)
        return self.costs[index] * (self.tokens[index] == tokens)[:, None]


def with_span_prior(
    scores: NodeScores, encoding: Encoding, length_prior: float, word_prior: float = 0.0, costs: WordCosts | None = None
) -> NodeScores:
    """Multiply each cell's task-label probabilities by exp(-its cost)."""
    forest, words = encoding.forest, encoding.words
    cost = length_prior * words[:, None]
    if costs is not None and word_prior:
        totals = np.pad(costs.of(encoding.word_tokens).cumsum(0, dtype=np.float64), ((1, 0), (0, 0)))
        cost = cost + word_prior * (totals[encoding.first_word + words] - totals[encoding.first_word])
    cost = cost / words[forest.roots][forest.row, None]
    return replace(
        scores, labels=scores.labels - torch.as_tensor(cost, dtype=scores.labels.dtype, device=scores.labels.device)
    )
