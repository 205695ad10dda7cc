"""Let an encoder read each phrase alone, between its own special tokens. It takes tensors or arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...structures.arrays import Array, at_least_float32, beside, like, segment_sum
from .cutting import Phrases

# From rows of positions in a flat array of token ids, and that array, to the states [positions, width].
Encode = Callable[[list[np.ndarray], np.ndarray], Array]
_TINY = 1e-12


@dataclass(frozen=True)
class PhraseStates:
    """What the encoder made of a batch's phrases. Those with the same tokens share one *reading*."""

    phrases: Phrases
    tokens: Array  # [tokens of all readings, width], scaled so that each reading's mean has the length 1
    means: Array  # [readings, width], those means
    lengths: np.ndarray  # [readings], in tokens
    reading: np.ndarray  # [phrases]
    opening: int  # the special tokens before each phrase

    @cached_property
    def owner(self) -> np.ndarray:
        """[tokens]: the reading that each belongs to."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def vectors(self) -> Array:
        """[phrases, width]"""
        return self.means[beside(self.reading, self.means)]

    def text_vectors(self) -> Array:
        """[batch, width]: the sum of each text's tokens."""
        sums = self.vectors * like(self.lengths[self.reading, None], self.means)
        return segment_sum(sums, self.phrases.row, len(self.phrases.batch.mask))

    def by_word(self, values: Array) -> Array:
        """The mean over each word's tokens: [tokens, size] to [words, size]. It is 0 for a word in no phrase."""
        phrases, units = self.phrases, self.phrases.batch.units
        inside = phrases.of_word[units.token_unit] >= 0
        word = units.token_unit[inside]
        phrase, rank = phrases.of_word[word], phrases.batch.mask.ravel().cumsum()[units.token_position]
        first_rank = rank[units.token_unit.searchsorted(phrases.first)]
        starts = self.lengths.cumsum() - self.lengths + self.opening
        own = values[beside(starts[self.reading[phrase]] + rank[inside] - first_rank[phrase], values)]
        pieces = np.maximum(np.bincount(word, minlength=len(units.row)), 1)
        return segment_sum(own, word, len(pieces)) / like(pieces[:, None], own)


def read_alone(config: Any, phrases: Phrases, encode: Encode, *, share: bool = True) -> PhraseStates:
    """`config` is the backbone's. `encode` gets the batch's flattened ids, followed by those of `config.frame`."""
    batch, (opening, closing) = phrases.batch, config.frame
    ids = np.concatenate([batch.input_ids.ravel(), np.array([*opening, *closing], dtype=np.int64)])
    frame = np.arange(batch.input_ids.size, len(ids))
    before, after, used = frame[: len(opening)], frame[len(opening) :], np.flatnonzero(batch.mask)

    rows: list[np.ndarray] = []
    known: dict[bytes | int, int] = {}
    reading = []
    for first, stop in used.searchsorted(phrases.spans + phrases.row[:, None] * batch.mask.shape[1]).tolist():
        own = used[first:stop]
        reading.append(known.setdefault(ids[own].tobytes() if share else first, len(rows)))
        if reading[-1] == len(rows):
            rows.append(np.concatenate([before, own, after]))

    states, lengths = at_least_float32(encode(rows, ids)), np.array([len(row) for row in rows], dtype=np.int64)
    owner = np.repeat(np.arange(len(rows)), lengths)
    means = segment_sum(states, owner, len(rows)) / like(lengths[:, None], states)
    factors = ((means * means).sum(1)[:, None] + _TINY) ** -0.5
    tokens = states * factors[beside(owner, states)]
    return PhraseStates(phrases, tokens, means * factors, lengths, np.array(reading, dtype=np.int64), len(opening))
