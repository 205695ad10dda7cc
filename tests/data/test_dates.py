"""A column of dates."""

from datetime import date, datetime

import pytest

from symneural.data import InputError
from symneural.data.dates import read_dates


def read(*cells, order=None):
    return read_dates("day", dict(enumerate(cells)), order)


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-04", "2025/3/4", "2025-03-04T23:30:00-08:00", "2025-03-04 10:11:12.123 UTC", "20250304"),
        *("March 4, 2025", "4th March 2025", "04/Mar/25 3:04 PM", "Tue Mar 04 11:35:52 +0000 2025"),
        *(45720, "45720.75", 1741089600, 1741089600000, datetime(2025, 3, 4, 9), date(2025, 3, 4)),
    ],
)
def test_a_date_as_people_export_it(cell):
    assert read(cell) == [date(2025, 3, 4)]


@pytest.mark.parametrize(
    "cells",
    [
        ("04/03/2025", "14/03/2025"),
        ("3/4/25 9:05 PM", "3/14/25 10:00 AM"),
        ("4. 3. 2025", "Fr, 14.03.2025"),
        ("10:30 04/03/25", "10:30 14/03/25"),
        ("2025-03-04", "14/03/2025"),
    ],
)
def test_one_row_settles_the_order_for_all(cells):
    assert read(*cells) == [date(2025, 3, 4), date(2025, 3, 14)]


def test_an_order_may_be_given_and_is_not_needed_where_both_agree():
    assert [read("01/02/03", order=order)[0].year for order in ("dmy", "ymd")] == [2003, 2001]
    assert read("01/02/2025", order="mdy") == [date(2025, 1, 2)] and read("3/3/2025") == [date(2025, 3, 3)]


def test_a_month_is_its_last_day_and_a_placeholder_is_no_date():
    assert read("2025-02", "", None, "n/a", "0000-00-00", float("nan")) == [date(2025, 2, 28), *[None] * 5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/3/2025", "01/02/2025"], "row 2 of the data: '01/02/2025' may be 01 February 2025"),
        (["25-03-14", "25-03-15"], "may be 25 March 2014 .* or 14 March 2025"),
        (["14/03/2025", "03/14/2025"], "row 2 .* another order"),
        (["14/03/2025", "31/02/2025"], "row 2 .* is no date"),
        (["March 4"], "is no date with a year"),
        (["17"], "is no date"),
        (["red", ""], "holds no dates"),
    ],
)
def test_unclear_dates_are_refused_with_the_cause(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)
