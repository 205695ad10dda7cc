"""What each phrase does to each label, found by leaving it out of the sum. It needs no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...label_trees.prediction import sigmoid
from ...structures.arrays import softplus
from ...structures.log_space import logsumexp_of_others
from .evidence import label_logits

_NOTICEABLE = 0.05  # a change in a probability
_LEAST_PART = 0.25  # of the strongest phrase's effect on the log-odds


def log_odds(config: Any, totals: Any) -> Any:
    """Of each label as the model gives it, from log(1 + X) [..., num_labels]."""
    logits = label_logits(config, totals) / config.logit_temperature
    return logits if config.multi_label else logits - logsumexp_of_others(logits)


@dataclass(frozen=True)
class Effects:
    """Each array is [texts, phrases, num_labels]."""

    alone: np.ndarray  # the label's probability for a text of only this phrase
    without: np.ndarray  # its probability if the text lacked the phrase
    raises: np.ndarray  # by how much the phrase raises its log-odds
    shares: np.ndarray  # that as a part of the sum over all phrases that move it the same way
    supports: np.ndarray  # whether the phrase is a span of the label, should the label be given
    opposes: np.ndarray  # whether it is shown against the label
    speaks_for: np.ndarray  # [texts, phrases]: the label that the phrase alone raises most, or -1 if it raises none


def _weights_of_others(weights: np.ndarray) -> np.ndarray:
    """The sum over all other phrases. Taking one from the total would lose the rest beside a strong one."""
    others = np.zeros_like(weights)
    others[:, 1:] = weights[:, :-1].cumsum(1)
    others[:, :-1] += weights[:, :0:-1].cumsum(1)[:, ::-1]
    return others


def find_effects(config: Any, evidence: np.ndarray, present: np.ndarray) -> Effects:
    """evidence: [texts, phrases, num_labels]; present: [texts, phrases], false in padding.

    A phrase is shown if it says something by itself, and either moves the score noticeably or is among the strongest.
    Where several phrases each suffice, none moves the score, and the second rule picks them.
    """
    weights = softplus(evidence.astype(np.float64)) * present[..., None]
    total, count = weights.sum(1, keepdims=True), weights.shape[1]
    odds = log_odds(config, np.concatenate([0 * total, total, weights, _weights_of_others(weights)], 1))
    probabilities = sigmoid(odds)
    prior, whole = probabilities[:, :1], probabilities[:, 1:2]
    alone, without = probabilities[:, 2 : 2 + count], probabilities[:, 2 + count :]

    raises = (odds[:, 1:2] - odds[:, 2 + count :]) * present[..., None]
    up, down = raises.clip(min=0), (-raises).clip(min=0)
    shares = abs(raises) / np.where(raises > 0, up.sum(1, keepdims=True), down.sum(1, keepdims=True)).clip(min=1e-300)
    gain = alone - prior
    speaks_for = np.where(gain.max(2) >= _NOTICEABLE, gain.argmax(2), -1)
    matters = (abs(whole - without) >= _NOTICEABLE) | (abs(raises) >= _LEAST_PART * abs(raises).max(1, keepdims=True))
    supports = (up > 0) & (gain >= _NOTICEABLE) & (matters | (up >= _LEAST_PART * up.max(1, keepdims=True)))
    for_another = (speaks_for[..., None] >= 0) & (speaks_for[..., None] != np.arange(evidence.shape[2]))
    return Effects(alone, without, raises, shares, supports, (down > 0) & matters & for_another, speaks_for)
