"""Spans as every view draws them."""

from collections.abc import Iterable, Iterator
from operator import add
from typing import Any

Span = dict[str, Any]


def _are_neighbours(text: str, first: Span, second: Span) -> bool:
    return first["end"] <= second["start"] and not text[first["end"] : second["start"]].strip()


def _joined(text: str, first: Span, second: Span) -> Span:
    both = first | {"end": second["end"], "text": text[first["start"] : second["end"]]}
    for name, combine in (("score", max), ("share", add), ("cores", add), ("flips", add)):
        if name in first and name in second:
            both[name] = combine(first[name], second[name])
    return both


def drawn_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """The spans that have words. Those of one label with only white space between them become one."""
    drawn: list[Span] = []
    last: dict[str | None, int] = {}  # by label, a place in `drawn`
    for span in sorted((span for span in spans if span["text"].strip()), key=lambda span: span["start"]):
        place = last.get(span.get("label"))
        if place is not None and _are_neighbours(text, drawn[place], span):
            drawn[place] = _joined(text, drawn[place], span)
        else:
            last[span.get("label")] = len(drawn)
            drawn.append(span)
    return drawn


def without_evidence(result: dict[str, Any]) -> list[str]:
    """The labels that have only an empty span. A model for pairs gives no spans at all, and so has none of these."""
    carried = {span["label"] for span in result["spans"] if span["text"].strip()}
    return list(dict.fromkeys(span["label"] for span in result["spans"] if span["label"] not in carried))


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
