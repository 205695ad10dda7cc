"""Do English spans read as phrases? These measures use word lists of their own, not the model's."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

_NEGATION_BEFORE = re.compile(r"(?:\bnot|n't|\bnever) (?=\w)", re.IGNORECASE)
_POOR_EDGES = {"the", "a", "an", "and", "but", "or", ","}


def phrasing_scores(results: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Spans' mean number of words, and the share that begin or end on an article, a conjunction or a comma.

    `negations` counts the words in spans that follow "not", "n't" or "never", and `negations_held` is the share of
    those whose span holds the negation too.
    """
    lengths, poor, held = [], [], []
    for result in results:
        negations = [match.span() for match in _NEGATION_BEFORE.finditer(result["text"])]
        for span in filter(lambda span: span["text"], result["spans"]):
            words = re.findall(r"\w+|\S", span["text"].lower()) or [""]
            lengths.append(len(span["text"].split()))
            poor.append(words[0] in _POOR_EDGES or words[-1] in _POOR_EDGES)
            held += [span["start"] <= start for start, word in negations if span["start"] <= word < span["end"]]
    scores = {"words_per_span": fmean(lengths or [0]), "poor_edges": fmean(poor or [0]), "negations": len(held)}
    labelled = [result for result in results if result["labels"] and result["labels"][0]["label"] != "neutral"]
    drawn = [span for result in results for span in result["spans"] if span["text"]]
    scores |= {
        "longer_than_a_word": fmean([length > 1 for length in lengths] or [0]),
        "no_clear_evidence": fmean([not any(span["text"] for span in row["spans"]) for row in labelled] or [0]),
        "weak_spans": fmean([span["share"] < 0.05 or span["score"] < 0.1 for span in drawn] or [0]),
    }
    return scores | ({"negations_held": fmean(held)} if held else {})
