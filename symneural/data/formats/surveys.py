"""Skip the further header rows of Qualtrics and SurveyMonkey, and keep what they say about the columns."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from ..tables import Table, listed, name_key, told_apart

_IMPORT_ID = re.compile(r"""\{["']ImportId["']: ?["']([^"']*)""")
_OPEN_ENDED, _OTHER = "openendedresponse", "other(pleasespecify)"
_UNTITLED = re.compile(r"\d+|Unnamed: \d+")  # by us, and by pandas
_MONKEY_COLUMNS = (
    "respondentid", "collectorid", "startdate", "enddate", "ipaddress", "emailaddress", "firstname", "lastname",
    "customdata1",
)  # fmt: skip


def _letters(cell: Any) -> str:
    return re.sub("[ -]", "", name_key(cell or ""))


def _is_of_qualtrics(titles: Sequence[Any], below: Sequence[Any]) -> bool:
    """Its second row spells out the names of the first, which in the legacy format are V1, V2, ..."""
    twice = {("responseid", "responseid"), ("startdate", "startdate"), ("v1", "responseid")}
    return not twice.isdisjoint(zip(map(_letters, titles), map(_letters, below), strict=False))


def _is_of_survey_monkey(titles: Sequence[Any], below: Sequence[Any]) -> bool:
    no_ids = list(map(_letters, [*titles[:2], *below[:2]])) == [*_MONKEY_COLUMNS[:2], "", ""]
    return no_ids or any(_letters(cell) == _OPEN_ENDED for cell in below)


def is_second_header(titles: Sequence[Any], below: Sequence[Any]) -> bool:
    return _is_of_qualtrics(titles, below) or _is_of_survey_monkey(titles, below)


def _import_ids(row: dict[str, Any]) -> dict[str, str]:
    return {name: found[1] for name, cell in row.items() if isinstance(cell, str) and (found := _IMPORT_ID.match(cell))}


def _name_choices(table: Table, choices: dict[str, Any], rows: list[dict[str, Any]]) -> dict[str, str]:
    """New names for the columns of questions that have several, of which SurveyMonkey titles only the first.

    A checkbox's column holds its choice or nothing. The question's name then stands for all such columns.
    """
    questions: list[list[str]] = []
    for column in table.columns:
        if not (questions and _UNTITLED.fullmatch(column) and choices.get(column)):
            questions.append([])
        questions[-1].append(column)
    names: dict[str, str] = {}
    for columns in (columns for columns in questions if len(columns) > 1):
        names |= zip(columns, told_apart(f"{columns[0]} - {choices[column]}" for column in columns)[0], strict=True)
        answers = {column: {_letters(row.get(column)) for row in rows} - {""} for column in columns}
        if ticked := [column for column in columns if _letters(choices[column]) in answers[column]]:
            boxes = (c for c in columns if c in ticked or not (answers[c] or _letters(choices[c]) == _OTHER))
            table.groups[columns[0]] = [names[column] for column in boxes]
            if others := [names[column] for column in columns if answers[column] and column not in ticked]:
                table.notes.append(f"These columns of {columns[0]!r} are no checkboxes: {listed(others)}.")
    return names


def without_survey_headers(table: Table) -> Table:
    """The table, less any header rows below its first."""
    head = table.first_rows()
    rows = [values for _, values in head]
    second = [rows[0].get(column) for column in table.columns] if rows else []
    count = next((count for count, row in enumerate(rows[:2], 1) if _import_ids(row)), 0)
    tool = "Qualtrics"
    if count:
        ids = _import_ids(rows[count - 1])
        table.bookkeeping = tuple(column for column in ids if not ids[column].startswith("QID"))
        table.free_text = [column for column in ids if re.fullmatch(r"QID\d+[_-]TEXT", ids[column])]
    elif _is_of_qualtrics(table.columns, second):
        count = 1
    elif _is_of_survey_monkey(table.columns, second):
        tool, count = "SurveyMonkey", 1
        table.bookkeeping = tuple(column for column in table.columns if _letters(column) in _MONKEY_COLUMNS)
        names = _name_choices(table, rows[0], rows[1:])
        table.free_text = [names.get(name, name) for name, cell in rows[0].items() if _letters(cell) == _OPEN_ENDED]
        table.columns = [names.get(column, column) for column in table.columns]
        table.rows = ((n, {names.get(column, column): cell for column, cell in row.items()}) for n, row in table.rows)
    if count:
        table.rows, table.doubtful_header = islice(table.rows, count, None), False
        table.notes.append(f"{count} more header row(s) of {tool} were skipped, first row {head[0][0]}.")
    return table
