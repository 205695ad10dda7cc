"""Whether a label's score is the probability that it is right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from ..data import Example

BINS = 15  # of equal width, as is usual since Guo et al. (2017)
_TEMPERATURES = (0.1, 20.0)  # the range that is searched
# The cost of a temperature of e or 1/e, as that of half a wrong label. Without it, rows with no mistake among them
# would drive the temperature to 0.
_PULL_TO_ONE = 0.5


def calibration_error(
    results: Sequence[dict[str, Any]], examples: Sequence[Example], multi_label: bool = False
) -> float | None:
    """The expected calibration error of the labels that were given, or `None` if none was.

    The labels are binned by score. It is the gap between a bin's mean score and its share of right labels, averaged
    over the bins by their size. A single-label model gives one label, so this is the usual top-label error. For a
    multi-label model, the many labels that are rightly far from being given would hide any error, so they are left out.
    So are those that are unknown for their row.
    """
    given = [
        (label["score"], label["label"] in (example.labels or ()))
        for result, example in zip(results, examples, strict=True)
        for label in result["labels"]
        if not (multi_label and label["label"] in example.unknown_labels)
    ]
    if not given:
        return None
    scores, right = np.array(given).T
    gaps, _ = np.histogram(scores, bins=BINS, range=(0, 1), weights=scores - right)
    return float(np.abs(gaps).sum() / len(given))


def fit_temperature(logits: np.ndarray, gold: np.ndarray, multi_label: bool, known: np.ndarray | bool = True) -> float:
    """The divisor of the logits with the least Brier score. logits, gold and known: [rows, labels].

    Guo et al. minimise the log loss. That has no bound, so a few wrong gold labels would flatten every score.
    """

    def cost(log_temperature: float) -> float:
        tempered = logits / np.exp(log_temperature)
        probabilities = expit(tempered) if multi_label else softmax(tempered, 1)
        return np.square(probabilities - gold).sum(where=known) + _PULL_TO_ONE * log_temperature**2

    return float(np.exp(minimize_scalar(cost, bounds=np.log(_TEMPERATURES), method="bounded").x))
