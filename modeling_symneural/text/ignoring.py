"""Read a text as if it lacked what a model leaves unread, and point what was found back into the whole text."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import regex

from .markup import Edit, markup_edits
from .tokenizing import Item
from .unread import Unread

_WORD_CHARACTER = regex.compile(r"\w")
_SPACES = regex.compile(r"\s*")
_SPANS = ("spans", "against", "cores", "flips")  # the lists in a result whose entries may not cover what is ignored


def _removals(text: str, stretches: list[tuple[int, int]]) -> Iterator[Edit]:
    """A stretch takes the white space before it along, unless that parts two words, or two lines or paragraphs."""
    position = 0
    for (start, end), (following, _) in zip(stretches, [*stretches[1:], (len(text), 0)], strict=False):
        first, last = position + len(text[position:start].rstrip()), _SPACES.match(text, end, following).end()
        if text.count("\n", first, start) > text.count("\n", end, last):
            end = last
        elif not _WORD_CHARACTER.match(text, end):
            start = first
        yield start, end, ""
        position = end


@dataclass(frozen=True)
class Shortened:
    """A text as a model reads it.

    >>> short = Shortened.of("Hi @airline my bag is lost", Unread(("@Airline",)))
    >>> short.text, short.in_whole(0, 5)
    ('Hi my bag is lost', [(0, 2), (12, 14)])
    """

    whole: str
    text: str
    # For each character of `text`, those of `whole` that it stands for: one, or all of an entity or a tag.
    starts: Sequence[int]
    ends: Sequence[int]
    cuts: Sequence[int] = ()  # the places in `whole` at which something ignored starts

    @classmethod
    def of(cls, whole: str, unread: Unread) -> "Shortened":
        """Phrases and patterns are matched after the HTML is read."""
        short = cls(whole, whole, range(len(whole)), range(1, len(whole) + 1))
        short = short._edited(list(markup_edits(whole))) if unread.read_html else short
        if ignored := unread.ignored(short.text):
            cuts = [short.starts[start] for start, _ in ignored]
            short = replace(short._edited(list(_removals(short.text, ignored))), cuts=cuts)
        if short.text == whole:
            return short
        inner = slice(len(short.text) - len(short.text.lstrip()), len(short.text.rstrip()))
        return replace(short, text=short.text[inner], starts=short.starts[inner], ends=short.ends[inner])

    def _edited(self, edits: list[Edit]) -> "Shortened":
        if not edits:
            return self
        pieces, starts, ends, position = [], array("q"), array("q"), 0
        for start, end, new in [*edits, (len(self.text), len(self.text), "")]:
            pieces += [self.text[position:start], new]
            starts.extend(self.starts[position : start + len(new)])
            ends.extend(self.ends[position:start])
            ends.extend(self.ends[end - 1] for _ in new)
            position = end
        return replace(self, text="".join(pieces), starts=starts, ends=ends)

    def padded(self, filler: str) -> str:
        """`text` with each character at its place in `whole`, and the filler at all other places."""
        characters = [filler] * len(self.whole)
        for place, character in zip(self.starts, self.text, strict=True):
            characters[place] = character
        return "".join(characters)

    def in_whole(self, start: int, end: int) -> list[tuple[int, int]]:
        """Characters of `text` as those of `whole`: in several parts, if something ignored lay between them."""
        if start >= end:
            return []
        between = self.cuts[bisect_right(self.cuts, self.starts[start]) : bisect_left(self.cuts, self.ends[end - 1])]
        inner, parts = [self.in_text(cut) for cut in between], []
        for first, stop in zip([start, *inner], [*inner, end], strict=True):
            if words := self.text[first:stop].strip():
                first = self.text.index(words[0], first)
                parts.append((self.starts[first], self.ends[first + len(words) - 1]))
        return parts

    def in_text(self, place: int) -> int:
        """A place in `whole` as one in `text`. One inside something unread is where that was."""
        return bisect_left(self.starts, place)

    def restored(self, value: dict[str, Any]) -> dict[str, Any]:
        """A result for `text`, or any entry of one, with its offsets into `whole`."""
        moved = value | {
            name: [part for span in inner for part in self._parts(span)]
            if name in _SPANS
            else list(map(self.restored, inner))
            for name, inner in value.items()
            if isinstance(inner, list) and all(isinstance(entry, dict) for entry in inner)
        }
        parts = self.in_whole(value["start"], value["end"]) if "start" in value else []
        return self._placed(moved, parts[0][0], parts[-1][1]) if parts else moved

    def _placed(self, entry: dict[str, Any], start: int, end: int) -> dict[str, Any]:
        return entry | {"start": start, "end": end} | ({"text": self.whole[start:end]} if "text" in entry else {})

    def _parts(self, span: dict[str, Any]) -> list[dict[str, Any]]:
        """A span that reaches across something ignored becomes one on each side, and they divide its share.

        A phrase that was read alone stays whole, since its numbers are true of neither part.
        """
        moved, places = self.restored(span), self.in_whole(span["start"], span["end"])
        if len(places) < 2 or "score_without" in span:
            return [moved]
        parts, length = [], sum(end - start for start, end in places)
        for start, end in places:
            part = self._placed(moved, start, end)
            for name in _SPANS:
                if isinstance(part.get(name), list):  # inside a span, "against" is a label
                    part[name] = [inner for inner in part[name] if start <= inner["start"] < end]
            if "share" in part:
                part["share"] *= (end - start) / length
            parts.append(part)
        return parts


def without_unread(item: Item, unread: Unread) -> tuple[Item, Shortened]:
    """The item as the model reads it, and what became of its first text. A given tree spells any HTML."""
    unread = unread if item.tree is None else replace(unread, read_html=False)
    short = Shortened.of(item.text, unread)
    read = item._replace(text=short.text, text_pair=item.text_pair and Shortened.of(item.text_pair, unread).text)
    if item.tree is not None and read != item:
        raise ValueError(f"{item.text[:40]!r} has a phrase to ignore, and a given tree, which would no longer fit it.")
    return read, short
