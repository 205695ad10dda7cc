"""How far spans agree with the words that people marked, and with the spans of another model."""

import re
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

from symneural.data import Example

Result = dict[str, Any]


def marked_words(text: str, spans: Sequence[tuple[int, int, str]]) -> set[int]:
    """The words, split at white space, that a span touches. The class "neutral" marks nothing."""
    words = [word.span() for word in re.finditer(r"\S+", text)]
    drawn = [(start, end) for start, end, label in spans if label != "neutral"]
    return {i for i, (first, stop) in enumerate(words) if any(start < stop and first < end for start, end in drawn)}


def _spans(result: Result) -> list[tuple[int, int, str]]:
    return [(span["start"], span["end"], span["label"]) for span in result["spans"] if span["text"]]


def _runs(words: set[int]) -> list[set[int]]:
    return [{word for _, word in run} for _, run in groupby(enumerate(sorted(words)), lambda pair: pair[1] - pair[0])]


def _word_f1(pairs: Sequence[tuple[set[int], set[int]]]) -> float:
    return 2 * sum(len(ours & theirs) for ours, theirs in pairs) / max(sum(len(a) + len(b) for a, b in pairs), 1)


def _matched_runs(pairs: Sequence[tuple[set[int], set[int]]]) -> float:
    """The share of the first side's runs that share half of their union with a run of the second side."""
    matched = [
        any(2 * len(run & other) >= len(run | other) for other in _runs(theirs))
        for ours, theirs in pairs
        for run in _runs(ours)
    ]
    return fmean(matched or [0])


def agreement_with_people(results: Sequence[Result], marks: Sequence[Example]) -> dict[str, float]:
    """Word F1, run F1 (as in ERASER) and the share of words that we mark. Each person's marks count as a row."""
    ours = {result["text"]: marked_words(result["text"], _spans(result)) for result in results}
    rows = [row for row in marks if row.text in ours]
    pairs = [(ours[row.text], marked_words(row.text, row.spans or ())) for row in rows]
    precision, recall = _matched_runs(pairs), _matched_runs([(theirs, own) for own, theirs in pairs])
    return {
        "word_f1": _word_f1(pairs),
        "run_f1": 2 * precision * recall / (precision + recall or 1),
        "cover": sum(len(own) for own, _ in pairs) / sum(len(row.text.split()) for row in rows),
    }


def agreement_of_models(first: Sequence[Result], second: Sequence[Result]) -> dict[str, float]:
    """Of the texts, those with the same labels; of these, those with the same spans; and word F1 over all texts."""

    def labels(result: Result) -> set[str]:
        return {item["label"] for item in result["labels"]}

    pairs = list(zip(first, second, strict=True))
    alike = [(one, two) for one, two in pairs if labels(one) == labels(two)]
    words = [(marked_words(one["text"], _spans(one)), marked_words(two["text"], _spans(two))) for one, two in pairs]
    return {
        "same_labels": len(alike) / len(pairs),
        "same_spans": fmean(_spans(one) == _spans(two) for one, two in alike),
        "word_f1": _word_f1(words),
    }
