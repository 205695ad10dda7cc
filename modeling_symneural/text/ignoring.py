"""Read a text as if it lacked some phrases, and point what was found back into the whole text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from .tokenizing import Item
from .written_words import starts_cluster

Phrases = str | Iterable[str] | None

_APOSTROPHES = "['’]"
_WORD_CHARACTER = regex.compile(r"\w")
_SPACES = regex.compile(r"\s*")
_SPANS = ("spans", "cores", "flips")  # the lists in a result whose entries may not cover an ignored phrase


def as_phrases(phrases: Phrases) -> tuple[str, ...]:
    """One phrase or several, without repeats."""
    listed = [phrases] if isinstance(phrases, str) else [] if phrases is None else phrases
    if not isinstance(listed, list | tuple | set) or not all(isinstance(x, str) and x.strip() for x in listed):
        raise ValueError(f"ignore takes a list of phrases, none of them blank, not {phrases!r:.80}.")
    return tuple(dict.fromkeys(listed))


def _needs_boundary(character: str) -> bool:
    return bool(_WORD_CHARACTER.match(character)) and not starts_cluster(character)


def _phrase_pattern(phrase: str) -> str:
    before = r"(?<!\w)" if _needs_boundary(phrase[0]) else ""
    after = r"(?!\w)" if _needs_boundary(phrase[-1]) else ""
    return before + r"\s+".join(regex.sub(_APOSTROPHES, _APOSTROPHES, regex.escape(x)) for x in phrase.split()) + after


@lru_cache(maxsize=32)
def _pattern(phrases: tuple[str, ...]) -> regex.Pattern[str]:
    longest_first = sorted((phrase.strip() for phrase in phrases), key=len, reverse=True)
    return regex.compile("|".join(map(_phrase_pattern, longest_first)), regex.IGNORECASE)


@dataclass(frozen=True)
class Shortened:
    """A text without the phrases. They match as whole words, in any case and with any white space between words.

    >>> short = Shortened.of("Hi @airline my bag is lost", ("@Airline",))
    >>> short.text, short.in_whole(0, 5)
    ('Hi my bag is lost', [(0, 2), (12, 14)])
    """

    whole: str
    text: str
    kept: list[tuple[int, int]]  # the stretches of `whole` that make up `text`
    starts: list[int]  # where each of them starts in `text`

    @classmethod
    def of(cls, whole: str, phrases: tuple[str, ...]) -> "Shortened":
        """A phrase takes the white space before it along, unless that is all that parts two words."""
        kept, position = [], 0
        for found in _pattern(phrases).finditer(whole) if phrases else ():
            before = whole[position : found.start()]
            stop = position + len(before if _WORD_CHARACTER.match(whole, found.end()) else before.rstrip())
            if stop > position:
                kept.append((position, stop))
            position = found.end() if kept else _SPACES.match(whole, found.end()).end()
        kept.append((position, len(whole)))
        starts = [0]
        for start, end in kept[:-1]:
            starts.append(starts[-1] + end - start)
        return cls(whole, "".join(whole[start:end] for start, end in kept), kept, starts)

    def in_whole(self, start: int, end: int) -> list[tuple[int, int]]:
        """Characters of `text` as those of `whole`: in several parts, if phrases lay between them."""
        parts = []
        for index in range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, end)):
            (first, stop), shift = self.kept[index], self.kept[index][0] - self.starts[index]
            first, stop = max(first, start + shift), min(stop, end + shift)
            if words := self.whole[first:stop].strip():
                first = self.whole.index(words[0], first)
                parts.append((first, first + len(words)))
        return parts

    def in_text(self, place: int) -> int:
        """A place in `whole` as one in `text`. One inside a phrase is where the phrase was."""
        index = max(bisect_right(self.kept, place, key=lambda stretch: stretch[0]) - 1, 0)
        start, end = self.kept[index]
        return self.starts[index] + min(max(place, start), end) - start

    def restored(self, value: dict[str, Any]) -> dict[str, Any]:
        """A result for `text`, or any entry of one, with its offsets into `whole`."""
        moved = value | {
            name: [part for span in inner for part in self._parts(span)]
            if name in _SPANS
            else list(map(self.restored, inner))
            for name, inner in value.items()
            if isinstance(inner, list)
        }
        parts = self.in_whole(value["start"], value["end"]) if "start" in value else []
        return self._placed(moved, parts[0][0], parts[-1][1]) if parts else moved

    def _placed(self, entry: dict[str, Any], start: int, end: int) -> dict[str, Any]:
        return entry | {"start": start, "end": end} | ({"text": self.whole[start:end]} if "text" in entry else {})

    def _parts(self, span: dict[str, Any]) -> list[dict[str, Any]]:
        """A span that reaches across a phrase becomes one on each side. They divide its share by their lengths."""
        moved, places = self.restored(span), self.in_whole(span["start"], span["end"])
        if len(places) < 2:
            return [moved]
        parts, length = [], sum(end - start for start, end in places)
        for start, end in places:
            part = self._placed(moved, start, end)
            for name in part.keys() & _SPANS:
                part[name] = [inner for inner in part[name] if start <= inner["start"] < end]
            if "share" in part:
                part["share"] *= (end - start) / length
            parts.append(part)
        return parts


def without_phrases(item: Item, phrases: tuple[str, ...]) -> tuple[Item, Shortened]:
    """The item as the model reads it, and what became of its first text."""
    short = Shortened.of(item.text, phrases)
    read = item._replace(text=short.text, text_pair=item.text_pair and Shortened.of(item.text_pair, phrases).text)
    if item.tree is not None and read != item:
        raise ValueError(f"{item.text[:40]!r} has a phrase to ignore, and a given tree, which would no longer fit it.")
    return read, short
