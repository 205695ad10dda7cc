"""Rows with the same text, but for case, spacing and the marks that end a sentence or a clause."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import regex

from .example import Example

_BREAKS = regex.compile(r"[\s\p{Terminal_Punctuation}]+")


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _BREAKS.sub(" ", folded).strip() or folded.strip()  # "???" is not "!!!"


def text_key(example: Example) -> str:
    """What duplicates have in common. For a pair, both texts count."""
    return f"{_plain(example.text)}\n{_plain(example.text_pair or '')}"


def rows_by_text(examples: Sequence[Example]) -> dict[str, list[int]]:
    """The positions of the rows with each `text_key`."""
    rows = defaultdict(list)
    for row, example in enumerate(examples):
        rows[text_key(example)].append(row)
    return dict(rows)


def overlap(train: Sequence[Example], held_out: Sequence[Example]) -> dict[int, list[int]]:
    """For each held-out row whose text is also in `train`, by position, the positions of those training rows."""
    known = rows_by_text(train)
    return {row: known[key] for row, key in enumerate(map(text_key, held_out)) if key in known}


def overlap_warning(train: Sequence[Example], held_out: Sequence[Example], name: str) -> str | None:
    """What to tell of held-out rows that were trained on, if there are any. `name` is that of their source."""
    if not (shared := overlap(train, held_out)):
        return None
    return (
        f"{len(shared)} of the {len(held_out)} rows of {name} have a text that is also in the training data, which "
        "can make their scores too high. `symneural audit` with --test_file lists them."
    )
