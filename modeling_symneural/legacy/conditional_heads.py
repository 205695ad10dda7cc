"""The two heads of the objective "conditional"."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch import Tensor

from ..heads.head import Cells, Prediction, Supervision, read_on_host
from ..heads.objectives import presence_loss
from ..heads.span_prior import charged, with_span_prior
from ..heads.yield_dp import NodeScores
from ..heads.yield_head import YieldHead
from ..legacy.reason_head import LinearEvidence
from ..structures.encoding import Encoding
from .additive import additive_losses
from .additive_scores import additive_logits, conditional_cells, read_additive

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig


class ConditionalHead(YieldHead):
    """For several labels: the paper's loss, a cost for weak edges, and the binary cross-entropy of `logits`."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        features = config.backbone_config.feature_size
        self.linear = LinearEvidence(features, config.num_labels) if features else None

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

    def label_losses(self, config: SymNeuralConfig, scores: NodeScores, target: Supervision) -> Tensor | float:
        return presence_loss(scores, target.wanted, target.unknown)


class AdditiveHead(ConditionalHead):
    """For one label: a span scores the sum of its words' evidence; see `additive_scores`."""

    def logits(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells) -> Tensor:
        return additive_logits(config, encoding, cells)

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        return additive_losses(config, encoding, cells, target)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        return read_on_host(read_additive, config, tree, cells)
