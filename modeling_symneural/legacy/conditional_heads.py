"""The two heads of the objective "conditional"."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from ..heads.head import Cells, Prediction, read_on_host
from ..heads.objectives import grouped_loss, presence_loss
from ..heads.span_prior import charged, with_span_prior
from ..heads.supervision import Supervision
from ..heads.yield_head import YieldHead
from ..label_trees.yield_dp import NodeScores
from ..structures.encoding import Encoding
from .additive import additive_losses
from .additive_scores import additive_logits, conditional_cells, read_additive
from .reason_head import LinearEvidence

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig


class ConditionalHead(YieldHead):
    """For several labels: the paper's loss, a cost for weak edges, and the binary cross-entropy of `logits`."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        features = config.backbone_config.feature_size
        self.linear = LinearEvidence(features, config.num_labels) if features else None

    def score_features(self, features: Tensor) -> Tensor:
        assert self.linear is not None
        return self.linear(features)

    def forward(self, encoding: Encoding) -> Cells:
        evidence = None if self.linear is None else self.linear(encoding.features)
        return conditional_cells(encoding, self.score_states(encoding.states), evidence)

    def with_prior(
        self, config: SymNeuralConfig, encoding: Encoding, scores: NodeScores, target: Supervision
    ) -> NodeScores:
        priors = config.length_prior * target.prior_scale, config.word_prior * target.prior_scale
        scores = with_span_prior(scores, encoding, *priors, target.word_costs)
        if encoding.weak_edges is None:
            return scores
        cost = config.edge_cost * target.prior_scale * encoding.weak_edges[:, None]
        return charged(scores, cost)

    def yield_losses(
        self, config: SymNeuralConfig, scores: NodeScores, with_prior: NodeScores, gold: np.ndarray, words: np.ndarray
    ) -> Tensor:
        return grouped_loss(with_prior, gold, words, config.exclusive, config.label_group_size)

    def label_losses(self, config: SymNeuralConfig, scores: NodeScores, target: Supervision) -> Tensor | float:
        return presence_loss(scores, target.wanted, target.unknown)


class AdditiveHead(ConditionalHead):
    """For one label: a span scores the sum of its words' evidence; see `additive_scores`."""

    has_priors = False

    def logits(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells) -> Tensor:
        return additive_logits(config, encoding, cells)

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        return additive_losses(config, encoding, cells, target)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        return read_on_host(read_additive, config, tree, cells)
