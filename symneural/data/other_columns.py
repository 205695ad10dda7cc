"""Texts with the other columns of their rows, by which they are counted."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .columns import TextReader
from .errors import InputError
from .example import Example
from .formats.in_memory import read_frame, read_records
from .options import ReadOptions
from .reading import read_texts
from .tables import listed, name_key


def find_column(name: str, rows: Iterable[Example], flag: str) -> str:
    """The column as the data spells it."""
    columns = {name_key(column): column for column in dict.fromkeys(column for row in rows for column in row.columns)}
    if name_key(name) not in columns:
        others = f"Beside the text there are: {listed(columns.values())}." if columns else "There are only texts."
        raise InputError(f"There is no column {name!r} ({flag}). {others}")
    return columns[name_key(name)]


def texts_with_columns(data: Any, options: ReadOptions) -> Iterable[Example]:
    """As `read_texts`, for data in memory too."""
    if isinstance(data, str | os.PathLike):
        return read_texts(os.fspath(data), options)
    if hasattr(data, "to_dicts"):  # iterating over a polars DataFrame would give its columns
        data = data.to_dicts()
    if isinstance(data, dict | bytes) or not isinstance(data, Iterable):
        raise InputError(f"data: expected a path, a DataFrame, a Dataset or a list, not {type(data).__name__}.")
    table = read_frame("data", data) if hasattr(data, "iterrows") else read_records("data", data)
    reader = TextReader(table, options)
    return (
        replace(
            reader.read(row),
            columns={name: cell for name, cell in row[1].items() if name not in reader.columns},
            index=row[0] - 1,
        )
        for row in table.rows
    )
