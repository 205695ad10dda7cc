"""Turn the exports of annotation tools into plain tables, in which only what people confirmed is gold."""

from ..errors import InputError
from ..offsets import UNITS
from ..options import ReadOptions
from ..tables import Table
from . import argilla, doccano, label_studio, prodigy, whole_text


def _flattened(table: Table, options: ReadOptions) -> Table:
    if label_studio.is_export(table):
        return label_studio.read(table)
    if label_studio.is_flat_export(table):
        return label_studio.read_flat(table)
    if argilla.is_export(table):
        return argilla.read(table)
    if prodigy.is_export(table) and options.label_column_name != "answer":
        return prodigy.read(table)
    return doccano.read(table) if doccano.is_export(table) else table


def plain_table(table: Table, options: ReadOptions) -> Table:
    """The table itself, unless it is a tool's export. Most exports are read whole."""
    if options.span_offsets not in (None, *UNITS):
        raise InputError(f"--span_offsets must be one of {', '.join(UNITS)}, not {options.span_offsets!r}.")
    table = _flattened(table, options)
    table = whole_text.read(table) if whole_text.WHOLE_TEXT in table.columns else table
    table.span_offsets = options.span_offsets or table.span_offsets
    return table
