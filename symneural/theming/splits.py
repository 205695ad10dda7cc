"""Part the texts by a column: into periods, or by its values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from ..data.labelling.labels import common_spellings, label_name, sort_labels

PERIODS = ("day", "week", "month", "quarter")
MOST_VALUES = 100  # of a column, so that one of customers or ticket numbers does not drown all else in tests


@dataclass(frozen=True)
class Split:
    """Each text's part."""

    column: str
    names: list[str]
    values: list[str]  # each text's, which need not be among the names
    unfinished: bool = False  # whether the last period may get more texts

    @cached_property
    def part(self) -> np.ndarray:
        """[texts]: a place in `names`, or -1."""
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places.get(value, -1) for value in self.values], dtype=int)

    def counts(self, rows: Any) -> np.ndarray:
        """[parts]: how many of these texts each has."""
        return np.bincount(self.part[rows] + 1, minlength=len(self.names) + 1)[1:]

    @cached_property
    def totals(self) -> np.ndarray:
        return self.counts(slice(None))

    @property
    def missing(self) -> int:
        return int((self.part < 0).sum())


def period_name(day: date, period: str) -> str:
    """Names sort by time. A week starts on Monday.

    >>> [period_name(date(2024, 12, 30), period) for period in PERIODS]
    ['2024-12-30', '2025-W01', '2024-12', '2024-Q4']
    """
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    return {"day": day.isoformat(), "month": day.isoformat()[:7]}.get(
        period
    ) or f"{day.year:04}-Q{(day.month + 2) // 3}"


def by_period(column: str, days: Sequence[date | None], period: str) -> Split:
    """The periods that have texts. The last is finished if its last day has one, and is more than that day."""
    values = [period_name(day, period) if day else "" for day in days]
    latest = max(filter(None, days))
    goes_on = latest == date.max or period_name(latest + timedelta(1), period) == period_name(latest, period)
    return Split(column, sorted(set(values) - {""}), values, unfinished=goes_on or period == "day")


def by_value(column: str, cells: Sequence[Any]) -> Split:
    """The most frequent values. Those that differ only in case, spacing or a final full stop are one."""
    values = list(map(label_name, cells))
    seen = set(values)
    values = [value[:-1] if value.endswith(".") and value[:-1] in seen else value for value in values]
    spellings = common_spellings(filter(None, values), (), [])
    values = [spellings.get(value, "") for value in values]
    counts = Counter(filter(None, values))
    frequent = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_VALUES]
    return Split(column, sort_labels(frequent), values)
