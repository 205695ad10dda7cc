"""The phrases that carry each label across a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..data import InputError
from ..data.labelling.labels import label_name, sort_labels

_VARIANTS = 3


@dataclass(frozen=True)
class Phrase:
    """Words that carry a label, and how often they do so across a corpus."""

    label: str
    phrase: str  # a core or a whole span, in lower case, with single spaces
    count: int  # the texts in which it carries the label
    share: float  # of the group's texts that have the label
    examples: list[str]
    variants: list[str] = field(default_factory=list)  # the most frequent spans that it stands in
    group: str = ""  # the value of the column by which the texts were parted


@dataclass
class _Tally:
    count: int = 0
    examples: list[str] = field(default_factory=list)
    spans: Counter[str] = field(default_factory=Counter)


def _normalised(text: str) -> str:
    return " ".join(text.lower().split())


def _phrases_of(result: dict[str, Any], cores: bool | None) -> dict[tuple[str, str], set[str]]:
    """By label and phrase, the spans of one text that count for it."""
    found = defaultdict(set)
    for span in result["spans"]:
        by_cores = "share" in span if cores is None else cores
        parts = span["cores"] if by_cores and span.get("cores") else [span]
        for phrase in filter(None, (_normalised(part["text"]) for part in parts)):
            found[span["label"], phrase].add(_normalised(span["text"]))
    return found


def _most_frequent(counts: dict[str, int], top: int | None) -> list[str]:
    return sorted(counts, key=lambda name: (-counts[name], name))[:top]


def mine_phrases(
    results: Iterable[dict[str, Any]],
    *,
    top: int | None = None,
    min_count: int = 1,
    examples: int = 1,
    cores: bool | None = None,
    by: str | None = None,
) -> list[Phrase]:
    """Each label's phrases, the most frequent first.

    Args:
        cores: Whether a span counts for each of its cores, so that "a long delay" and "another delay" count together.
            By default it does if the model weighs whole phrases, which its spans' `share` shows.
        by: One of the results' `columns`. Each of its values gets a list of its own.
    """
    tallies: dict[str, dict[str, dict[str, _Tally]]] = defaultdict(lambda: defaultdict(dict))  # group, label, phrase
    totals: Counter[tuple[str, str]] = Counter()
    for result in results:
        if "text_pair" in result:
            raise InputError("A model for pairs labels no phrases, so there are none to list.")
        group = label_name(result.get("columns", {}).get(by))
        totals.update((group, label["label"]) for label in result["labels"])
        for (label, phrase), spans in _phrases_of(result, cores).items():
            tally = tallies[group][label].setdefault(phrase, _Tally())
            tally.count += 1
            tally.spans.update(spans)
            if len(tally.examples) < examples:
                tally.examples.append(result["text"])
    phrases = []
    for group in sort_labels(tallies):
        for label, found in sorted(tallies[group].items()):
            counts = {phrase: tally.count for phrase, tally in found.items() if tally.count >= min_count}
            for phrase in _most_frequent(counts, top):
                tally, share = found[phrase], counts[phrase] / totals[group, label]
                variants = _most_frequent(tally.spans, _VARIANTS)
                phrases.append(Phrase(label, phrase, tally.count, share, tally.examples, variants, group))
    return phrases
