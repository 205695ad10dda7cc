"""The head that gives a phrase its evidence, and its loss."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...heads.gold_spans import checked_spans
from ...heads.objectives import plain_losses
from ...heads.supervision import Supervision
from ...structures.arrays import at_least_float32, beside, like, log_expm1
from ...structures.log_space import IMPOSSIBLE
from .cutting import Phrases
from .evidence import Evidence, label_logits, text_totals
from .phrase_outputs import by_text, gathered

if TYPE_CHECKING:
    from ...classifier.configuration_symneural import SymNeuralConfig

INPUT_LENGTH = 10.0  # of a typical phrase's vector as the linear layer gets it, which suits AdamW's usual rates


class PhraseHead(nn.Module):
    """One linear layer. `centre` and `gain` bring the training rows' phrases to a mean of 0 and to `INPUT_LENGTH`."""

    layout, has_priors = "phrases", False  # as for `Head`
    centre: Tensor
    gain: Tensor

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        width = config.backbone_config.feature_size
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("gain", torch.full((1,), INPUT_LENGTH))
        self.output = nn.Linear(width, config.num_labels)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.centre)
        nn.init.constant_(self.gain, INPUT_LENGTH)

    def forward(self, states: Tensor) -> Tensor:
        """[tokens, width] to [tokens, num_labels]."""
        inputs = (states.to(self.centre.device) - self.centre) * self.gain
        return at_least_float32(self.output(inputs.to(self.centre.dtype)))


def _touched(spans: Tensor | None, name: str, places: np.ndarray, num_labels: int) -> np.ndarray:
    """[batch, places, num_labels]: whether a span of the label overlaps the place. places: [batch, places, 2]."""
    touched = np.zeros((*places.shape[:2], num_labels), dtype=bool)
    for row, start, end, label in checked_spans(spans, name, len(places), num_labels):
        touched[row, :, label] |= (places[row, :, 0] < end) & (start < places[row, :, 1])
    return touched


def _allowed(present: np.ndarray, marked: np.ndarray, rejected: np.ndarray) -> np.ndarray:
    """Where a label may be: at its gold spans, or else anywhere that is not rejected, or else anywhere."""
    marked, free = marked & present, present & ~rejected
    return np.where(marked.any(1, keepdims=True), marked, np.where(free.any(1, keepdims=True), free, present))


def span_losses(
    config: SymNeuralConfig,
    phrases: Phrases,
    evidence: Evidence,
    gold: np.ndarray,
    gold_spans: Tensor | None,
    rejected_spans: Tensor | None,
) -> Tensor:
    """[batch]: -log of the share that agrees with a row's spans, of the label trees that yield each of its labels.

    A tree agrees if its spans are just the phrases that the gold spans touch or, without those, if none is rejected.
    Inside the phrases, the same words should hold the evidence, which makes them the cores.
    """
    units, count = phrases.batch.units, config.num_labels

    def marks(spans: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places = gathered(spans, table, -1)
        marked = _touched(gold_spans, "gold_spans", places, count)
        return (table >= 0)[..., None], marked, _touched(rejected_spans, "rejected_spans", places, count)

    table = by_text(phrases.row, len(gold))
    own, (present, marked, rejected) = gathered(evidence.phrases, table), marks(phrases.spans, table)
    if len(strays := np.argwhere(marked.any(1) & ~gold)):
        raise ValueError("Row {} has a gold span with the label {}, which is not among its labels.".format(*strays[0]))
    every = log_expm1((F.softplus(own) * like(present, own)).sum(1))
    allowed = log_expm1((F.softplus(own) * like(_allowed(present, marked, rejected), own)).sum(1))
    losses = every - torch.where(beside(marked.any(1), own), (own * like(marked, own)).sum(1), allowed)

    read = np.flatnonzero(phrases.of_word >= 0)
    table = gathered(read, by_text(units.row[read], len(gold)), -1)
    words, (present, marked, rejected) = gathered(evidence.words, table), marks(units.spans, table)
    masks = present, _allowed(present, marked, rejected)
    every, allowed = (words.masked_fill(beside(~mask, words), IMPOSSIBLE).logsumexp(1) for mask in masks)
    losses = losses + (every - allowed)
    counted = gold & np.array([name != config.background_label for name in config.label_names])
    return config.evidence_scale * (losses * like(counted, own)).sum(1)


def label_losses(config: SymNeuralConfig, phrases: Phrases, evidence: Evidence, target: Supervision) -> Tensor:
    """[batch]: the cross-entropy of the labels. A neutral text should yield none."""
    totals = text_totals(evidence.phrases, phrases.row, len(target.gold))
    losses = plain_losses(label_logits(config, totals), target.wanted, config.multi_label, target.unknown)
    if target.neutral is None:
        return losses
    return torch.where(target.neutral.bool().to(losses.device), config.evidence_scale * totals.sum(1), losses)
