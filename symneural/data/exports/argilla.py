"""Read the records of Argilla 2, nested as `to_json` writes them or flattened as on the Hub."""

from itertools import repeat
from typing import Any

from ..errors import InputError
from ..tables import Row, Table
from .votes import UNANSWERED, Task, voted_table

_FLAT = ".responses"
_NOT_GIVEN = ("draft", "discarded")
_PENDING = "that are still pending, so that their responses may be drafts (to_list(flatten=True) tells them apart),"


def is_export(table: Table) -> bool:
    nested = {"fields", "responses"} <= set(table.columns)
    nested = nested and all(isinstance(row.get("fields"), dict) for row in table.head())
    return nested or any(f"{column}.users" in table.columns for column in table.columns if column.endswith(_FLAT))


def _responses(record: dict[str, Any]) -> dict[str, list[tuple[Any, str | None]]]:
    """By question, each response's value and status. Suggestions are a model's, and never gold."""
    if "fields" in record:
        nested = record.get("responses") or {}
        return {name: [(item["value"], item.get("status")) for item in items or ()] for name, items in nested.items()}
    flat = {name: values or () for name, values in record.items() if name.endswith(_FLAT)}
    if any(isinstance(values, str) for values in flat.values()):
        raise TypeError
    return {
        name.removesuffix(_FLAT): list(zip(values, record.get(f"{name}.status") or repeat(None), strict=False))
        for name, values in flat.items()
    }


def _task(row: Row, place: str) -> Task:
    number, record = row
    try:
        responses = _responses(record)
        fields = record.get("fields") or {name: value for name, value in record.items() if _FLAT not in name}
        fields = {"id": record.get("id")} | fields
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{place}: this is not a record as Argilla 2 exports it to JSON or Parquet.") from None
    votes = {name: [value for value, status in items if status not in _NOT_GIVEN] for name, items in responses.items()}
    # The nested form keeps no status on a response. A record is completed once enough of them are submitted.
    if record.get("status") == "pending" and any(status is None for items in responses.values() for _, status in items):
        return Task(number, fields, votes, _PENDING)
    return Task(number, fields, votes, None if any(votes.values()) else UNANSWERED)


def read(table: Table) -> Table:
    return voted_table(table, (_task(row, table.place(row)) for row in table.rows))
