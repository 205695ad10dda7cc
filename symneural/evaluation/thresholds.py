"""Fit a multi-label model's thresholds to held-out rows.

The threshold that is best for one label's F1 alone lets in so many wrong labels that micro-F1 falls, and on a few
hundred rows it is mostly noise. So the aim is the mean of micro- and macro-F1, the counts are smoothed, and a label
moves away from a shared threshold only as far as its rows warrant.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

MIN_ROWS = 10  # a label with fewer gold rows keeps the shared threshold
_CUTS = np.linspace(-4, 3, 71)  # the logits that are tried: probabilities from 0.02 to 0.95
_SMOOTHING = 0.25  # in logits: a row this near to a cut counts in part, so that no cut is fitted to a single row
_HALFWAY_ROWS = 20  # with this many gold rows, a threshold goes half the way to its best value


class Thresholds(NamedTuple):
    """One threshold for all labels, and one for each."""

    shared: float
    by_label: np.ndarray


def _trust(rows: np.ndarray) -> np.ndarray:
    return rows / (rows + _HALFWAY_ROWS)


def fit_thresholds(logits: np.ndarray, gold: np.ndarray, known: np.ndarray | bool = True) -> Thresholds:
    """logits: [rows, labels], calibrated. gold, which is not all false, and known: the same shape, boolean."""
    rows = gold.sum(0)
    occurs = rows > 0
    # [cuts, labels] each: F1 is twice the hits over the labels that are given or gold.
    hits, sizes = np.empty((2, len(_CUTS), len(rows)))
    for index, cut in enumerate(_CUTS):
        given = expit((logits - cut) / _SMOOTHING) * known
        hits[index], sizes[index] = (given * gold).sum(0), given.sum(0) + rows
    macro_terms = 2 * hits / np.maximum(sizes, 1) / occurs.sum()
    best = (2 * hits.sum(1) / sizes.sum(1) + macro_terms.sum(1)).argmax()
    shared = _CUTS[best] * _trust(rows.sum())

    # Micro-F1 where one label moves to each cut, and the others stay at the shared one.
    micro = 2 * (hits[best].sum() - hits[best] + hits) / (sizes[best].sum() - sizes[best] + sizes)
    own = _CUTS[(micro + macro_terms).argmax(0)]
    cuts = shared + np.where(rows >= MIN_ROWS, _trust(rows), 0) * (own - shared)
    return Thresholds(float(expit(shared)), expit(cuts))
