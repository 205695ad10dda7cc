"""Read a pandas DataFrame or a list of dicts, whose cells may be NumPy's or pandas' own."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from ..limits import MAX_NESTING, too_deep
from ..tables import Table, record_table, told_apart
from .surveys import without_survey_headers


def _plain(value: Any, place: str, depth: int = 1) -> Any:
    """The value as JSON would give it, with `None` for each way of writing a missing one."""
    value = value.tolist() if hasattr(value, "tolist") else value  # arrays, tensors and NumPy's scalars
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        if depth > MAX_NESTING:
            raise too_deep(place)
        if isinstance(value, Mapping):
            return {key: _plain(item, place, depth + 1) for key, item in value.items()}
        return [_plain(item, place, depth + 1) for item in value]
    pandas = sys.modules.get("pandas")  # if it is not imported, no value is its own
    return None if (pandas and value is pandas.NA) or value != value else value


def read_records(name: str, records: Iterable[Any]) -> Table:
    rows = [(number, _plain(record, f"{name}, row {number}")) for number, record in enumerate(records, 1)]
    return record_table(name, lambda: rows)


def read_frame(name: str, frame: Any) -> Table:
    """Rows are numbered by position, from 1. The index is no column."""
    columns, groups = told_apart(map(str, frame.columns))
    table = read_records(name, frame.set_axis(columns, axis="columns").to_dict("records"))
    table.groups = groups
    return without_survey_headers(table)


def category_names(frame: Any) -> dict[str, list[Any]]:
    """The categorical columns, with the categories that occur, in their order."""
    columns = {str(name): column for name, column in frame.items() if column.dtype == "category"}
    return {name: column.cat.remove_unused_categories().cat.categories.tolist() for name, column in columns.items()}
