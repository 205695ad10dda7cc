"""Batches whose texts an encoder reads in parts: sentences in format version 2, and passages in version 3."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..backbones.encoder_passes import text_rows
from ..backbones.leaf_batch import Batch, Parser
from ..structures.arrays import Array, beside, library, padded
from ..structures.chart import merge_orders, plan_charts
from ..structures.encoding import LOOSEST_GAP, Encoding
from ..structures.forest import Forest
from ..text.words import Units, word_tokens
from .passages import find_stop_tokens, passage_starts
from .word_classes import Phrasing, find_phrasing, pack_flags, token_flags, unpack_flags

_BREAK_GAP = 100.0  # the score at an empty line, which no span can afford to cross. Nor to cut its opposite.


@dataclass(frozen=True)
class _InParts(Batch):
    starts: np.ndarray  # [units], where the encoder starts afresh

    @cached_property
    def parts(self) -> Units:
        """The same leaves, with a row for each stretch that the encoder reads alone."""
        if np.count_nonzero(self.starts) == len(self.mask):
            return self.units
        part = np.cumsum(self.starts) - 1
        return replace(self.units, counts=np.bincount(part), row=part)

    def encoder_rows(self) -> list[np.ndarray]:
        """Each part is framed by what lies before its text's first word and after its last: the special tokens."""
        parts, width, tokens = self.parts, self.mask.shape[1], self.units.token_position
        firsts = tokens[np.diff(parts.row[parts.token_unit], prepend=-1) > 0]
        rows = []
        for row, text in enumerate(text_rows(self.mask, self.units)):
            own = firsts[slice(*np.searchsorted(firsts, [row * width, (row + 1) * width]))]
            if len(own) < 2:
                rows.append(text)
                continue
            last = tokens[np.searchsorted(tokens, (row + 1) * width) - 1]
            before, *inside, after = np.split(text, np.searchsorted(text, [*own, last + 1]))
            rows += [np.concatenate([before, part, after]) for part in inside]
        return rows


@dataclass(frozen=True)
class SentenceBatch(_InParts):
    """Lists of words say where a sentence starts, and which words stay together."""

    phrasing: Phrasing

    @classmethod
    def of(cls, config: Any, input_ids: np.ndarray, mask: np.ndarray, units: Units) -> Batch:
        phrasing = find_phrasing(input_ids, units, unpack_flags(config.token_flags), config.fixed_pairs or ())
        return cls(input_ids, mask, units, phrasing.starts_sentence, phrasing)

    @cached_property
    def _bound(self) -> np.ndarray:
        """[batch, gaps]: where no span may begin or end."""
        return self.phrasing.bound[self.following] & ~self.past_end

    def gap_scores(self, parser: Parser, leaves: Array, features: Array | None) -> Array:
        """The parser reads each sentence alone. A gap between two scores 0, and is ranked by `orders`."""
        parts, scores = self.parts, parser(leaves, self.parts)
        if len(scores) > len(self.mask):
            places = (parts.row * parts.longest + parts.column)[self.following]
            scores = padded(scores, 1, before=1).flatten()[beside(places, scores)]
        return self.without_padding(scores)

    def orders(self, scores: np.ndarray) -> list[list[int]]:
        """Words close first, then bound groups, then each sentence by `scores`, then sentences in a balanced tree."""
        far = 2 * np.abs(scores).max(initial=0).astype(np.float64) + 1
        scores = scores - far * self.inside_word
        number = self.parts.row[self.following] - self.parts.row[self.units.offsets, None]
        # The lowest set bit of 1, 2, 3, 4... is 1, 2, 1, 4..., as the marks on a ruler.
        scores = np.where(self.starts[self.following], far * (number & -number), scores)
        return merge_orders(scores, self.units.counts, self._bound)

    def charts(self, scores: np.ndarray, window: int) -> Forest:
        firsts = self.parts.offsets
        starts: list[list[int]] = [[] for _ in self.units.counts]
        for row, column in zip(self.units.row[firsts].tolist(), self.units.column[firsts].tolist(), strict=True):
            starts[row].append(column)
        return plan_charts(self.orders(scores), window, fixed=self._bound.sum(1).tolist(), sentences=starts)

    @property
    def word_of_leaf(self) -> np.ndarray:
        return np.cumsum(~self.phrasing.bound) - 1

    def encoding(
        self, forest: Forest, states: Array, log_weights: Array | None = None, features: Array | None = None
    ) -> Encoding:
        first, last = forest.start, forest.end - 1
        return replace(
            super().encoding(forest, states, log_weights, features),
            weak_edges=self.phrasing.weak[first].astype(int) + self.phrasing.weak[last],
            crosses_sentences=self.parts.row[first] != self.parts.row[last],
        )


@dataclass(frozen=True)
class PassageBatch(_InParts):
    """A phrase parser reads whole texts, and its scores reach the head."""

    fixed: np.ndarray  # [units], whether it makes one of `fixed_pairs` with the one before it

    @classmethod
    def of(cls, config: Any, input_ids: np.ndarray, mask: np.ndarray, units: Units) -> Batch:
        known = {(tuple(first), tuple(second)) for first, second in config.fixed_pairs or ()}
        fixed = np.array([False, *(pair in known for pair in pairwise(word_tokens(input_ids, units)))])[units.word]
        return cls(input_ids, mask, units, passage_starts(input_ids, units, set(config.stop_tokens or ())), fixed)

    def gap_scores(self, parser: Parser, leaves: Array, features: Array | None) -> Array:
        scores = parser(leaves if features is None else features, self.units)
        for gaps, score in ((self.fixed, -_BREAK_GAP), (self.units.after_break, _BREAK_GAP)):
            scores = library(scores).where(beside(gaps[self.following], scores), score, scores)
        return self.without_padding(scores)

    def with_gaps(self, tree: Encoding, scores: Array) -> Encoding:
        index = self.units.row * (scores.shape[1] + 1) + self.units.column
        return replace(tree, gaps=padded(scores, 1, before=1, fill=LOOSEST_GAP).flatten()[beside(index, scores)])


def batch_class(config: Any) -> type[Batch]:
    return PassageBatch if config.parser == "phrases" else SentenceBatch


def follow_vocabulary(config: Any, tokenizer: Any) -> None:
    if tokenizer is not None:
        config.token_flags = pack_flags(token_flags(tokenizer)) if config.phrasing else None
        config.stop_tokens = find_stop_tokens(tokenizer) if config.parser == "phrases" else None
    if config.token_flags is not None:
        config.token_flags = pack_flags(np.array(unpack_flags(config.token_flags)[: config.vocab_size]))
    if config.stop_tokens is not None:
        config.stop_tokens = [token for token in config.stop_tokens if token < config.vocab_size]
