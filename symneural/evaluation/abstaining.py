"""Choose how sure a model must be to answer, so that its answers have a given precision."""

import numpy as np


def fit_unsure_threshold(sureness: np.ndarray, right: np.ndarray, target: float) -> float:
    """The lowest threshold above which the share of right rows reaches `target`, or 1 if there is none.

    One more row counts as wrong, as in conformal risk control (Angelopoulos et al., 2022). So a few lucky rows prove
    nothing: 0.95 takes at least 19.

    >>> fit_unsure_threshold(np.array([1, 0.9, 0.75, 0.25]), np.array([True, True, True, False]), 0.75)
    0.5
    """
    order = np.argsort(-sureness)
    levels = sureness[order]
    below = np.append(levels[1:], -levels[-1:])  # with all rows answered, the threshold is 0
    reached = (right[order].cumsum() / (np.arange(len(order)) + 2) >= target) & (levels > below)
    return float((levels + below)[reached][-1] / 2) if reached.any() else 1.0
