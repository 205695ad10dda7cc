"""The head of the objective "reasons": evidence for each word, and one loss for one label or several."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..heads.head import Cells, Head, Prediction, read_on_host
from ..heads.objectives import plain_losses
from ..heads.supervision import Supervision
from ..label_trees.yield_dp import NodeScores
from ..structures.encoding import Encoding
from ..structures.log_space import IMPOSSIBLE, at_least_float32
from ..structures.tensor_ops import gelu, norm
from .disagreement import disagreement
from .phrase_parser import phrase_input_size
from .reason_reading import read_reasons, reason_cells
from .reason_weights import label_logits, log_yields, read_evidence, shown_weights

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

_FIRST_OUTPUTS = 0.1  # of the usual size, so that at first no word stands out


class EvidenceOutput(nn.Linear):
    """Gives a score for each label, and starts near 0."""

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if not getattr(self.weight, "_is_hf_initialized", False):
            with torch.no_grad():
                self.weight *= _FIRST_OUTPUTS
                self.bias.zero_()


class LinearEvidence(nn.Module):
    """A linear classifier over a leaf encoder's states, which is fitted before training and then stays as it is."""

    weight: Tensor
    bias: Tensor

    def __init__(self, features: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(labels, features))
        self.register_buffer("bias", torch.zeros(labels))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)


class LocalEvidence(nn.Module):
    """A word's evidence from the encoder's lowest tapped layer, where it has seen little but its neighbours."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        backbone = config.backbone_config
        self.width = phrase_input_size(backbone)
        self.dropout = nn.Dropout(backbone.leaf_dropout_prob)
        self.projection = nn.Linear(self.width, backbone.hidden_size)
        self.dense = nn.Linear(backbone.hidden_size, backbone.hidden_size)
        self.output = EvidenceOutput(backbone.hidden_size, config.num_labels)

    def forward(self, features: Tensor) -> Tensor:
        return self.output(gelu(self.dense(norm(self.projection(self.dropout(features[:, : self.width]))))))


class ReasonHead(Head):
    """Scores words, and reads the loss and the prediction off the weights of `reason_weights`.

    With a leaf encoder, a word's evidence is the sum of three parts: one from its leaf, one from a regression, and a
    local one. The local part also has to classify by itself. Without it, a fine-tuned encoder spreads the evidence
    over the whole sentence, and the spans are no longer the words that matter.
    """

    layout = "words"

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        backbone = config.backbone_config
        self.config = config
        self.dense = nn.Linear(backbone.hidden_size, backbone.hidden_size)
        self.dropout = nn.Dropout(backbone.hidden_dropout_prob)
        self.output = EvidenceOutput(backbone.hidden_size, config.num_labels)
        self.linear = LinearEvidence(backbone.feature_size, config.num_labels) if backbone.feature_size else None
        self.local = LocalEvidence(config) if backbone.feature_size else None

    def score_states(self, states: Tensor) -> Tensor:
        return at_least_float32(self.output(self.dropout(gelu(self.dense(states)))))

    def score_features(self, features: Tensor) -> Tensor:
        """The local part has the same weight in the logits whatever the `evidence_scale`, as it has in its own loss."""
        assert self.linear is not None and self.local is not None
        return at_least_float32(self.linear(features) + self.local(features) / max(self.config.evidence_scale, 1))

    def forward(self, encoding: Encoding) -> Cells:
        """[cells, num_labels + 1]: the scores for the labels, and the gap before the cell."""
        scores = self.score_states(encoding.states)
        if self.linear is not None and encoding.features is not None:
            scores = scores + F.pad(
                self.score_features(encoding.features), (0, 0, 0, len(scores) - len(encoding.features))
            )
        return _cells(encoding, scores)

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        roots = encoding.forest.roots
        parts, scales = [cells], [1.0]
        if self.local is not None and encoding.features is not None:
            parts = [cells[:, :-1], _cells(encoding, at_least_float32(self.local(encoding.features)))]
            scales.append(1 / config.evidence_scale)
        both = read_evidence(config, encoding, torch.cat(parts, 1))  # side by side, the parts share each sweep
        yields = log_yields(config, encoding, both)[torch.as_tensor(roots, device=cells.device)]

        losses = torch.zeros(len(roots), device=cells.device)
        for own, scale in zip(yields.split(config.num_labels, 1), scales, strict=True):
            logits = label_logits(config, own * scale, encoding.empty[roots])
            losses = losses + plain_losses(logits, target.wanted, config.multi_label, target.unknown)
        if target.marks is not None:
            with_parser = read_evidence(config, encoding, reason_cells(encoding, cells[:, :-1]))
            shown = _as_scores(encoding, shown_weights(config, encoding, with_parser)[1])
            losses = losses + disagreement(shown, encoding, target.gold, target.marks)
        if target.neutral is None:
            return losses
        return torch.where(target.neutral.bool().to(losses.device), F.softplus(yields).sum(1), losses)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        return read_on_host(read_reasons, config, tree, cells)


def _cells(tree: Encoding, scores: Tensor) -> Cells:
    """Without a gradient for the parser: gold spans teach it, and labels do not."""
    return reason_cells(tree if tree.gaps is None else replace(tree, gaps=tree.gaps.detach()), scores)


def _as_scores(tree: Encoding, spans: Tensor) -> NodeScores:
    """For the general yield DP: going on weighs 1, and so does a silent word."""
    is_word = tree.words == 1
    silent, descend = torch.as_tensor(
        IMPOSSIBLE * np.array([~is_word, is_word]), dtype=spans.dtype, device=spans.device
    )
    return NodeScores(tree.forest, spans, silent, descend)
