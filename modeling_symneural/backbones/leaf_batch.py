"""A batch's leaves, and all that is planned from them on the host. It needs no torch."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..legacy.passages import passage_starts
from ..legacy.word_classes import Phrasing, find_phrasing, unpack_flags
from ..structures.arrays import Array, at_least_float32, beside, library, like, on_host, padded, segment_sum
from ..structures.chart import merge_orders
from ..structures.encoding import LOOSEST_GAP, Encoding
from ..structures.forest import Forest
from ..text.trivial_trees import trivial_scores
from ..text.words import Units, find_units, unpack_kinds, word_tokens

_BREAK_GAP = 100.0  # the score at an empty line, which no span can afford to cross. Nor to cut its opposite.


@dataclass(frozen=True)
class Batch:
    """A batch's tokens and leaves, on the host. Gap `g` of a row lies between its leaves `g` and `g + 1`."""

    input_ids: np.ndarray
    mask: np.ndarray
    units: Units
    phrasing: Phrasing | None = None
    starts: np.ndarray | None = None  # [units], where the encoder starts afresh
    fixed: np.ndarray | None = None  # [units], whether it makes one of `fixed_pairs` with the one before it

    @cached_property
    def past_end(self) -> np.ndarray:
        """[batch, gaps]"""
        return np.arange(1, self.units.longest) >= self.units.counts[:, None]

    @cached_property
    def _following(self) -> np.ndarray:
        """[batch, gaps]: the leaf after each gap."""
        units = self.units
        return units.offsets[:, None] + np.minimum(np.arange(1, units.longest), units.counts[:, None] - 1)

    @cached_property
    def inside_word(self) -> np.ndarray:
        """[batch, gaps]"""
        return (self.units.word[self._following] == self.units.word[self._following - 1]) & ~self.past_end

    @cached_property
    def bound(self) -> np.ndarray:
        """[batch, gaps]: where no span may begin or end."""
        return self.inside_word if self.phrasing is None else self.phrasing.bound[self._following] & ~self.past_end

    @cached_property
    def sentences(self) -> Units:
        """The same leaves, with a row for each stretch that the encoder reads alone."""
        if self.starts is None or np.count_nonzero(self.starts) == len(self.mask):
            return self.units
        sentence = np.cumsum(self.starts) - 1
        return replace(self.units, counts=np.bincount(sentence), row=sentence)

    @cached_property
    def sentence_starts(self) -> list[list[int]]:
        """For each text, the first leaf of each of its sentences."""
        firsts = self.sentences.offsets
        starts: list[list[int]] = [[] for _ in self.units.counts]
        for row, column in zip(self.units.row[firsts].tolist(), self.units.column[firsts].tolist(), strict=True):
            starts[row].append(column)
        return starts

    @cached_property
    def sentence_gaps(self) -> np.ndarray:
        """[batch, gaps]: each gap's place in a flattened [sentences, longest sentence], by the leaf after it."""
        sentences = self.sentences
        return (sentences.row * sentences.longest + sentences.column)[self._following]

    def text_scores(self, scores: Array) -> Array:
        """From the parser's scores for each sentence to [batch, gaps], with 0 past the end of a row."""
        if len(scores) > len(self.mask):  # a gap between sentences scores 0, and is ranked by `orders`
            scores = padded(scores, 1, before=1).flatten()[beside(self.sentence_gaps, scores)]
        return library(scores).where(beside(self.past_end, scores), 0, at_least_float32(scores))

    def phrase_scores(self, scores: Array) -> Array:
        """`text_scores` for a phrase parser, which reads whole texts."""
        if self.fixed is not None:
            scores = library(scores).where(beside(self.fixed[self._following], scores), -_BREAK_GAP, scores)
        at_break = self.units.after_break[self._following]
        return self.text_scores(library(scores).where(beside(at_break, scores), _BREAK_GAP, scores))

    def gaps_before(self, scores: Array) -> Array:
        """From a phrase parser's scores [batch, gaps] to [units]: that of the gap before each."""
        index = self.units.row * (scores.shape[1] + 1) + self.units.column
        return padded(scores, 1, before=1, fill=LOOSEST_GAP).flatten()[beside(index, scores)]

    def fixed_scores(self, parser: str, given_splits: Array | None) -> np.ndarray:
        """[batch, gaps]: the split scores of the given trees, or else of the trivial ones that `parser` names."""
        if given_splits is None:
            return trivial_scores(parser, self.units, self.input_ids)
        if given_splits.shape != self.input_ids.shape:
            raise ValueError(f"given_splits must have the shape of input_ids, not {list(given_splits.shape)}.")
        scores = on_host(given_splits).astype(np.float64)
        return np.take_along_axis(scores, self.units.spans[self._following, 0], 1)

    def with_fixed_trees(self, parser: str, given_splits: Array | None) -> tuple["Batch", np.ndarray]:
        """The batch without its phrasing, which such trees do not follow, and `fixed_scores` with 0 in padding."""
        return replace(self, phrasing=None, starts=None), np.where(
            self.past_end, 0, self.fixed_scores(parser, given_splits)
        )

    def orders(self, scores: np.ndarray) -> list[list[int]]:
        """Words close first, then bound groups, then each sentence by `scores`, then sentences in a balanced tree."""
        if self.phrasing is not None:
            far = 2 * np.abs(scores).max(initial=0).astype(np.float64) + 1
            scores = scores - far * self.inside_word
            number = self.sentences.row[self._following] - self.sentences.row[self.units.offsets, None]
            # The lowest set bit of 1, 2, 3, 4... is 1, 2, 1, 4..., as the marks on a ruler.
            scores = np.where(self.phrasing.starts_sentence[self._following], far * (number & -number), scores)
        return merge_orders(scores, self.units.counts, self.bound)

    def spans(self, forest: Forest) -> np.ndarray:
        spans = self.units.spans[forest.start]
        spans[:, 1] = self.units.spans[forest.end - 1, 1]
        return spans

    def encoding(
        self, forest: Forest, states: Array, log_weights: Array | None = None, features: Array | None = None
    ) -> Encoding:
        units, phrasing, first, last = self.units, self.phrasing, forest.start, forest.end - 1
        word = units.word if phrasing is None else np.cumsum(~phrasing.bound) - 1
        starts = word.searchsorted(np.arange(word[-1] + 1))
        edge = np.concatenate([[True], units.word[1:] != units.word[:-1], [True]])  # before each leaf
        return Encoding(
            forest,
            states,
            self.spans(forest),
            words=word[last] - word[first] + 1,
            first_word=word[first],
            word_tokens=self.input_ids[units.row[starts], units.spans[starts, 0]],
            log_weights=log_weights,
            features=features,
            weak_edges=None if phrasing is None else phrasing.weak[first].astype(int) + phrasing.weak[last],
            crosses_sentences=None if phrasing is None else self.sentences.row[first] != self.sentences.row[last],
            whole_words=edge[forest.start] & edge[forest.end],
        )


