"""The table that every format's reader gives: named columns and a stream of rows."""

import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice
from typing import Any

from .errors import InputError
from .limits import check_value
from .offsets import CHARACTERS

Row = tuple[int, dict[str, Any]]  # the line or row number that a user would look for, and the values

HIDDEN = "<hidden>"  # the value of a class that a data set withholds, as test splits do
HEAD_ROWS = 200  # enough to tell a file's layout, and cheap to read again and again
_SHOWN_CHARACTERS = 40  # of a column's name in a message: without a header, the names are whole texts


@dataclass
class Table:
    """What a reader found in a source, before anyone asks which columns are texts and labels."""

    name: str
    columns: list[str]
    rows: Iterator[Row]
    notes: list[str] = field(default_factory=list)  # what was skipped or assumed; complete once the rows are read
    answers: list[str] = field(default_factory=list)  # the columns that an annotation tool's users filled
    no_gold: dict[int, str] = field(default_factory=dict)  # by row number, why a row's labels do not count
    skipped: list[int] = field(default_factory=list)  # the numbers of the rows that the reader passed over, in order
    doubtful_header: bool = False  # whether the columns' names may be a row of data
    span_offsets: str = CHARACTERS  # what the offsets of its spans count
    bookkeeping: tuple[str, ...] = ()  # a tool's own columns, such as who answered and when
    file_address: re.Pattern[str] | None = None  # what a tool writes in place of a text that it keeps in a file
    free_text: list[str] = field(default_factory=list)  # the columns that a survey says people wrote in
    groups: dict[str, list[str]] = field(default_factory=dict)  # names that stand for several columns

    def __post_init__(self) -> None:
        self.rows = map(self._checked, self.rows)

    def _checked(self, row: Row) -> Row:
        check_value(row[1], self.place(row))
        return row

    def place(self, row: Row) -> str:
        return f"{self.name}, row {row[0]}"

    def indices(self, rows: Iterable[Row]) -> dict[int, int]:
        """By the number of each of all its rows, how many come before it, the skipped ones included."""
        return {number: index for index, number in enumerate(sorted([*(row[0] for row in rows), *self.skipped]))}

    def first_rows(self) -> list[Row]:
        """They stay in the stream."""
        head = list(islice(self.rows, HEAD_ROWS))
        self.rows = chain(head, self.rows)
        return head

    def head(self) -> list[dict[str, Any]]:
        """The first rows' values."""
        return [values for _, values in self.first_rows()]


def name_key(name: Any) -> str:
    """Names that differ only in case or white space are the same name."""
    return unicodedata.normalize("NFKC", " ".join(str(name).split())).casefold()


def listed(columns: Iterable[str]) -> str:
    return ", ".join(column[:_SHOWN_CHARACTERS] for column in columns)


def told_apart(titles: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
    """A name of its own for each column, and for each title that is repeated, the columns that had it.

    >>> told_apart(["Labels", "text", "Labels"])
    (['Labels', 'text', 'Labels (2)'], {'Labels': ['Labels', 'Labels (2)']})
    """
    titles = list(titles)
    taken, columns, groups = set(map(name_key, titles)), [], dict[str, list[str]]()
    for title in titles:
        if group := groups.setdefault(name_key(title), []):
            title = next(name for n in count(len(group) + 1) if name_key(name := f"{title} ({n})") not in taken)
            taken.add(name_key(title))
        group.append(title)
        columns.append(title)
    return columns, {group[0]: group for group in groups.values() if len(group) > 1}


def record_table(name: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    """A table of numbered dicts, or of bare texts. `records` is called twice, since any row may bring a new key."""
    columns: dict[str, str] = {}

    def rows() -> Iterator[Row]:
        for number, record in records():
            if not isinstance(record, dict | str):
                raise InputError(f"{name}, row {number}: expected an object with keys, not {reprlib.repr(record)}.")
            values = record if isinstance(record, dict) else {"text": record}
            yield number, {columns.setdefault(name_key(key), str(key)): value for key, value in values.items()}

    for number, values in rows():
        check_value(values, f"{name}, row {number}")
    if not columns:
        raise InputError(f"{name}: it has no rows.")
    return Table(name, list(columns.values()), rows())
