"""Spans as every view draws them."""

from collections.abc import Iterable, Iterator
from operator import add
from typing import Any

Span = dict[str, Any]

_LABELS_OF_A_PHRASE = 3


def _belong_together(text: str, first: Span, second: Span) -> bool:
    if "score_without" in first:  # it is true of that phrase, and of no longer one
        return False
    return first["end"] <= second["start"] and not text[first["end"] : second["start"]].strip()


def _joined(text: str, first: Span, second: Span) -> Span:
    both = first | {"end": second["end"], "text": text[first["start"] : second["end"]]}
    for name, combine in (("score", max), ("share", add), ("cores", add), ("flips", add)):
        if name in first and name in second:
            both[name] = combine(first[name], second[name])
    return both


def drawn_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans that have words. Neighbours of one label become one, unless the model read each alone."""
    drawn: list[Span] = []
    last: dict[str | None, int] = {}  # by label, a place in `drawn`
    for span in sorted((span for span in spans if span["text"].strip()), key=lambda span: span["start"]):
        place = last.get(span.get("label"))
        if place is not None and _belong_together(text, drawn[place], span):
            drawn[place] = _joined(text, drawn[place], span)
        else:
            last[span.get("label")] = len(drawn)
            drawn.append(span)
    return drawn


def without_evidence(result: dict[str, Any]) -> list[str]:
    """The labels that have only an empty span. A model for pairs gives no spans at all, and so has none of these."""
    carried = {span["label"] for span in result["spans"] if span["text"].strip()}
    return list(dict.fromkeys(span["label"] for span in result["spans"] if span["label"] not in carried))


def drawn_against(text: str, holder: dict[str, Any]) -> list[Span]:
    """The phrases against a result's labels, or against an alternative. Only a model that reads phrases has any."""
    return drawn_spans(text, holder.get("against", ()))


def strongest_evidence(phrase: dict[str, Any]) -> list[tuple[str, float]]:
    """The few labels for which one of a result's `phrases` has most evidence."""
    return sorted(phrase["evidence"].items(), key=lambda item: -item[1])[:_LABELS_OF_A_PHRASE]


def stressed_cores(text: str, span: Span) -> list[Span]:
    """The cores to stress. If they are the whole span, there are none."""
    cores = drawn_spans(text, span.get("cores", ()))
    return [core for core in cores if core["text"] != span["text"]]


def stressed_parts(text: str, span: Span) -> Iterator[tuple[str, bool]]:
    """A span's words in order, each run with whether it is stressed."""
    done = span["start"]
    for core in stressed_cores(text, span):
        yield text[done : core["start"]], False
        yield core["text"], True
        done = core["end"]
    yield text[done : span["end"]], False
