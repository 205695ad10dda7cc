"""The Symbolic-Neural head: a label for each node, a loss on the yield, and the label tree behind a prediction."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ..label_trees.limits import MAX_PERMUTATION_LABELS
from ..label_trees.prediction import span_bonus, without_empty_texts
from ..label_trees.yield_dp import NodeScores, nothing_outside, single_label_logits
from ..label_trees.yield_reading import node_scores, read_prediction, text_logits
from ..structures.encoding import Encoding
from ..structures.log_space import at_least_float32
from ..structures.tensor_ops import gelu
from .gold_spans import WordMarks, agreeing, with_bonus
from .head import Cells, Head, Prediction, read_on_host
from .objectives import leaving_open, neutral_loss, plain_losses, presence_loss
from .span_prior import with_rare_words_first, with_span_prior
from .supervision import Supervision

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig


_FIRST_DESCENT = 0.95  # so high that the yield reaches the words from the first step


def check_yield(config: SymNeuralConfig) -> None:
    config._require("label_group_size", *range(1, MAX_PERMUTATION_LABELS + 1))
    config._require("exclusive", "none", "paper", "exact")
    config._require("chart_sum", True, False)
    config._require_at_least(0.0, "length_prior", "word_prior")
    if not isinstance(config.word_bonus, int | float) or not math.isfinite(config.word_bonus):
        raise ValueError(f"word_bonus must be a number, not {config.word_bonus!r}.")


class LabelOutput(nn.Linear):
    """Gives each node's logits. φ_NT starts at `_FIRST_DESCENT`, whatever the number of labels."""

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if not getattr(self.bias, "_is_hf_initialized", False):
            with torch.no_grad():
                self.bias.zero_()
                self.bias[-1] = math.log(_FIRST_DESCENT / (1 - _FIRST_DESCENT) * (self.out_features - 1))


def _with_spans(
    config: SymNeuralConfig, scores: NodeScores, with_prior: NodeScores, encoding: Encoding, marks: WordMarks
) -> tuple[NodeScores, Tensor | float]:
    """The scores for the likelihood of rows with spans, and the log of the total [batch] that they are a share of.

    Those rows are scored with `word_bonus`, as they will be shown, so that total is no longer 1.
    """
    if not config.word_bonus or config.decoding == "paper":
        return agreeing(with_prior, encoding, marks), 0.0
    bonus = span_bonus(config.word_bonus, encoding.words) * marks.marked[encoding.forest.row]
    any_label = torch.ones(marks.open_labels.shape, dtype=torch.bool, device=scores.labels.device)
    total = nothing_outside(with_bonus(scores, bonus), any_label)
    return agreeing(with_bonus(with_prior, bonus), encoding, marks), total


class YieldHead(Head):
    """Scores each node's labels, and reads the loss and the prediction off the yield of all label trees."""

    layout, has_priors = "nodes", True

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        backbone = config.backbone_config
        self.dense = nn.Linear(backbone.hidden_size, backbone.hidden_size)
        self.dropout = nn.Dropout(backbone.hidden_dropout_prob)
        self.output = LabelOutput(backbone.hidden_size, config.num_labels + 2)

    def score_states(self, states: Tensor) -> Tensor:
        return at_least_float32(self.output(self.dropout(gelu(self.dense(states)))))

    def forward(self, encoding: Encoding) -> Cells:
        """[cells, num_labels + 2]: the task labels, then φ_T, then φ_NT."""
        logits = self.score_states(encoding.states)
        return without_empty_texts(logits, encoding, logits.shape[1] - 2)

    def logits(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells) -> Tensor:
        """[batch, num_labels] of a tree, or of a chart, where they are a sum over its trees."""
        return text_logits(config, encoding, cells)

    def with_prior(
        self, config: SymNeuralConfig, encoding: Encoding, scores: NodeScores, target: Supervision
    ) -> NodeScores:
        priors = config.length_prior * target.prior_scale, config.word_prior * target.prior_scale
        scores = with_span_prior(scores, encoding, *priors, target.word_costs)
        return with_rare_words_first(scores, encoding, 1 - target.prior_scale, target.word_costs)

    def label_losses(self, config: SymNeuralConfig, scores: NodeScores, target: Supervision) -> Tensor | float:
        """The cross-entropy of `logits` against a teacher's probabilities."""
        if target.probabilities is None:
            return 0.0
        if config.multi_label:
            return presence_loss(scores, target.wanted, target.unknown)
        return plain_losses(single_label_logits(scores), target.wanted, independent=False)

    def yield_losses(
        self, config: SymNeuralConfig, scores: NodeScores, with_prior: NodeScores, gold: np.ndarray, words: np.ndarray
    ) -> Tensor:
        """[batch]: the method's own loss, for the label sets `gold` of texts with so many `words`."""
        raise NotImplementedError

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        gold, words = target.gold, encoding.words[encoding.forest.roots]
        scores = node_scores(encoding, cells)
        with_prior = leaving_open(self.with_prior(config, encoding, scores, target), target.unknown)
        total: Tensor | float = 0.0
        if target.marks is not None:
            with_prior, total = _with_spans(config, scores, with_prior, encoding, target.marks)
            gold = target.marks.open_labels
        losses = self.yield_losses(config, scores, with_prior, gold, words)
        losses = losses + total + self.label_losses(config, scores, target)
        if target.neutral is None:
            return losses
        return torch.where(target.neutral.bool().to(losses.device), neutral_loss(cells, encoding.forest.row), losses)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        return read_on_host(read_prediction, config, tree, cells)
