"""Read gold spans, in the shapes that annotation tools give them."""

import reprlib
from collections.abc import Iterable
from itertools import product
from typing import Any

from .errors import InputError
from .offsets import CHARACTERS, UTF_16, past_crlf, to_characters
from .printed import parse_printed
from .tables import name_key

Span = tuple[int, int, Any]

REJECTED = "rejected_spans"  # the column of the words that do not carry a label


def _is_span(item: Any) -> bool:
    if isinstance(item, dict):
        return "start" in item or "start_offset" in item
    return isinstance(item, list | tuple) and list(map(type, item)) == [int, int, str]


def holds_spans(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_span, value))


def _letters(text: str) -> str:
    """What a quote shares with its text. Label Studio trims it, and writes a line break as a backslash and an n."""
    return "".join(name_key(text.replace("\\n", "").replace("\\r", "")).split())


def _offsets(item: dict[str, Any], text: str, unit: str, place: str) -> tuple[int, int]:
    """A span that quotes its text lies where some way of counting finds the quote, or at the only place that has it."""
    given = [int(item[key] if key in item else item[f"{key}_offset"]) for key in ("start", "end")]
    start, end = (to_characters(text, offset, unit) for offset in given)
    quoted = item.get("text")
    if not (text and quoted and isinstance(quoted, str)) or text[start:end] == quoted:
        return start, end
    ways = product((to_characters, past_crlf), (unit, UTF_16))  # early Label Studio counted UTF-16 units
    places = [(count(text, given[0], counted), count(text, given[1], counted)) for count, counted in ways]
    exact = [(first, first + len(quoted)) for first, _ in places if text.startswith(quoted, first)]
    alike = [(first, last) for first, last in places if _letters(text[first:last]) == _letters(quoted)]
    only = [(text.index(quoted), text.index(quoted) + len(quoted))] if text.count(quoted) == 1 else []
    if found := exact or alike or only:
        return found[0]
    raise InputError(
        f"{place}: the span from {given[0]} to {given[1]} quotes {quoted!r:.60}, but the text there is "
        f"{text[start:end]!r:.60}. Mend its offsets."
    )


def parse_spans(value: Any, text: str, place: str, unit: str = CHARACTERS) -> list[Span]:
    """`{"start", "end", "label"}`, Label Studio's with `"labels"`, or doccano's and spaCy's `[start, end, label]`."""
    spans: list[Span] = []
    items = parse_printed(value, place)
    try:
        for item in items if isinstance(items, list) else [items] if items else ():
            if isinstance(item, dict):
                start, end = _offsets(item, text, unit, place)
                spans += [(start, end, label) for label in item.get("labels") or [item["label"]]]
            elif _is_span(item):
                spans.append((to_characters(text, item[0], unit), to_characters(text, item[1], unit), item[2]))
            else:
                raise TypeError
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError):
        raise InputError(
            f"{place}: spans must be a list of objects with start, end and label, which {reprlib.repr(item)} is not."
        ) from None
    return spans


def gold_spans(value: Any, text: str, place: str, unit: str = CHARACTERS) -> list[Span]:
    """The spans in characters. `unit` is what the value's offsets count."""
    spans = parse_spans(value, text, place, unit)
    if outside := [span for span in spans if not 0 <= span[0] <= span[1] <= len(text)]:
        fits = unit == CHARACTERS and all(to_characters(text, span[1], UTF_16) <= len(text) for span in spans)
        advice = " If it counts an emoji twice, pass --span_offsets utf-16." if fits and not text.isascii() else ""
        raise InputError(
            f"{place}: the span {outside[0]} does not lie within the text's {len(text)} characters.{advice}"
        )
    return spans


def contradicts(rejected: Span, spans: Iterable[Span]) -> bool:
    """Whether some of a rejected span's words are in a gold span of the same label."""
    return any(label == rejected[2] and start < rejected[1] and rejected[0] < end for start, end, label in spans)
