"""Labels that are likely wrong: those that a regression disagrees with when it was fitted without their rows."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ..data import Example
from ..data.splitting import spread_groups
from .encoder import Encoder

_FOLDS = 5
_INVERSE_PENALTY = 3.0  # scikit-learn's C; a larger one also learns the wrong labels
_ITERATIONS = 50
_LEAST_ROWS = 2  # to learn a class from, before a row of it is doubted
_MOST_WORDS = 3
_WEAKEST_WORD = 0.5  # as a share of the strongest one's part


@dataclass(frozen=True)
class Doubt:
    """A row should lose `label`, or gain `suggested`, or both."""

    row: int
    label: str | None
    suggested: str | None
    log_odds: float
    direction: np.ndarray  # the regression's weights for the change


def _folds(examples: Sequence[Example]) -> np.ndarray:
    """Each row's fold. Duplicates share theirs, or a wrong label would vouch for its copy."""
    groups = sorted(spread_groups(examples, seed=0), key=lambda rows: examples[rows[0]].labels or ())
    folds = np.zeros(len(examples), dtype=int)
    for number, rows in enumerate(groups):
        folds[rows] = number % _FOLDS
    return folds


def _fit(vectors: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights [classes, width] and biases of the classes that occur, in their order."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=_ITERATIONS).fit(vectors, classes)
    if len(fitted.classes_) == 2:  # only the second class has weights
        return np.pad(fitted.coef_, ((1, 0), (0, 0))), np.pad(fitted.intercept_, (1, 0))
    return fitted.coef_, fitted.intercept_


def _choice_doubts(vectors: np.ndarray, folds: np.ndarray, answers: dict[int, str | None]) -> Iterator[Doubt]:
    """The doubts about one choice. answers: by row, the label that it chose, if any."""
    names = list(dict.fromkeys(answers.values()))
    ids = {name: number for number, name in enumerate(names)}
    rows, classes = np.array(list(answers)), np.array([ids[name] for name in answers.values()])
    for fold in range(_FOLDS):
        held = folds[rows] == fold
        learned, counts = np.unique(classes[~held], return_counts=True)
        if len(learned) < 2:
            continue
        weights, biases = _fit(vectors[rows[~held]], classes[~held])
        checked = held & np.isin(classes, learned[counts >= _LEAST_ROWS])
        for row, given in zip(rows[checked], np.searchsorted(learned, classes[checked]), strict=True):
            logits = weights @ vectors[row] + biases
            # That a class is more frequent is no reason to prefer it, or every row of a rare one would be doubted.
            log_odds = logits - logits[given] - np.log(counts / counts[given]).clip(min=0)
            if log_odds[best := log_odds.argmax()] > 0:
                change = names[learned[given]], names[learned[best]]
                yield Doubt(int(row), *change, float(log_odds[best]), weights[best] - weights[given])


def _multi_label_doubts(vectors: np.ndarray, folds: np.ndarray, examples: Sequence[Example]) -> Iterator[Doubt]:
    """Each label is a choice of its own. A row's doubt joins the likeliest wrong and the likeliest missing one."""
    by_row = defaultdict(list)
    for label in sorted({label for example in examples for label in example.labels or ()}):
        answers = {
            row: label if label in (example.labels or ()) else None
            for row, example in enumerate(examples)
            if label not in example.unknown_labels
        }
        for doubt in _choice_doubts(vectors, folds, answers):
            by_row[doubt.row].append(doubt)
    for row, doubts in by_row.items():
        doubts.sort(key=lambda doubt: -doubt.log_odds)
        wrong = next((doubt.label for doubt in doubts if doubt.label), None)
        suggested = next((doubt.suggested for doubt in doubts if doubt.suggested), None)
        yield Doubt(row, wrong, suggested, doubts[0].log_odds, doubts[0].direction)


def _strongest_words(text: str, parts: dict[tuple[int, int], float]) -> list[dict[str, Any]]:
    parts = {word: part for word, part in parts.items() if text[slice(*word)].strip(".,")}
    least = _WEAKEST_WORD * max([0, *parts.values()])
    strongest = sorted((word for word in parts if parts[word] > least), key=lambda word: -parts[word])[:_MOST_WORDS]
    return [{"start": start, "end": end, "text": text[start:end]} for start, end in strongest]


def label_issues(examples: Sequence[Example], multi_label: bool, encoder: Encoder) -> list[dict[str, Any]]:
    """The doubted rows, the likeliest first, each with the words that speak most for the change."""
    vectors, folds = encoder.vectors([example.text for example in examples]), _folds(examples)
    centre = vectors.mean(0)
    vectors = normalize(vectors - centre)
    if multi_label:
        found = _multi_label_doubts(vectors, folds, examples)
    else:
        found = _choice_doubts(vectors, folds, {row: x.labels[0] for row, x in enumerate(examples) if x.labels})
    doubts = sorted((doubt for doubt in found if not examples[doubt.row].blank), key=lambda doubt: -doubt.log_odds)
    texts = [examples[doubt.row].text for doubt in doubts]
    parts = encoder.word_parts(texts, [doubt.direction for doubt in doubts], centre)
    return [
        {
            "index": examples[doubt.row].index_or(doubt.row),
            "text": text,
            "label": doubt.label,
            "suggested": doubt.suggested,
            "score": float(expit(doubt.log_odds)),
            "words": _strongest_words(text, own),
        }
        for doubt, text, own in zip(doubts, texts, parts, strict=True)
    ]
