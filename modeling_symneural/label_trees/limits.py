"""Limits of the losses, which a config is checked against."""

MAX_PERMUTATION_LABELS = 8  # Eq. 8 costs 4 ** labels for each candidate split (3 ** labels if exclusive)
