"""The phrases that gained or lost weight between two models' results for the same texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

Results = Sequence[dict[str, Any]]

_MOST_PHRASES = 100
_LEAST_CHANGE = 0.005  # less is rounding, as between a model and its export


def _weights(results: Results, cores: bool, shares: bool) -> dict[tuple[str, str], float]:
    """By label and phrase, the shares of evidence that it carries, summed over the texts."""
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for result in results:
        spans = [span for span in result["spans"] if span["text"]]
        counts = Counter(span["label"] for span in spans)
        for span in spans:
            share = span["share"] if shares else 1 / counts[span["label"]]
            parts = span["cores"] if cores and span["cores"] else [span]
            for part in parts:
                weights[span["label"], " ".join(part["text"].lower().split())] += share / len(parts)
    return weights


def phrase_changes(old: Results, new: Results) -> list[dict[str, Any]]:
    """The largest changes first. Cores and shares count only if both models give them, so that like meets like."""
    spans = [span for result in (*old, *new) for span in result["spans"]]
    cores, shares = (all(span.get(name) is not None for span in spans) for name in ("cores", "share"))
    before, after = _weights(old, cores, shares), _weights(new, cores, shares)
    changes = {key: after[key] - before[key] for key in sorted(before.keys() | after.keys())}
    largest = sorted(changes, key=lambda key: -abs(changes[key]))[:_MOST_PHRASES]
    return [
        {"label": key[0], "phrase": key[1], "old": before[key], "new": after[key], "change": changes[key]}
        for key in largest
        if abs(changes[key]) >= _LEAST_CHANGE
    ]
