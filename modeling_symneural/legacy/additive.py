"""The loss of the additive head, whose label trees `additive_scores` describes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..heads.gold_spans import with_bonus
from ..heads.supervision import Supervision
from ..label_trees.prediction import span_bonus
from ..label_trees.yield_dp import NodeScores, single_label_logits
from ..structures.encoding import Encoding
from .additive_scores import span_scores, text_log_probs
from .disagreement import disagreement

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

_FREE_COVERAGE, _COVERAGE_WEIGHT = 0.3, 3.0  # a share of a text's words, and the weight of the squared excess
_SHARPENING = 4.0


def _coverage(scores: NodeScores, encoding: Encoding, labels: np.ndarray) -> Tensor:
    """[batch]: about what share of each text's words the best trees for its label cover. One word is free.

    It is what log X_l loses to a cost of 1 for the whole text, on scores that are sharpened to stand for the best tree.
    """
    forest, device = scores.forest, scores.labels.device
    lengths = encoding.words[forest.roots]
    own = _SHARPENING * scores.labels.gather(1, torch.as_tensor(labels[forest.row, None], device=device))
    shares = torch.as_tensor(encoding.words / lengths[forest.row], dtype=own.dtype, device=device)
    free, charged = single_label_logits(replace(scores, labels=torch.cat([own, own - shares[:, None]], 1))).unbind(1)
    return free - charged - torch.as_tensor(1 / lengths, dtype=own.dtype, device=device)


def additive_losses(config: SymNeuralConfig, encoding: Encoding, cells: Tensor, target: Supervision) -> Tensor:
    """[batch]: the cross-entropy of the yield, given that it is one label, or for a multi-label model at most one.

    Alone it would let the spans swell over whole texts, so spans past `_FREE_COVERAGE` cost something too.
    """
    if (target.gold.sum(1) > 1).any():
        raise ValueError('A row has several labels, and this model gives one. Use objective="grouped" to train it so.')
    scores = span_scores(config, encoding, cells)
    outcomes = text_log_probs(config, encoding, scores)
    shares = np.column_stack([target.wanted, np.maximum(1 - target.wanted.sum(1), 0)])
    wanted = torch.as_tensor(shares / shares.sum(1, keepdims=True), dtype=outcomes.dtype, device=outcomes.device)
    excess = F.relu(_coverage(scores, encoding, target.gold.argmax(1)) - _FREE_COVERAGE)
    if target.marks is not None:  # a gold span may be of any length
        excess = excess * torch.as_tensor(~target.marks.placed, device=excess.device)
    labelled = wanted[:, :-1].sum(1)
    losses = labelled * _COVERAGE_WEIGHT * excess.square() - (wanted * outcomes).sum(1)
    if not config.multi_label:
        losses = losses + labelled * outcomes[:, :-1].logsumexp(1)
    if target.marks is not None:
        shown = with_bonus(scores, span_bonus(config.word_bonus, encoding.words))
        losses = losses + disagreement(shown, encoding, target.gold, target.marks)
    if target.neutral is None:
        return losses
    return torch.where(target.neutral.bool().to(losses.device), -outcomes[:, -1], losses)
