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

In multi-label data, labels that most texts have come together, and single words cannot tell them apart: "boston" goes
with both origin and destination. For such a label, a word's doubt falls to that of its pair with a commoner neighbour
("to boston"), smoothed with three rows of the word's own doubt.

Those counts cannot tell a value from a cue that proves its label, such as "add" for a playlist's name. A cue is learned
sooner, and a label keeps the words that it finds first. So until the prior is at full strength, a cell of multi-label
data also costs the mean commonness of its words, in nats. A mean, unlike a sum, does not shorten spans as such. A
label that most texts have pays the mean of `weight - 0.75` in its place: its values may be common themselves, and
without their pairs, origin and destination can take each other's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from ..label_trees.yield_dp import NodeScores
from ..structures.encoding import Encoding

_BREAK_EVEN = 0.75  # a word with less weight than this is drawn into spans, and one with more is kept out
_SMOOTHING_ROWS = 3  # so that a word in one row cannot prove that row's label
_DOUBT_GAIN = 10  # a common word escapes its cost only if it all but proves the label
_RARE, _COMMON = -3, -1  # log10 of the share of rows that hold a word of commonness 0 and 1
_USUAL = 0.5  # the share of rows above which a label counts as one that most texts have
_SAYS_NOTHING = 1.0  # the highest doubt


def _find(keys: np.ndarray, known: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place in the sorted `known`, and its number of `rows`, which is 0 if it has no place."""
    index = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return index, rows[index] * (known[index] == keys)


class _Counts:
    """How many rows hold each token, or pair of tokens, and how many of those rows have each label."""

    def __init__(self, keys: Sequence[np.ndarray], gold: np.ndarray) -> None:
        """keys: each row's; gold: [rows, labels], boolean."""
        unique = [np.unique(row) for row in keys]
        self.keys, self.rows = np.unique(np.concatenate(unique), return_counts=True)
        self.together = np.zeros((len(self.keys), gold.shape[1]), dtype=np.float32)
        for row, labels in zip(unique, gold, strict=True):
            self.together[np.ix_(np.searchsorted(self.keys, row), np.flatnonzero(labels))] += 1
        self.no_label = np.maximum(1 - gold.mean(0), 1e-9)

    def of(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each key's number of rows [keys], and where that is not 0, its lacking and its doubt [keys, labels]."""
        index, rows = _find(keys, self.keys, self.rows)
        lacking = 1 - self.together[index] / self.rows[index, None]
        return rows, lacking, np.minimum(lacking / self.no_label, 1)


def _pairs(tokens: np.ndarray) -> np.ndarray:
    return tokens[:-1].astype(np.int64) << 32 | tokens[1:]


def _smoothed(doubt: np.ndarray, rows: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    return (rows[:, None] * doubt + _SMOOTHING_ROWS * fallback) / (rows[:, None] + _SMOOTHING_ROWS)


def _multi_label_costs(lacking: np.ndarray, commonness: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    return (lacking + commonness * np.minimum(_DOUBT_GAIN * doubt, 1) - _BREAK_EVEN).astype(np.float32)


class WordCosts:
    """What each word adds to a span's cost for each label, from a training set. A word counts as its first token."""

    def __init__(self, rows: Iterable[tuple[Sequence[int], Sequence[int]]], num_labels: int, multi_label: bool) -> None:
        """rows: each training text's token ids and label ids."""
        texts, label_sets = zip(*((np.array(ids, dtype=np.int64), labels) for ids, labels in rows), strict=True)
        gold = np.zeros((len(texts), num_labels), dtype=bool)
        for row, labels in enumerate(label_sets):
            gold[row, list(labels)] = True
        words = _Counts(texts, gold)
        rows, lacking, doubt = words.of(words.keys)
        commonness = np.clip((np.log10(rows / len(texts)) - _RARE) / (_COMMON - _RARE), 0, 1)[:, None]
        self.tokens, self.multi_label = words.keys, multi_label
        if multi_label:
            self.costs = _multi_label_costs(lacking, commonness, doubt)
        else:
            self.costs = (_smoothed(doubt, rows, _SAYS_NOTHING) * (1 + commonness) - _BREAK_EVEN).astype(np.float32)
        self._usual = np.flatnonzero(gold.mean(0) > _USUAL)
        paired = multi_label and len(self._usual) and max(map(len, texts)) > 1
        self._pairs = _Counts([_pairs(text) for text in texts], gold[:, self._usual]) if paired else None
        self._rows, self._commonness = rows, commonness
        self._lacking, self._doubt = lacking[:, self._usual], doubt[:, self._usual]

    def of(self, tokens: np.ndarray, starts: Sequence[int] | np.ndarray = ()) -> np.ndarray:
        """[tokens, num_labels]; 0 for a token that the training set lacks. starts: the tokens that begin a text."""
        index, rows = _find(tokens, self.tokens, self._rows)
        costs = self.costs[index]
        if self._pairs is not None:
            pair_rows, _, pair_doubt = self._pairs.of(_pairs(tokens))
            left, doubt = np.arange(len(pair_rows)), self._doubt[index]
            pair_rows[np.isin(left + 1, starts) | (rows[:-1] == rows[1:])] = 0
            rarer = left + (rows[1:] < rows[:-1])
            np.minimum.at(doubt, rarer, _smoothed(pair_doubt, pair_rows, doubt[rarer]))
            costs[:, self._usual] = _multi_label_costs(self._lacking[index], self._commonness[index], doubt)
        return costs * (rows > 0)[:, None]

    def at_first(self, tokens: np.ndarray, starts: Sequence[int] | np.ndarray = ()) -> np.ndarray:
        """As `of`, but each word's commonness, unless most texts have the label."""
        index, rows = _find(tokens, self.tokens, self._rows)
        usual = np.isin(np.arange(self.costs.shape[1]), self._usual)
        return np.where(usual, self.of(tokens, starts), self._commonness[index] * (rows > 0)[:, None])


def _cell_sums(each: np.ndarray, encoding: Encoding) -> np.ndarray:
    """From [words, columns] to [cells, columns]."""
    totals = np.pad(each.cumsum(0, dtype=np.float64), ((1, 0), (0, 0)))
    return totals[encoding.first_word + encoding.words] - totals[encoding.first_word]


def charged(scores: NodeScores, cost: np.ndarray) -> NodeScores:
    """Multiply each cell's task-label probabilities by exp(-its cost)."""
    return replace(
        scores, labels=scores.labels - torch.as_tensor(cost, dtype=scores.labels.dtype, device=scores.labels.device)
    )


def with_span_prior(
    scores: NodeScores,
    encoding: Encoding,
    length_prior: float,
    word_prior: float = 0.0,
    costs: WordCosts | None = None,
) -> NodeScores:
    """Charge each labelled cell for its length and for its words."""
    forest, words = encoding.forest, encoding.words
    cost = length_prior * words[:, None]
    if costs is not None and word_prior:
        each = costs.of(encoding.word_tokens, encoding.first_word[forest.roots])
        cost = cost + word_prior * _cell_sums(each, encoding)
    return charged(scores, cost / words[forest.roots][forest.row, None])


def with_rare_words_first(scores: NodeScores, encoding: Encoding, weight: float, costs: WordCosts | None) -> NodeScores:
    """Charge each labelled cell of multi-label data `weight` times the mean of its words' first costs."""
    if costs is None or not costs.multi_label or not weight:
        return scores
    each = costs.at_first(encoding.word_tokens, encoding.first_word[encoding.forest.roots])
    return charged(scores, weight * _cell_sums(each, encoding) / np.maximum(encoding.words, 1)[:, None])
