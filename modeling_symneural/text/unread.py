"""What a model leaves unread of a text, and where that is: phrases, matches of patterns, and HTML."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from .written_words import WrittenWords, starts_cluster

Phrases = str | Iterable[str] | None

_APOSTROPHES = "['’]"
_WORD_CHARACTER = regex.compile(r"\w")
_SECONDS, _CHARACTERS_PER_SECOND = 1.0, 500_000  # the time that a pattern may take on one text
_TRIAL_LENGTH = 50  # enough for a pattern of exponential time to run out of it


def _listed(values: Phrases, option: str, kind: str) -> tuple[str, ...]:
    listed = [values] if isinstance(values, str) else [] if values is None else values
    if not isinstance(listed, list | tuple | set) or not all(isinstance(x, str) and x.strip() for x in listed):
        raise ValueError(f"{option} takes a list of {kind}, none of them blank, not {values!r:.80}.")
    return tuple(dict.fromkeys(listed))


def as_phrases(phrases: Phrases) -> tuple[str, ...]:
    """One phrase or several, without repeats."""
    return _listed(phrases, "ignore", "phrases")


def as_patterns(patterns: Phrases) -> tuple[str, ...]:
    """One regular expression or several, each of which has compiled and passed a trial."""
    return tuple(_compiled(x).pattern for x in _listed(patterns, "ignore_pattern", "regular expressions"))


def _matches(pattern: regex.Pattern[str], text: str) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []

    def note(match: regex.Match[str]) -> str:
        found.append(match.span())
        return ""

    try:  # the limit of `sub` is for all matches together
        pattern.sub(note, text, timeout=_SECONDS + len(text) / _CHARACTERS_PER_SECOND)
    except (TimeoutError, MemoryError):
        raise ValueError(
            f"ignore_pattern {pattern.pattern!r} takes too long on the text {text[:20]!r}... Avoid a repeat inside a "
            "repeat, and start the pattern with ^ or a fixed word."
        ) from None
    return [(start, end) for start, end in found if text[start:end].strip()]


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"ignore_pattern {pattern!r} is not a regular expression: {error}.") from None
    for character in sorted({*"a1 ", *pattern}):
        _matches(compiled, character * _TRIAL_LENGTH + "\0")
    return compiled


def _needs_boundary(character: str) -> bool:
    return bool(_WORD_CHARACTER.match(character)) and not starts_cluster(character)


def _phrase_pattern(phrase: str) -> str:
    before = r"(?<!\w)" if _needs_boundary(phrase[0]) else ""
    after = r"(?!\w)" if _needs_boundary(phrase[-1]) else ""
    return before + r"\s+".join(regex.sub(_APOSTROPHES, _APOSTROPHES, regex.escape(x)) for x in phrase.split()) + after


@lru_cache(maxsize=32)
def _any_of(phrases: tuple[str, ...]) -> regex.Pattern[str]:
    longest_first = sorted((phrase.strip() for phrase in phrases), key=len, reverse=True)
    return regex.compile("|".join(map(_phrase_pattern, longest_first)), regex.IGNORECASE)


@dataclass(frozen=True)
class Unread:
    """The config's settings of these names."""

    ignore: tuple[str, ...] = ()
    ignore_pattern: tuple[str, ...] = ()
    read_html: bool = False

    @classmethod
    def of(cls, config: Any) -> "Unread":
        return cls(read_html=config.read_html).plus(config.ignore, config.ignore_pattern)

    def plus(self, ignore: Phrases = None, ignore_pattern: Phrases = None) -> "Unread":
        phrases, patterns = self.ignore + as_phrases(ignore), self.ignore_pattern + as_patterns(ignore_pattern)
        return Unread(tuple(dict.fromkeys(phrases)), tuple(dict.fromkeys(patterns)), self.read_html)

    def settings(self) -> dict[str, Any]:
        """As a config holds them."""
        lists = {"ignore": list(self.ignore) or None, "ignore_pattern": list(self.ignore_pattern) or None}
        return lists | {"read_html": self.read_html}

    def ignored(self, text: str) -> list[tuple[int, int]]:
        """The stretches that the phrases and patterns match, in order and with no overlap.

        A phrase matches as whole written words, in any case and with any white space between them.

        >>> Unread(("Don",), (r"#\\d+",)).ignored("don, don't close #12")
        [(0, 3), (17, 20)]
        """
        found = [match.span() for match in _any_of(self.ignore).finditer(text)] if self.ignore else []
        if found:
            words = WrittenWords(text)
            found = [span for span in found if words.widen(*span) == span]
        found += [span for pattern in self.ignore_pattern for span in _matches(_compiled(pattern), text)]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return merged
