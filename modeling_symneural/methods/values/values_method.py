"""The head of the recipe `values`, whose loss asks one label tree to yield all of a text's labels."""

from typing import Any

import numpy as np
from torch import Tensor

from ...heads.method import Method
from ...heads.objectives import grouped_loss
from ...heads.tree_pass import tree_pass
from ...heads.yield_head import YieldHead, check_yield
from ...label_trees.yield_dp import NodeScores


class ValuesHead(YieldHead):
    def yield_losses(
        self, config: Any, scores: NodeScores, with_prior: NodeScores, gold: np.ndarray, words: np.ndarray
    ) -> Tensor:
        return grouped_loss(with_prior, gold, words, config.exclusive, config.label_group_size)


VALUES = Method(ValuesHead, tree_pass, check_yield)
