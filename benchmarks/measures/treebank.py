"""How many of a dependency treebank's phrases are nodes of a model's trees."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_ASIDE = ("punct", "cc")  # marks and conjunctions


class Sentence(NamedTuple):
    """All places are characters of `text`."""

    text: str
    words: list[tuple[int, int]]  # those that are not set aside
    phrases: set[tuple[int, int]]


def _sentence(text: str, rows: list[list[str]]) -> Sentence:
    places, done = {}, 0
    for row in rows:
        start = text.find(row[1], done)
        start, done = (start, start + len(row[1])) if start >= 0 else (done, done)
        if row[7] not in _ASIDE and row[3] != "PUNCT":
            places[row[0]] = (start, done)
    heads = {row[0]: row[6] for row in rows}
    below: dict[str, list[tuple[int, int]]] = {}
    for word, place in places.items():
        while word != "0":
            below.setdefault(word, []).append(place)
            word = heads[word]
    phrases = {(words[0][0], words[-1][1]) for words in below.values()}
    short = {(start, end) for start, end in phrases if 2 <= len(text[start:end].split()) <= 6}
    return Sentence(text, list(places.values()), short)


def read_sentences(path: Path) -> Iterator[Sentence]:
    """The sentences of a CoNLL-U file that have 5 to 40 words, each with its subtrees of two to six written words."""
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        lines = block.splitlines()
        text = next(line.removeprefix("# text = ") for line in lines if line.startswith("# text = "))
        rows = [row for row in (line.split("\t") for line in lines) if row[0].isdecimal()]
        if 5 <= len(rows) <= 40:
            yield _sentence(text, rows)


def phrases_found(sentences: Sequence[Sentence], trees: Sequence[Sequence[dict[str, Any]]]) -> float:
    """`trees` has each sentence's nodes, as the pipeline gives them."""
    found = 0
    for sentence, nodes in zip(sentences, trees, strict=True):
        inside = ([word for word in sentence.words if node["start"] <= word[0] < node["end"]] for node in nodes)
        found += len(sentence.phrases & {(words[0][0], words[-1][1]) for words in inside if words})
    return found / sum(len(sentence.phrases) for sentence in sentences)
