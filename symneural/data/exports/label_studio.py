"""Read Label Studio's exports: the full JSON, and the flat CSV and JSON-MIN."""

import re
from itertools import product
from typing import Any

from ..columns import LABEL_NAMES
from ..errors import InputError
from ..labelling.labels import label_name
from ..printed import parse_printed
from ..tables import Row, Table, name_key
from .votes import UNANSWERED, Task, voted_table

_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history")
# With `valueType="url"` a task holds the address of its text: an upload, a file in a storage, or one on the web.
# Any other link may be what people classified.
_FILE_ADDRESS = re.compile(
    r"(/data/upload/|/data/local-files/|/storage-data/|(s3|gs|azure-blob)://)(\S+|.+\.txt)|https?://\S+\.txt(\?\S*)?"
)


def is_export(table: Table) -> bool:
    tasks = "data" in table.columns and not {"annotations", "predictions"}.isdisjoint(table.columns)
    return tasks and all(isinstance(row.get("data"), dict) for row in table.head())


def _bookkeeping(table: Table) -> dict[str, str]:
    """The columns that a flat export adds to a task's data and answers, by Label Studio's names for them."""
    names = {name_key(column).replace(" ", "_"): column for column in table.columns}
    return {name: column for name, column in names.items() if name in _BOOKKEEPING}


def is_flat_export(table: Table) -> bool:
    return {"annotator", "annotation_id", "lead_time"} <= _bookkeeping(table).keys()


def _classes(value: dict[str, Any]) -> list[Any]:
    """What a Choices, Taxonomy or Rating control gave. A path in a hierarchy is one label."""
    if "rating" in value:
        return [value["rating"]]
    chosen = value.get("taxonomy") or value.get("choices") or ()
    return ["/".join(map(label_name, choice)) if isinstance(choice, list) else choice for choice in chosen]


def _flat_classes(cell: Any, place: str) -> list[Any] | None:
    """The labels in a cell that holds a control's values as the full export has them. CSV holds them as JSON."""
    if isinstance(cell, str) and cell.startswith(("{", "[{")):
        cell = parse_printed(cell, place)
    values = cell if isinstance(cell, list) else [cell]
    if values and all(isinstance(value, dict) and _is_of_classes(value) for value in values):
        return [label for value in values for label in _classes(value)]
    return None


def _is_of_classes(value: dict[str, Any]) -> bool:
    return len(value) == 1 and ("rating" in value or isinstance(value.get("taxonomy", value.get("choices")), list))


def read_flat(table: Table) -> Table:
    """A task that nobody answered has a row too, which looks like that of a text with no label."""
    rows, own = list(table.rows), _bookkeeping(table)
    columns = [column for column in table.columns if column not in own.values()]
    controls = set()
    for row, column in product(rows, columns):
        if (labels := _flat_classes(row[1].get(column), table.place(row))) is not None:
            row[1][column] = labels
            controls.add(column)
    table.rows, table.bookkeeping, table.file_address = iter(rows), tuple(own.values()), _FILE_ADDRESS
    # A single choice is a plain string, which only its column's name tells from a task's data.
    if not any(name_key(column) in names for column in columns for names in LABEL_NAMES):
        table.answers = sorted(controls)
    table.no_gold = {number: UNANSWERED for number, row in rows if not label_name(row.get(own["annotation_id"]))}
    return table


def _answers(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """By the name of each control, its choices or spans."""
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        value = result.get("value") or {}  # a relation has none
        if "start" in value and not value.get("labels"):  # choices for a region are not the text's
            continue
        if found := [value] if "start" in value else _classes(value):
            answers.setdefault(result["from_name"], []).extend(found)
    return answers


def _task(row: Row, place: str) -> Task:
    """Predictions, drafts and skipped annotations are never gold. One that is marked as ground truth beats the rest."""
    number, record = row
    try:
        done = [annotation for annotation in record.get("annotations") or () if not annotation.get("was_cancelled")]
        people = list(map(_answers, [annotation for annotation in done if annotation.get("ground_truth")] or done))
        votes = {control: [person.get(control) for person in people] for answers in people for control in answers}
        return Task(number, {"id": record.get("id")} | record["data"], votes, None if people else UNANSWERED)
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{place}: this is not a task as Label Studio exports it.") from None


def read(table: Table) -> Table:
    table = voted_table(table, (_task(row, table.place(row)) for row in table.rows))
    table.file_address = _FILE_ADDRESS
    return table
