"""Read back a label that no words carry. Our tasks draw it over the whole text, as the tools know only spans."""

from typing import Any

from ..printed import parse_printed
from ..spans import holds_spans
from ..tables import Row, Table

# In a task that has such a label, the start and the end of its mark, as the tool counts them.
WHOLE_TEXT = "whole_text_mark"


def _emptied(span: Any, mark: list[int]) -> Any:
    """An empty span if it is the mark, with whichever label the person left on it."""
    if not isinstance(span, dict):
        return [0, 0, span[2]] if list(span[:2]) == mark else span
    return span | {"start": 0, "end": 0, "text": ""} if [span.get("start"), span.get("end")] == mark else span


def read(table: Table) -> Table:
    def without_mark(row: Row) -> Row:
        number, values = row
        if mark := parse_printed(values.get(WHOLE_TEXT), table.place(row)):
            for column in {"label", "spans", *table.answers} & values.keys():
                if holds_spans(spans := parse_printed(values[column], table.place(row))):
                    values = values | {column: [_emptied(span, mark) for span in spans]}
        return number, values

    table.rows = map(without_mark, table.rows)
    return table
