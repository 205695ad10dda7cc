"""What the tables share: their registry, the stored results, and the form of a figure."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

RESULTS = Path(__file__).parent.parent / "results"
NOT_RUN = "not run"
TABLES: dict[str, Callable[[], Iterable[Sequence[Any]]]] = {}

Rows = Iterator[Sequence[Any]]


def table(rows: Callable[[], Rows]) -> Callable[[], Rows]:
    """Register a function that yields a header and then rows. Its name marks the table's place in the page."""
    TABLES[rows.__name__] = rows
    return rows


def load(benchmark: str) -> dict[str, Any]:
    path = RESULTS / f"{benchmark}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def spread(values: Iterable[float], scale: float = 100) -> str:
    """The mean, and for several values their standard deviation."""
    scaled = [scale * value for value in values]
    if len(scaled) < 2:
        return f"{scaled[0]:.1f}" if scaled else NOT_RUN
    return f"{fmean(scaled):.1f} ± {stdev(scaled):.1f}"


def percents(result: dict[str, Any], *names: str) -> list[str]:
    return [spread([result[name]] if name in result else []) for name in names]


def number(result: dict[str, Any], name: str, digits: int = 0) -> str:
    return f"{result[name]:,.{digits}f}" if name in result else NOT_RUN
