"""Fast-R2D2's steps around its networks, for tensors or arrays. An export runs this too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...structures.arrays import Array, beside, on_host
from ...structures.chart import plan_trees
from ...structures.encoding import Encoding
from ...structures.forest import Forest
from ...text.trivial_trees import TRIVIAL_TREES
from ..leaf_batch import Batch, Parser, ranked

Compose = Callable[[Forest, Array], Array]  # from the leaves' states to those of all cells


@dataclass(frozen=True)
class Parse:
    """A batch up to the parser's scores."""

    batch: Batch
    leaves: Array  # [units, hidden]
    features: Array | None  # [units, width], from a leaf encoder
    scores: Array  # [batch, gaps]
    ranks: np.ndarray  # [batch, gaps], the scores as they are compared
    noisy_ranks: np.ndarray  # the same with the noise of training

    def tree(self, compose: Compose | None, orders: list[list[int]] | None = None) -> Encoding:
        """The parser's, unless `orders` give another. Without `compose`, it has states at its leaves alone."""
        forest = plan_trees(orders or self.batch.orders(self.ranks))
        states = self.leaves if compose is None else compose(forest, self.leaves)
        return self.batch.with_gaps(self.batch.encoding(forest, states, features=self.features), self.scores)


def parse_batch(
    config: Any,
    batch: Batch,
    leaves: Array,
    features: Array | None,
    parser: Parser,
    given_splits: Array | None = None,
    with_noise: Callable[[Array], Array] | None = None,
) -> Parse:
    """`config` is the backbone's. `with_noise` stacks the scores and a noisy version of them."""
    if given_splits is not None or config.parser in TRIVIAL_TREES:
        batch, fixed = batch.with_fixed_trees(config.parser, given_splits)
        return Parse(batch, leaves, features, beside(fixed.astype(np.float32), leaves), fixed, fixed)
    scores = batch.gap_scores(parser, leaves, features)
    versions = on_host(scores[None] if with_noise is None else with_noise(scores))  # all planning rests on this copy
    ranks = ranked(versions, config.score_resolution)
    return Parse(batch, leaves, features, scores, ranks[0], ranks[-1])
