"""Read a column of dates, as people export them. The whole column decides whether the day or the month comes first."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

from dateutil.parser import isoparse, parse

from .errors import InputError
from .labelling.labels import label_name

ORDERS = ("dmy", "mdy", "ymd")
# Such as 14/03/25, perhaps after a time or a weekday.
_THREE_NUMBERS = re.compile(r"(?:\d\d?:[\d:]+\s)?\D*(\d\d?)(?:[./-] ?| )(\d\d?)(?:[./-] ?| )(\d{4}|\d\d)(?![\d:])")
_SPREADSHEET_DAYS, _SPREADSHEET_START = range(20_000, 80_000), date(1899, 12, 30)
# What a cell leaves out. A month alone stands for its last day, and the year 4 gives away that none was written.
_UNWRITTEN = datetime(4, 1, 31)


def _from_number(cell: str) -> date:
    """A spreadsheet's count of days, 20250314, or Unix time in seconds or any finer unit."""
    digits = cell.partition(".")[0]
    if int(digits) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_START + timedelta(int(digits))
    if len(digits) in (10, 13, 16, 19):
        return datetime.fromtimestamp(int(digits[:10]), UTC).date()
    if len(digits) in (8, 14):
        return isoparse(digits[:8]).date()
    raise ValueError(cell)


def _day(cell: str, order: str) -> date | None:
    """The day as it is written, whatever the time zone."""
    try:
        if re.fullmatch(r"\d+(\.\d+)?", cell):
            return _from_number(cell)
        if numbers := _THREE_NUMBERS.match(cell):
            parts = dict(zip(order, numbers.groups(), strict=True))
            year = "%Y" if len(parts["y"]) == 4 else "%y"
            return datetime.strptime("{y} {m} {d}".format(**parts), f"{year} %m %d").date()
        day = parse(cell, default=_UNWRITTEN, ignoretz=True).date()
    except (ValueError, OverflowError):
        return None
    return None if day.year == _UNWRITTEN.year else day


def _possible_orders(written: list[tuple[str, ...]]) -> list[str]:
    """In 14/03/25 the year may come first too, unless that number varies more than the last."""
    year_last = len({numbers[0] for numbers in written}) > len({numbers[2] for numbers in written})
    return list(ORDERS[:2] if year_last else ORDERS)


def _order(cells: Mapping[str, str]) -> str:
    """The one order that fits all cells of three numbers. `cells` has the place of each."""
    written = {found.groups(): cell for cell in cells if (found := _THREE_NUMBERS.match(cell))}
    orders = _possible_orders(list(written))
    for cell in written.values():
        fitting = [order for order in orders if _day(cell, order)]
        if not fitting and any(_day(cell, order) for order in ORDERS):
            raise InputError(f"{cells[cell]}: {cell!r} has its day and month in another order than the rows above it.")
        orders = fitting or orders
    for cell in written.values():
        if len(days := {_day(cell, order): order for order in orders}) > 1:
            readings = " or ".join(f"{day:%d %B %Y} (--date_order {order})" for day, order in days.items())
            raise InputError(f"{cells[cell]}: {cell!r} may be {readings}, and no other row settles it. Choose one.")
    return orders[0]


def read_dates(column: str, values: Mapping[int, Any], order: str | None = None) -> list[date | None]:
    """A day for each of the values, which come by their rows' `index`. A cell such as "" or "n/a" has none."""
    cells = [label_name(value) for value in values.values()]
    places: dict[str, str] = {}
    for index, cell in zip(values, cells, strict=True):
        if re.search("[1-9]", cell):
            places.setdefault(cell, f"Column {column!r}, row {index + 1} of the data")
    order = order or _order(places)
    days = {cell: _day(cell, order) for cell in places}
    for cell, day in days.items():
        if day is None:
            raise InputError(
                f"{places[cell]}: {cell[:40]!r} is no date with a year. Write it as 2025-03-14, or empty it."
            )
    if not days:
        raise InputError(f"Column {column!r} holds no dates (--date).")
    return [days.get(cell) for cell in cells]
