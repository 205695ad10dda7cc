"""A batch's leaves, and all that is planned from them on the host. It needs no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..hub.old_formats import batch_class
from ..structures.arrays import Array, at_least_float32, beside, library, like, on_host, segment_sum
from ..structures.chart import merge_orders, plan_charts
from ..structures.encoding import Encoding
from ..structures.forest import Forest
from ..text.trivial_trees import trivial_scores
from ..text.words import Units, find_units, unpack_kinds
from .encoder_passes import text_rows

Parser = Callable[[Array, Units], Array]  # from the leaves' inputs to scores [rows, most units - 1]


@dataclass(frozen=True)
class Batch:
    """A batch's tokens and leaves, on the host. Gap `g` of a row lies between its leaves `g` and `g + 1`."""

    input_ids: np.ndarray
    mask: np.ndarray
    units: Units

    @classmethod
    def of(cls, config: Any, input_ids: np.ndarray, mask: np.ndarray, units: Units) -> "Batch":
        return cls(input_ids, mask, units)

    @cached_property
    def past_end(self) -> np.ndarray:
        """[batch, gaps]"""
        return np.arange(1, self.units.longest) >= self.units.counts[:, None]

    @cached_property
    def following(self) -> np.ndarray:
        """[batch, gaps]: the leaf after each gap."""
        units = self.units
        return units.offsets[:, None] + np.minimum(np.arange(1, units.longest), units.counts[:, None] - 1)

    @cached_property
    def inside_word(self) -> np.ndarray:
        """[batch, gaps]"""
        return (self.units.word[self.following] == self.units.word[self.following - 1]) & ~self.past_end

    @property
    def word_of_leaf(self) -> np.ndarray:
        """[units], counted across the batch. No span begins or ends inside such a word."""
        return self.units.word

    def encoder_rows(self) -> list[np.ndarray]:
        """What an encoder reads together, as positions in the flattened input."""
        return text_rows(self.mask, self.units)

    def without_padding(self, scores: Array) -> Array:
        """[batch, gaps], with 0 past the end of a row."""
        return library(scores).where(beside(self.past_end, scores), 0, at_least_float32(scores))

    def gap_scores(self, parser: Parser, leaves: Array, features: Array | None) -> Array:
        """[batch, gaps]"""
        return self.without_padding(parser(leaves, self.units))

    def with_gaps(self, tree: Encoding, scores: Array) -> Encoding:
        """The tree with the parser's scores, for a head that reads them."""
        return tree

    def fixed_scores(self, parser: str, given_splits: Array | None) -> np.ndarray:
        """[batch, gaps]: the split scores of the given trees, or else of the trivial ones that `parser` names."""
        if given_splits is None:
            return trivial_scores(parser, self.units, self.input_ids)
        if given_splits.shape != self.input_ids.shape:
            raise ValueError(f"given_splits must have the shape of input_ids, not {list(given_splits.shape)}.")
        scores = on_host(given_splits).astype(np.float64)
        return np.take_along_axis(scores, self.units.spans[self.following, 0], 1)

    def with_fixed_trees(self, parser: str, given_splits: Array | None) -> tuple["Batch", np.ndarray]:
        """A plain batch, as such trees follow nothing else, and `fixed_scores` with 0 in padding."""
        scores = np.where(self.past_end, 0, self.fixed_scores(parser, given_splits))
        return Batch(self.input_ids, self.mask, self.units), scores

    def orders(self, scores: np.ndarray) -> list[list[int]]:
        """Words close first, and then the other gaps by `scores`."""
        return merge_orders(scores, self.units.counts, self.inside_word)

    def charts(self, scores: np.ndarray, window: int) -> Forest:
        """Over whole words."""
        return plan_charts(self.orders(scores), window, fixed=self.inside_word.sum(1).tolist())

    def spans(self, forest: Forest) -> np.ndarray:
        spans = self.units.spans[forest.start]
        spans[:, 1] = self.units.spans[forest.end - 1, 1]
        return spans

    def encoding(
        self, forest: Forest, states: Array, log_weights: Array | None = None, features: Array | None = None
    ) -> Encoding:
        units, word, first, last = self.units, self.word_of_leaf, forest.start, forest.end - 1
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
            whole_words=edge[forest.start] & edge[forest.end],
        )


def find_batch(config: Any, input_ids: np.ndarray, mask: np.ndarray) -> Batch:
    """`config` is the backbone's."""
    if config.token_kinds is None and config.source_model:
        raise ValueError(
            "This model was made from a preset, which does not know how its tokenizer's pieces make words. Call "
            "model.config.backbone_config.set_vocabulary(tokenizer), or use symneural.training.build_classifier."
        )
    kinds = unpack_kinds(config.token_kinds, config.vocab_size)
    units = find_units(input_ids, mask, kinds, whole_words=config.leaf_unit == "word")
    return batch_class(config, Batch).of(config, input_ids, mask, units)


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
