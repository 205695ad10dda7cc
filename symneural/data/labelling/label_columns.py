"""Columns beside the labels' own that hold more labels, or may."""

import re

from ..columns import LABEL_NAMES
from ..tables import Row, Table, listed, name_key
from .label_cells import are_numbers
from .labels import label_name

_FEW_CLASSES = 20


def _stem(column: str) -> str:
    """Its name without a number, as in label2, "Label 2" or pandas' "Labels.1"."""
    return re.sub(r"[ _.#-]*\d+$", "", name_key(column))


def numbered_like(table: Table, columns: list[str]) -> list[str]:
    """Such as label2 and label3 beside label."""
    return [column for column in table.columns if column not in columns and _stem(column) == name_key(columns[0])]


def with_slots(table: Table, rows: list[Row], columns: list[str]) -> list[str]:
    """The columns, and the numbered ones if they hold a row's further labels.

    A second annotator's would repeat the first label, and the next level of a hierarchy would have other labels.
    """
    slots = numbered_like(table, columns)
    cells = [[name_key(label_name(row.get(column))) for column in (columns[0], *slots)] for _, row in rows]
    shared = ({first for first, *_ in cells} & {cell for _, *rest in cells for cell in rest}) - {""}
    return columns + slots if shared and not any(first and first in rest for first, *rest in cells) else columns


def unused_labels_note(table: Table, rows: list[Row], used: list[str], columns: list[str]) -> list[str]:
    """Of the columns that are not `used` and look like labels, where nobody named the `columns` of those."""
    usual = {name for group in LABEL_NAMES for name in group}
    vague = name_key(columns[0]) in usual.difference(LABEL_NAMES[0])  # "target" may be what a text is about

    def looks_like_labels(column: str) -> bool:
        names = {label_name(row.get(column)) for _, row in rows} - {""}
        classes = 1 < len(names) <= min(_FEW_CLASSES, len(rows) / 2) and not are_numbers(names)
        return bool(names) and (_stem(column) in usual or (vague and classes))

    unused = [column for column in table.columns if column not in (*used, *columns) and looks_like_labels(column)]
    note = f"These columns may hold labels too, and were not read: {listed(unused)}. --label_column_name takes several."
    return [note] if unused else []
