"""Fit the statistics from which a model tells how novel a text is; see `pipeline.familiarity`."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from modeling_symneural.pipeline.familiarity import (
    UNFAMILIAR_SHARE,
    Familiarity,
    geometric_signs,
    unit_length,
    whitened,
)

from ...data import Example
from ...data.duplicates import rows_by_text

_LEAST_ROWS = 20  # to fit on, and to compare new texts with
_LEAST_ROWS_OF_A_MEAN = 3  # fewer would give away a row's vector
_ROWS, _ROWS_OF_A_LABEL, _HELD_OUT_ROWS = 600, 40, 1000  # more cost time, and change little
_DIRECTIONS, _ROWS_OF_A_DIRECTION = 32, 8
_FOLDS = 10
_QUANTILES = np.linspace(0, 1, 201)
_TINY = 1e-6

Geometry = tuple[np.ndarray, np.ndarray, np.ndarray]  # a `Familiarity`'s centre, directions and means


def _geometry(vectors: np.ndarray, members: np.ndarray) -> Geometry:
    """members: [rows, labels], boolean."""
    points = unit_length(vectors)
    centre = points.mean(0)
    points, members = points - centre, members[:, members.sum(0) >= _LEAST_ROWS_OF_A_MEAN].astype(np.float32)
    means = (members / members.sum(0)).T @ points
    residuals = points - members @ means / members.sum(1, keepdims=True).clip(min=1)
    count = min(_DIRECTIONS, len(points) // _ROWS_OF_A_DIRECTION)
    _, spreads, axes = randomized_svd(residuals, count + 1, random_state=0)
    # Along each axis, the spread shrinks to that of the first axis that is left out.
    directions = axes[:-1] * np.sqrt(1 - (spreads[-1] + _TINY) / (spreads[:-1, None] + _TINY))
    return centre, directions, whitened(means, directions) if len(means) else np.zeros_like(centre[None])


def _out_of_fold(vectors: np.ndarray, members: np.ndarray) -> np.ndarray:
    """[rows, 2]: each row's signs by the statistics of other rows."""
    order = np.argsort(members.argmax(1), kind="stable")
    folds = [order[fold::_FOLDS] for fold in range(_FOLDS)]
    return np.concatenate(
        [
            geometric_signs(vectors[rows], *_geometry(np.delete(vectors, rows, 0), np.delete(members, rows, 0)))
            for rows in folds
        ]
    )


def fit_familiarity(
    vectors: np.ndarray, members: np.ndarray, held_out: tuple[np.ndarray, np.ndarray] | None
) -> Familiarity:
    """From the training rows' vectors and labels [rows, labels], and the vectors and entropies of held-out rows.

    Without such rows, the training rows stand in, out of fold. The model knows their labels, so entropy is left out.
    """
    geometry = _geometry(vectors, members)
    if held_out is None:
        signs = np.column_stack([_out_of_fold(vectors, members), np.zeros(len(vectors))])
    else:
        signs = np.column_stack([geometric_signs(held_out[0], *geometry), held_out[1]])
    spreads = signs.std(0, ddof=1)
    weights = (spreads > _TINY) / spreads.clip(min=_TINY)  # a sign that does not vary says nothing
    # The rows' own quantile rests on a few of them, and a normal prediction limit misses a long tail. The higher holds.
    deviations = stats.t.isf(UNFAMILIAR_SHARE, len(signs) - 1) * np.sqrt(1 + 1 / len(signs))
    distances = signs[:, :1]
    limit = np.maximum(distances.mean(0) + deviations * spreads[0], np.quantile(distances, 1 - UNFAMILIAR_SHARE))
    parts = (*geometry, weights, np.quantile(signs @ weights, _QUANTILES), limit)
    return Familiarity._make(part.astype(np.float32) for part in parts)


def _distinct(examples: Sequence[Example]) -> list[Example]:
    """One row of each text, in a fixed random order."""
    rows = [examples[first] for first, *_ in rows_by_text(examples).values() if not examples[first].blank]
    return random.Random(0).sample(rows, len(rows))


def _groups(example: Example) -> tuple[str, ...]:
    return example.labels or ("",)  # the rows with no label have a mean too


def _some_of_each_label(examples: Sequence[Example]) -> list[Example]:
    labels = {label for example in examples for label in _groups(example)}
    enough, taken, chosen = max(_ROWS_OF_A_LABEL, _ROWS // max(len(labels), 1)), Counter[str](), []
    for example in examples:
        if any(taken[label] < enough for label in _groups(example)):
            taken.update(_groups(example))
            chosen.append(example)
    return chosen


def labelled_by(pipeline: Any, examples: Sequence[Example], batch_size: int) -> list[Example]:
    """The rows with the labels that the model gives them."""
    results = pipeline([example.item._asdict() for example in examples], batch_size=batch_size)
    given = (tuple(label["label"] for label in result["labels"]) for result in results)
    return [replace(example, labels=labels) for example, labels in zip(examples, given, strict=True)]


def familiarity_of(
    pipeline: Any, train: Sequence[Example], held_out: Sequence[Example], batch_size: int
) -> Familiarity | None:
    """`None` for a model of pairs, and where there are too few texts."""
    train = _some_of_each_label(_distinct(train))
    held_out = [example for example in held_out if not example.blank]
    held_out = random.Random(0).sample(held_out, min(len(held_out), _HELD_OUT_ROWS))
    if pipeline.model.config.sentence_pairs or len(train) < _LEAST_ROWS:
        return None

    def read(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        readings = pipeline.readings([example.item._asdict() for example in examples], batch_size)
        return np.array([row.vector for row in readings]), np.array([row.entropy for row in readings])

    labels = sorted({label for example in train for label in _groups(example)})
    members = np.array([[label in _groups(example) for label in labels] for example in train])
    vectors = read(train)[0]
    if not np.isfinite(vectors).all():  # training diverged
        return None
    return fit_familiarity(vectors, members, read(held_out) if len(held_out) >= _LEAST_ROWS else None)
