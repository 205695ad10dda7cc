"""What a head predicts, as tensors or as arrays."""

from typing import NamedTuple

import numpy as np

from ..structures.arrays import Array, like
from ..structures.encoding import Encoding

NEVER = 30.0  # nats; a cost that rules an outcome out, and still leaves a finite logit
_LONGEST_FAVOURED = 4  # words; if all counted, a whole sentence could outbid its phrases


class Prediction(NamedTuple):
    """The fields of the classifier's output, with cells in place of padded nodes."""

    logits: Array  # [batch, num_labels]
    node_logits: Array | None = None  # [cells, num_labels + 2]
    node_labels: Array | None = None  # [cells]
    subtree_logits: Array | None = None  # [cells, num_labels]
    label_nodes: Array | None = None  # [batch, num_labels]
    node_posteriors: Array | None = None  # [cells, num_labels + 2]
    node_evidence: Array | None = None  # [cells, num_labels]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    smaller = np.exp(-np.abs(logits))  # it cannot overflow
    return np.where(logits > 0, 1, smaller) / (1 + smaller)


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def without_empty_texts(logits: Array, encoding: Encoding, num_labels: int) -> Array:
    """Make the task labels, the first columns of [cells, ...], all but impossible for a text with no words."""
    empty = encoding.empty
    if not empty.any():
        return logits
    penalty = np.outer(empty, np.arange(logits.shape[1]) < num_labels) * NEVER
    return logits - like(penalty, logits)


def span_bonus(word_bonus: float, words: np.ndarray) -> np.ndarray:
    """What spans of so many words gain when a label tree is chosen. A negative bonus counts every word."""
    return word_bonus * (np.minimum(words, _LONGEST_FAVOURED) if word_bonus > 0 else words)
