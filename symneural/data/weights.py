"""Rows that count for more or less than the others."""

import math
import re
from dataclasses import dataclass

from .errors import InputError
from .example import Example
from .tables import Row, Table

_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(\d{1,2}|\d{4,})")  # "1,200" may be a thousand and more


@dataclass(frozen=True)
class WeightedExample(Example):
    """A row whose loss is multiplied by `weight`. The weights of a corpus are above 0, and their mean is 1."""

    weight: float = 1.0


def weight_of(example: Example) -> float:
    return example.weight if isinstance(example, WeightedExample) else 1.0


def _weight(table: Table, row: Row, column: str, decimal_commas: bool) -> float:
    cell = row[1].get(column)
    text = "" if cell is None else str(cell).strip()
    if decimal_commas and "." in text:
        raise InputError(f"{table.place(row)}: {column!r} has decimal commas, so {text!r:.40} is unclear.")
    try:
        weight = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(
            f"{table.place(row)}: the weight in {column!r} must be a plain number of at least 0, such as 1200 or 0.5, "
            f"not {text!r:.40}."
        )
    return weight


def weighted(table: Table, rows: list[Row], examples: dict[int, Example], column: str) -> dict[int, Example]:
    """The examples, by row number, with the column's weights. Those of weight 0 are left out."""
    commas = any(_DECIMAL_COMMA.fullmatch(str(row[1].get(column)).strip()) for row in rows)
    weights = {row[0]: _weight(table, row, column, commas) for row in rows if row[0] in examples}
    if not (kept := {number: weight for number, weight in weights.items() if weight}):
        raise InputError(f"{table.name}: every weight in {column!r} is 0.")
    if len(kept) < len(weights):
        table.notes.append(f"{len(weights) - len(kept)} row(s) of weight 0 were left out.")
    mean = sum(weight / len(kept) for weight in kept.values())
    return {number: WeightedExample(**vars(examples[number]), weight=weight / mean) for number, weight in kept.items()}
