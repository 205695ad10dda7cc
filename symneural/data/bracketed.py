"""Texts with their phrases, from which the cutter learns: the bundled ones, or a user's."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .text_files import TextFile
from .treebanks import read_trees

_BUNDLED = Path(__file__).with_name("phrases")
_TREEBANK_STARTS = ("(", '{"', "*x*")
_CONLLU_COLUMNS = 10


class BracketedText(NamedTuple):
    """A text, its brackets as half-open characters, and where each phrase after the first starts, if that is known."""

    text: str
    phrases: list[tuple[int, int]]
    cuts: list[int] | None = None


def _from_brackets(line: str, place: str, has_cuts: bool) -> BracketedText:
    text, opened, phrases, cuts = "", list[int](), [], []
    for part in re.split(r"([\[\]]|\|(?:(?<= \|) )?)", line.strip()):
        if part == "[":
            opened.append(len(text))
        elif part.startswith("|"):
            cuts.append(len(text))
        elif part != "]":
            text += part
        elif opened:
            phrases.append((opened.pop(), len(text)))
        else:
            raise InputError(f"{place}: a square bracket is closed that was not opened.")
    if opened:
        raise InputError(f"{place}: a square bracket is left open.")
    return BracketedText(text, phrases, cuts if has_cuts else None)


def _from_words(words: list[str], spans: set[tuple[int, int]]) -> BracketedText:
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    return BracketedText(" ".join(words), [(starts[first], starts[stop] - 1) for first, stop in sorted(spans)])


def _from_dependencies(lines: list[str]) -> Iterator[BracketedText]:
    """The sentences of a CoNLL-U file. A phrase is a word with all that depends on it, marks aside."""
    for block in re.split(r"\n\s*\n", "\n".join(lines)):
        rows = [row for row in (line.split("\t") for line in block.splitlines()) if row[0].isdecimal()]
        heads = {row[0]: row[6] for row in rows if len(row) == _CONLLU_COLUMNS}
        below: dict[str, list[int]] = {}
        for place, row in enumerate(rows):
            word, seen = row[0], set()
            while word in heads and word not in seen and row[3] != "PUNCT":
                below.setdefault(word, []).append(place)
                seen.add(word)
                word = heads[word]
        spans = {(places[0], places[-1] + 1) for places in below.values() if len(places) > 1}
        if spans:
            yield _from_words([row[1] for row in rows], spans)


def read_bracketed(path: str | Path) -> list[BracketedText]:
    """A text on each line with bars at its cuts, brackets or both; a CoNLL-U file; or what `read_trees` reads."""
    path = Path(path)
    lines = [] if path.is_dir() else [line.rstrip("\r\n") for line in TextFile(path, advice="Save it as UTF-8.")]
    first = next((line.strip() for line in lines if line.strip()), "")
    if path.suffix.lower() == ".conllu":
        texts = list(_from_dependencies(lines))
    elif path.is_dir() or (
        first.startswith(_TREEBANK_STARTS) and (first.startswith("{") or not {"[", "|"} & set(first))
    ):
        texts = [_from_words(tree.words, tree.spans) for tree in read_trees(path)]
    else:
        cut, numbered = any("|" in line for line in lines), enumerate(lines, 1)
        texts = [_from_brackets(line, f"{path}, line {number}", cut) for number, line in numbered if line.strip()]
    if not any(text.phrases or text.cuts for text in texts):
        raise InputError(f"{path}: it has no phrases. Put a bar between them, as in: good food, | but slow service")
    return texts


def bundled_texts() -> list[BracketedText]:
    return [text for path in sorted(_BUNDLED.glob("*.txt")) for text in read_bracketed(path)]
