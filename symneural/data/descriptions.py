"""Read what each label is about: its name, a sentence, or a few phrases."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex

from .columns import LABEL_NAMES, TEXT_NAMES, choose
from .errors import InputError
from .formats import open_table
from .formats.in_memory import read_frame, read_records
from .labelling.labels import common_spellings, label_name
from .labelling.levels import with_levels
from .options import ReadOptions
from .tables import Table, listed

Descriptions = dict[str, list[str]]  # by label

_FLAG = "--label_descriptions"
_DESCRIPTION_NAMES = (("description", "descriptions"), ("definition", "example", "examples"), *TEXT_NAMES)
_BETWEEN_WORDS = regex.compile(r"[_>\s]+|(?<=\p{Ll})(?=\p{Lu}\p{Ll})")


def _table(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, str | os.PathLike):
        named = replace(options, text_column_names="description", label_column_name=options.label_levels)
        return open_table(Path(source), named)
    if isinstance(source, Mapping):
        return read_records(_FLAG, ({"label": label, "description": text} for label, text in source.items()))
    if hasattr(source, "set_axis") and hasattr(source, "columns"):
        return read_frame(_FLAG, source)
    rows = source.to_dicts() if hasattr(source, "to_dicts") else source
    return read_records(_FLAG, (row if isinstance(row, Mapping) else {"label": row} for row in rows))


def _columns(table: Table, options: ReadOptions) -> tuple[str, list[str]]:
    """That of the labels, and those of the descriptions, which only a table of labels alone may lack."""
    labels = choose(table, options.label_column_name, (*LABEL_NAMES, ("name",)), "a column called label")
    texts = choose(table, None, _DESCRIPTION_NAMES, "a column called description")
    if len(labels) != 1 or (not texts and set(table.columns) - {*labels, *table.bookkeeping}):
        raise InputError(
            f"{table.name}: {_FLAG} needs a header with the column label and, unless the names say enough, "
            f"description. It has: {listed(table.columns)}."
        )
    return labels[0], texts


def name_in_words(label: str) -> str:
    """
    >>> name_in_words("Cards > lostOrStolen_card")
    'Cards lost Or Stolen card'
    """
    return _BETWEEN_WORDS.sub(" ", label).strip()


def read_descriptions(source: Any, known: Sequence[str] = (), label_levels: str | None = None) -> Descriptions:
    """From a file or a table, a dict by label, or a list of names. A label with no description has its name for one.

    >>> read_descriptions({"lost_card": None, "fees": ["a charge", "why did I pay more?"]})
    {'lost_card': ['lost card'], 'fees': ['a charge', 'why did I pay more?']}
    """
    options = ReadOptions(label_levels=label_levels)
    table, options = with_levels(_table(source, options), options, known, required=False)
    label_column, text_columns = _columns(table, replace(options, label_levels=None))
    found = []
    for row in table.rows:
        cells = [row[1].get(column) for column in text_columns]
        parts = [part for cell in cells for part in (cell if isinstance(cell, list) else [cell])]
        texts = [text for part in parts if (text := label_name(part))]
        if label := label_name(row[1].get(label_column)):
            found.append((label, texts))
        elif texts:
            raise InputError(f"{table.place(row)}: the description {texts[0]!r:.40} has no label. Give it in each row.")
    spelling = common_spellings((label for label, _ in found), known, [])
    descriptions: Descriptions = {spelling[label]: [] for label, _ in found}
    for label, texts in found:
        descriptions[spelling[label]] += texts
    if not descriptions:
        raise InputError(f"{table.name}: it has no labels.")
    if mute := [label for label, texts in descriptions.items() if not (texts or regex.search(r"\p{L}|\p{So}", label))]:
        raise InputError(f"{table.name}: the label {mute[0]!r} is no word, so it needs a description.")
    return {label: list(dict.fromkeys(texts)) or [name_in_words(label)] for label, texts in descriptions.items()}