def _fixed_gaps(input_ids: np.ndarray, units: Units, pairs: list[list[list[int]]] | None) -> np.ndarray | None:
    if not pairs:
        return None
    known = {(tuple(first), tuple(second)) for first, second in pairs}
    return np.array([False, *(pair in known for pair in pairwise(word_tokens(input_ids, units)))])[units.word]


def find_batch(config: Any, input_ids: np.ndarray, mask: np.ndarray) -> Batch:
    """`config` is the backbone's."""
    if config.token_kinds is None and config.source_model:
        raise ValueError(
            "This model was made from a preset, which does not know how its tokenizer's pieces make words. Call "
            "model.config.backbone_config.set_vocabulary(tokenizer), or use symneural.training.build_classifier."
        )
    kinds = unpack_kinds(config.token_kinds, config.vocab_size)
    units = find_units(input_ids, mask, kinds, whole_words=config.leaf_unit == "word")
    if config.parser == "phrases":
        starts = passage_starts(input_ids, units, set(config.stop_tokens or ()))
        return Batch(input_ids, mask, units, starts=starts, fixed=_fixed_gaps(input_ids, units, config.fixed_pairs))
    if not config.phrasing:
        return Batch(input_ids, mask, units)
    phrasing = find_phrasing(input_ids, units, unpack_flags(config.token_flags), config.fixed_pairs or ())
    return Batch(input_ids, mask, units, phrasing, phrasing.starts_sentence)


def pool(tokens: Array, units: Units) -> Array:
    """Average the leaf tokens' states [tokens, size] over each unit. An empty unit is zero."""
    if len(tokens) == len(units.row) and not units.empty.any():
        return tokens
    pieces = np.maximum(np.bincount(units.token_unit, minlength=len(units.row)), 1)
    return segment_sum(tokens, units.token_unit, len(pieces)) / like(pieces[:, None], tokens)


def ranked(scores: np.ndarray, resolution: float) -> np.ndarray:
    """Split scores as they are compared; see `score_resolution`."""
    return np.rint(scores / resolution) if resolution else scores


def span_means(forest: Forest, leaves: Array) -> Array:
    """[cells, size]: the mean of each cell's leaves."""
    sums = forest.sums(leaves)
    return sums / like((forest.end - forest.start)[:, None], sums)
