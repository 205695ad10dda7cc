"""Make label sets of a column's cells: single labels, lists, vectors, or joined strings."""

import re
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError
from ..printed import parse_printed
from ..spans import holds_spans, parse_spans
from .joined_labels import label_splitter
from .labels import as_flag, label_name
from .unknown_labels import verdicts_of

Cell = list[str] | str  # labels, or a string that may still hold separators; "" where the cell is empty

_SHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|REF|VALUE|NUM|NULL|SPILL)!)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?|true|false", re.IGNORECASE)
_SCORE = re.compile(r"[-+]?(\d*\.)?\d+(e[-+]\d+)?%?", re.IGNORECASE)
_MANY_CLASSES = 20
_FRACTION = re.compile(r"0\.\d+|\d(\.\d+)?e-\d+")
_ALWAYS_MISSING = {"NaN", "<NA>"}
_MISSING_NUMBERS = {"nan", "na", "n/a", "null"}  # among names, these may be Min Nan or Namibia


def are_numbers(names: Iterable[str]) -> bool:
    """Whether these are classes such as 0, 1, 2 or true and false."""
    names = set(names)
    return len(names) > 1 and all(map(_NUMBER.fullmatch, names))


def _cell(value: Any, place: str) -> Cell:
    value = parse_printed(value, place)
    if holds_spans(value):
        value = [label for _, _, label in parse_spans(value, "", place)]
    elif isinstance(value, dict) and value.keys() == {"choices"} and isinstance(value["choices"], list):
        value = value["choices"]  # Label Studio's
    elif isinstance(value, dict) and (verdicts := verdicts_of(value, place)) is not None:
        value = [name for name, present in verdicts.items() if present]
    if any(isinstance(item, list | tuple | dict) for item in (value if isinstance(value, list) else [value])):
        raise InputError(
            f"{place}: {reprlib.repr(value)} is neither a label, a list of labels, nor labels that each have 0 or 1."
        )
    if isinstance(value, list):
        return [label_name(item) for item in value]
    if _SHEET_ERROR.fullmatch(name := label_name(value)):
        raise InputError(f"{place}: {name!r} looks like a missing value, not a label. Mend or remove the row.")
    return name


def _without_missing(cells: list[Cell], known: Sequence[str], notes: list[str]) -> list[Cell]:
    """The cells, with "" for the words that programs write where a value is missing."""
    names = {cell for cell in cells if isinstance(cell, str) and cell}
    suspects = {name for name in names if name.lower() in _MISSING_NUMBERS or name in _ALWAYS_MISSING} - set(known)
    missing = suspects if are_numbers((names | set(known)) - suspects) else suspects & _ALWAYS_MISSING
    if kept := sorted(suspects - missing):
        notes.append(f"{kept[0]!r} was read as a label. If it stands for a missing one, empty those cells.")
    return ["" if isinstance(cell, str) and cell in missing else cell for cell in cells]


def _are_vectors(cells: list[Cell], places: Sequence[str]) -> bool:
    """Whether the cells are multi-hot vectors, and not lists of ids, which have no repeats and seldom one length."""
    rows = {tuple(cell) for cell in cells if isinstance(cell, list)}
    widths = set(map(len, rows))
    if len(widths) != 1 or min(widths) < 2 or any(cell and isinstance(cell, str) for cell in cells):
        return False
    items = {item.lower() for row in rows for item in row}
    if any(map(_FRACTION.fullmatch, items)) and all(_FRACTION.fullmatch(item) for item in items - {"0", "1"}):
        raise InputError(f"{places[0]}: the lists hold scores, not labels. Round them to 0 and 1.")
    # As ids, [0, 1] and [1, 0] would give every row the same labels.
    repeats = len(rows) > 1 or any(len(set(row)) < len(row) for row in rows)
    return items <= {"true", "false"} or (items <= {"0", "1"} and repeats)


def _refuse_scores(cells: list[Cell], places: Sequence[str], known: Sequence[str]) -> None:
    """Fractions are classes only if they are few, recur and are not all shares, as the codes 1.1 and 1.2, or halves."""
    names = [cell for cell in cells if isinstance(cell, str) and cell]
    if not all(map(_SCORE.fullmatch, names)):
        return
    values = {name: float(name.rstrip("%")) / (100 if "%" in name else 1) for name in names}
    fractions = [name for name, value in values.items() if value % 1 and name not in known]
    shares, halves = all(abs(x) <= 1 for x in values.values()), not any(x % 0.5 for x in values.values())
    varied = len(values) > (_MANY_CLASSES if halves or known else min(_MANY_CLASSES, len(names) / 2))
    if fractions and (shares or varied or any(len(name.partition(".")[2]) > 2 for name in fractions)):
        raise InputError(
            f"{places[cells.index(fractions[0])]}: the column holds scores such as {fractions[0]}, not labels. Turn "
            "them into classes, or pass --label_delimiter none if each number is one."
        )


def read_label_cells(
    cells: Sequence[tuple[str, Any]], delimiter: str | None, known: Sequence[str], notes: list[str], plural: bool
) -> list[list[str] | None]:
    """The labels in each (place, value), or `None` for an empty cell. `plural`: the column's name promises several.

    `known` are a model's labels: such a name is never split.
    """
    places = [place for place, _ in cells]
    values = [value if isinstance(value, str) and value in known else _cell(value, place) for place, value in cells]
    values = _without_missing(values, known, notes)
    if _are_vectors(values, places):
        notes.append("Lists of 0 and 1 were read as multi-hot vectors; the labels are named by position.")
        return [[str(index) for index, flag in enumerate(row) if as_flag(flag)] if row else None for row in values]

    if delimiter is None:
        _refuse_scores(values, places, known)
    strings = [(place, value) for place, value in zip(places, values, strict=True) if isinstance(value, str) and value]
    split = label_splitter(strings, delimiter, known, notes, plural)
    return [None if x == "" else list(filter(None, x if isinstance(x, list) else split(x))) for x in values]
