"""Set a new multi-label model's `threshold` without held-out rows."""

from typing import Any

_LOWEST = 0.35  # below it, fewer texts get their whole set of labels right


def fit_threshold(config: Any, micro_f1: float) -> None:
    """`micro_f1` is that of some training rows, at a threshold of 0.5.

    With calibrated probabilities, a label raises F1 if its probability is over half of that F1. So on a hard set 0.5
    leaves most texts without a label, and on an easy one it is right.
    """
    config.threshold = round(max(micro_f1 / 2, _LOWEST), 2)
