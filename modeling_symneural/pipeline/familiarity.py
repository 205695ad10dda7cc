"""How unlike the training texts a text is, from statistics that hold no single text. It needs no torch.

A text's vector is the sum of its leaves, at a length of 1. Distances are Mahalanobis's (Lee et al., 2018), in the
directions in which the texts of one label vary most. There are three signs of a new kind of text:

- the distance to the nearest label's mean, which finds other languages, other genres and gibberish;
- the angle to the nearest one as seen from the mean of all, which finds a new topic within the genre;
- the entropy of the labels, which does so too.

`novelty` ranks their sum. Only the distance makes a text unfamiliar: an ordinary text may well lie between two labels.
"""

from typing import NamedTuple

import numpy as np

UNFAMILIAR_SHARE = 0.015  # of ordinary texts. They rank as more novel than all others.
_TINY = 1e-9


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def entropy(probabilities: np.ndarray, multi_label: bool) -> np.ndarray:
    """[batch], from [batch, num_labels]."""
    outcomes = np.concatenate([probabilities, 1 - probabilities], 1) if multi_label else probabilities
    return -(outcomes * np.log(outcomes + _TINY)).sum(1)


def whitened(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each of the orthogonal `directions` shrinks the vectors along it, by its squared length."""
    return vectors - vectors @ directions.T @ directions


def geometric_signs(vectors: np.ndarray, centre: np.ndarray, directions: np.ndarray, means: np.ndarray) -> np.ndarray:
    """[batch, 2]: the logarithm of the squared distance, and the cosine of the angle with its sign turned."""
    points = whitened(unit_length(vectors) - centre, directions)
    products, own, theirs = points @ means.T, np.square(points).sum(1, keepdims=True), np.square(means).sum(1)
    distance = (own + theirs - 2 * products).min(1).clip(min=_TINY)
    return np.stack([np.log(distance), -(products / np.sqrt(own * theirs + _TINY)).max(1)], 1)


class Familiarity(NamedTuple):
    """What a model keeps of its training rows. `symneural.training.runs.novelty` fits it."""

    centre: np.ndarray  # [width], the mean of all vectors
    directions: np.ndarray  # [directions, width]
    means: np.ndarray  # [labels, width], less the centre and whitened
    weights: np.ndarray  # [3], of the signs in their sum
    quantiles: np.ndarray  # [steps], evenly spaced, of that sum among held-out rows
    limit: np.ndarray  # [1], the first sign's value above which a text is unfamiliar

    def judge(self, vectors: np.ndarray, entropies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[batch] twice: each text's novelty from 0 to 1, and whether it is unfamiliar."""
        signs = np.column_stack([geometric_signs(vectors, self.centre, self.directions, self.means), entropies])
        unfamiliar = (signs[:, 0] > self.limit) | ~vectors.any(1)  # so is a text without words
        steps = len(self.quantiles)
        novelty = np.interp(signs @ self.weights, self.quantiles, np.arange(steps) / (steps - 1))
        return np.maximum(novelty, unfamiliar * (1 - UNFAMILIAR_SHARE)), unfamiliar
