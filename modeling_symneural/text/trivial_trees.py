"""Trees that ignore what the words mean, as controls. They are split scores: a span splits at its highest."""

import zlib

import numpy as np

from .words import Units


def gap_scores(kind: str, gaps: int, seed: int = 0) -> np.ndarray:
    """[gaps]. A "random" tree merges uniformly chosen neighbours; a "balanced" one pairs them level by level."""
    position = np.arange(1, gaps + 1)
    if kind == "random":
        return np.random.RandomState(seed).permutation(gaps)  # unlike `Generator`, its stream never changes
    return {"left": position, "right": -position, "balanced": position & -position}[kind]


TRIVIAL_TREES = ("left", "right", "balanced", "random")


def trivial_scores(kind: str, units: Units, input_ids: np.ndarray) -> np.ndarray:
    """[batch, gaps]. A random tree is seeded by its text, so it is the same in any batch."""
    scores = np.zeros((len(units.counts), units.counts.max() - 1))
    tokens, rows = input_ids.ravel()[units.token_position].astype("<i8"), units.row[units.token_unit]
    for row, ids in enumerate(np.split(tokens, np.searchsorted(rows, np.arange(1, len(scores))))):
        gaps = units.counts[row] - 1
        scores[row, :gaps] = gap_scores(kind, gaps, zlib.crc32(ids.tobytes()))
    return scores
