"""Read JSON Lines, and JSON in the layouts that hold a table."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..columns import USUAL_NAMES
from ..errors import InputError
from ..limits import too_deep
from ..tables import Table, name_key, record_table
from ..text_files import TextFile

FENCE = re.compile(r"^[ \t]*(```|~~~)", re.MULTILINE)
_SHOWN_CHARACTERS = 30  # of what stands where JSON breaks off


def _has_usual_name(keys: Any) -> bool:
    return not USUAL_NAMES.isdisjoint(map(name_key, keys))


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def records_of(document: dict[str, Any]) -> list[Any]:
    """The rows in an object: pandas' `split`, `columns` or `index` layout, lists as columns, or a wrapped list."""
    values = list(document.values())
    columns, data = document.get("columns"), document.get("data")
    if isinstance(columns, list) and _all_are(list, data) and {len(row) for row in data or ()} == {len(columns)}:
        return [dict(zip(map(str, columns), row, strict=True)) for row in data or ()]
    if _all_are(dict, values) and all(value.keys() == values[0].keys() for value in values):
        by_row = _has_usual_name(values[0]) or all(str(key).isdigit() for key in document)
        if by_row and not _has_usual_name(document):
            return values
        return [{name: column[index] for name, column in document.items()} for index in values[0]]
    lists = [value for value in values if _all_are(dict, value)]
    if _all_are(list, values) and len(set(map(len, values))) == 1 and (not lists or _has_usual_name(document)):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    texts = [key for key, value in document.items() if isinstance(value, str)]
    one_row = _has_usual_name(texts) or (isinstance(data, dict) and "annotations" in document)
    return lists[0] if len(lists) == 1 and not one_row else [document]


def fenced(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: the data is inside a Markdown code fence, as chat assistants write it. "
        "Remove the fence's two lines and any text outside them."
    )


def read_json(file: TextFile) -> Table:
    name = str(file.path)

    def parse(text: str, first_line: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if fence := FENCE.search(text):
                raise fenced(name, first_line + text.count("\n", 0, fence.start())) from error
            found = text[error.pos :].partition("\n")[0][:_SHOWN_CHARACTERS]
            cause = f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end of the line'}"
            raise InputError(f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({cause}).") from error
        except RecursionError:
            raise too_deep(f"{name}, line {first_line}") from None
        except ValueError:
            raise InputError(f"{name}, line {first_line}: a number has thousands of digits.") from None

    def lines() -> Iterator[tuple[int, Any]]:
        return ((number, parse(line.rstrip(), number)) for number, line in enumerate(file, 1) if line.strip())

    head = list(islice((line.strip() for line in file if line.strip()), 2))
    if len(head) != 1 and all(line[0] + line[-1] in ("{}", '""') for line in head[:1]):
        return record_table(name, lines)
    document = parse("".join(file), 1)
    records = records_of(document) if isinstance(document, dict) else document
    return record_table(name, lambda: enumerate(records if isinstance(records, list) else [records], 1))
