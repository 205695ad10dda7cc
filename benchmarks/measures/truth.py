"""Is an explanation true? Delete a phrase from the text itself, and run the whole model again, cutter included."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

_TOLERANCE = 0.03
_MOST_CHARACTERS = 150_000  # of the edited texts, which bounds the time


def _phrase_texts(result: dict[str, Any], without: int = -1) -> list[str]:
    return [phrase["text"] for phrase in result["phrases"] if phrase["start"] != without]


def deletion_scores(pipeline: Any, results: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Over the spans and `against` phrases that are not their whole text, each deleted by itself. The results
    have details.

    Returns:
        The shares that move the score the `promised_way`, and to within 0.03 of `score_without` (`as_promised`); the
        share after which the other phrases are the same (`same_cuts`), and `as_promised` among those.
    """
    cases = [
        (result, span, span.get("against", span["label"]))
        for result in results
        for span in result["spans"] + result["against"]
        if span["text"] and span["text"] != result["text"].strip()
    ]
    cases = cases[:: sum(len(result["text"]) for result, *_ in cases) // _MOST_CHARACTERS + 1]
    texts = [result["text"][: span["start"]] + result["text"][span["end"] :] for result, span, _ in cases]
    after = pipeline(texts, batch_size=32, return_details=True, top_k=None)
    way, close, same = [], [], []
    for (result, span, label), new in zip(cases, after, strict=True):
        score = next(item["score"] for item in result["labels"] if item["label"] == label)
        now = next(item["score"] for item in new["labels"] + new["alternatives"] if item["label"] == label)
        way.append(now > score if "against" in span else now < score)
        close.append(abs(now - span["score_without"]) <= _TOLERANCE)
        same.append(_phrase_texts(result, span["start"]) == _phrase_texts(new))
    return {
        "deletions": len(cases),
        "promised_way": fmean(way),
        "as_promised": fmean(close),
        "same_cuts": fmean(same),
        "as_promised_with_same_cuts": fmean([own for own, kept in zip(close, same, strict=True) if kept] or [0]),
    }
