"""Phrases that give a label away and look pasted in, such as a signature, a template or a tag.

A label's own keywords give it away too. So a phrase must also stand at one end of its texts, or be long, or be a tag.
And unless punctuation sets it apart at that end, none of its words may point to the label in other texts. A phrase
that is longer than any usual wording is spared that test, as some of so many words always do.
"""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import regex
from scipy.special import bdtrc

from modeling_symneural.text.written_words import WrittenWords

from ..data import Example
from ..data.duplicates import rows_by_text

_LEAST_TEXTS = 5
# How much of the gap between a label's share of all texts and 1 is closed among the texts with a phrase.
_GIVES_AWAY, _POINTS_TO = 0.75, 0.2
_FALSE_ALARM = 0.05  # about the chance that random labels give any shortcut
_NEARLY_ALL = 0.9
_TEMPLATE_WORDS, _BEYOND_A_WORDING = 4, 12
_EDGE = ""  # stands before and after each text
_STOPS = set(",.!?、，。！？")  # they count as the gaps between words
_TAG = regex.compile(r"^[@#]\w|\w[@_/]\w|://|\p{L}\d|^[\[<{]$")


class Phrase(NamedTuple):
    """`length` words, at each of the places `starts`."""

    starts: list[int]
    length: int


class Words:
    """The words of all texts in one list, each with its row and its characters."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.words, self.texts = [_EDGE], [""]
        self.rows, self.starts, self.ends = array("q", [0]), array("q", [0]), array("q", [0])
        for row, example in enumerate(examples):
            for text in filter(None, (example.text, example.text_pair)):
                found = WrittenWords(text)
                spans = [(a, b) for a, b in zip(found.starts, found.ends, strict=True) if text[a:b] not in _STOPS]
                starts, ends = zip(*spans, (0, 0), strict=True)  # the empty one is the edge
                self.words += [sys.intern(text[start:end].casefold()) for start, end in zip(starts, ends, strict=True)]
                self.texts += [text] * len(starts)
                self.rows.extend([row] * len(starts))
                self.starts.extend(starts)
                self.ends.extend(ends)

    def of(self, phrase: Phrase) -> list[str]:
        return self.words[phrase.starts[0] : phrase.starts[0] + phrase.length]

    def count(self, phrase: Phrase) -> int:
        """Its words, without marks."""
        return sum(word[0].isalnum() for word in self.of(phrase))

    def rows_of(self, phrase: Phrase) -> set[int]:
        return {self.rows[start] for start in phrase.starts}

    def by_word(self, starts: Sequence[int], offset: int) -> dict[str, list[int]]:
        """The places, by the word that stands `offset` after each."""
        groups = defaultdict(list)
        for start in starts:
            groups[self.words[start + offset]].append(start)
        return groups

    def frequent(self, starts: Sequence[int], length: int = 0) -> Iterator[Phrase]:
        """The short phrases that enough texts share, and that begin with the `length` words at `starts`."""
        for word, places in self.by_word(starts, length).items():
            phrase = Phrase(places, length + 1)
            if word != _EDGE and len(self.rows_of(phrase)) >= _LEAST_TEXTS:
                yield phrase
                if phrase.length < _TEMPLATE_WORDS:
                    yield from self.frequent(*phrase)

    def first_of_each_run(self, phrase: Phrase) -> Phrase:
        """The phrase without the places where it only repeats itself, as in a line of dashes."""
        starts = phrase.starts
        apart = (start for before, start in pairwise(starts) if start - before > phrase.length)
        return Phrase([starts[0], *apart], phrase.length)

    def whole(self, phrase: Phrase) -> Phrase:
        """The phrase with all words around it that nearly all its places share."""
        least = _NEARLY_ALL * len(phrase.starts)
        for backwards in (False, True):
            while True:
                groups = self.by_word(phrase.starts, -1 if backwards else phrase.length)
                word = max(groups, key=lambda word: len(groups[word]))
                if word == _EDGE or len(groups[word]) < least:
                    break
                phrase = Phrase([start - backwards for start in groups[word]], phrase.length + 1)
        return phrase

    def parted(self, place: int) -> bool:
        """Whether a mark or a line break parts this word from the one before."""
        gap = self.texts[place][self.ends[place - 1] : self.starts[place]]
        return bool(gap.strip(" ")) or not all(word[:1].isalnum() for word in self.words[place - 1 : place + 1])

    def spelling(self, phrase: Phrase) -> str:
        """As it is most often written."""
        last = phrase.length - 1
        written = Counter(self.texts[at][self.starts[at] : self.ends[at + last]] for at in phrase.starts)
        return written.most_common(1)[0][0]


class Shortcuts:
    """The search in one set of texts, which holds no duplicates."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.labels = [example.labels or () for example in examples]
        self.totals = Counter(label for labels in self.labels for label in labels)
        self.words = Words(examples)
        self.phrases = list(self.words.frequent(range(len(self.words.words))))
        self.single = {self.words.of(phrase)[0]: phrase for phrase in self.phrases if phrase.length == 1}

    def favoured(self, rows: set[int], gain: float, trials: int) -> dict[str, int]:
        """The labels that gain so much in these rows, beyond the luck of so many trials, and their counts."""
        found = {}
        for label, count in Counter(label for row in sorted(rows) for label in self.labels[row]).most_common():
            usual = self.totals[label] / len(self.labels)
            gains = count / len(rows) >= usual + gain * (1 - usual)
            if gains and bdtrc(count - 1, len(rows), usual) * trials < _FALSE_ALARM:
                found[label] = count
        return found

    def given_away(self, phrase: Phrase) -> dict[str, int]:
        return self.favoured(self.words.rows_of(phrase), _GIVES_AWAY, len(self.phrases) * len(self.totals))

    def on_topic(self, phrase: Phrase, label: str) -> bool:
        """Whether one of its words points to the label in the texts that lack the phrase, if it may be a wording."""
        if self.words.count(phrase) >= _BEYOND_A_WORDING:
            return False
        own = self.words.rows_of(phrase)
        words = self.single.keys() & self.words.of(phrase)
        elsewhere = (self.words.rows_of(self.single[word]) - own for word in words)
        return any(label in self.favoured(rows, _POINTS_TO, len(words)) for rows in elsewhere)

    def kind(self, phrase: Phrase, label: str) -> str | None:
        """Why the phrase looks pasted in, if it does."""
        words, (starts, length) = self.words, phrase
        for kind, outside, inside in (("ending", length, 0), ("opening", -1, length)):
            if len(words.by_word(starts, outside)[_EDGE]) >= _NEARLY_ALL * len(starts):
                apart = sum(words.parted(start + inside) for start in starts) > len(starts) / 2
                return kind if apart or not self.on_topic(phrase, label) else None
        long = words.count(phrase) >= _TEMPLATE_WORDS
        if (long or any(map(_TAG.search, words.of(phrase)))) and not self.on_topic(phrase, label):
            return "template" if long else "tag"
        return None

    def found(self) -> Iterator[dict[str, Any]]:
        # The places of the words of the phrases that were reported, and of all that were looked at. Each part of a
        # long phrase is a seed, and would grow into that phrase again.
        reported, examined = set[int](), set[int]()
        for seed in sorted(filter(self.given_away, self.phrases), key=lambda seed: -len(seed.starts) * seed.length):
            known = sum(not reported.isdisjoint(range(start, start + seed.length)) for start in seed.starts)
            seen = sum(examined.issuperset(range(start, start + seed.length)) for start in seed.starts)
            if known > len(seed.starts) / 2 or seen >= _NEARLY_ALL * len(seed.starts):
                continue
            phrase = self.words.whole(self.words.first_of_each_run(seed))
            places = {place for start in phrase.starts for place in range(start, start + phrase.length)}
            examined |= places
            label, hits = next(iter(self.given_away(phrase).items()), ("", 0))
            if hits and (kind := self.kind(phrase, label)):
                reported |= places
                count = len(self.words.rows_of(phrase))
                yield {
                    "phrase": self.words.spelling(phrase),
                    "label": label,
                    "kind": kind,
                    "count": count,
                    "precision": hits / count,
                    "recall": hits / self.totals[label],
                    "example": self.words.texts[phrase.starts[0]],
                }


def find_shortcuts(examples: Sequence[Example]) -> list[dict[str, Any]]:
    """The shortcuts, the most frequent first. Duplicates count once."""
    search = Shortcuts([examples[rows[0]] for rows in rows_by_text(examples).values()])
    return sorted(search.found(), key=lambda shortcut: -shortcut["count"])
