"""Make a table of a grid of cells, as CSV files and sheets are: find the header, and skip what is no data."""

from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import fmean
from typing import Any

from ..columns import TEXT_NAMES
from ..errors import InputError
from ..tables import HEAD_ROWS, Row, Table, listed, name_key, told_apart
from .surveys import is_second_header, without_survey_headers

Cells = tuple[int, list[Any]]

MAX_TITLE_ROWS = 20  # a report's letterhead
_SENTENCE_WORDS = 3  # texts have at least this many words on average, and labels fewer


def filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if cell is not None and str(cell).strip()]


def _words(cell: Any) -> int:
    return len(str(cell or "").split())


def _holds_sentences(rows: list[list[Any]], column: int) -> bool:
    return fmean([_words(cell) for row in rows for cell in filled(row[column : column + 1])] or [0]) >= _SENTENCE_WORDS


def _is_data(cells: list[Any], below: list[list[Any]], known: set[str]) -> bool:
    """Whether the row's one usual name, such as "message", is a label beside a text."""
    named = [column for column, cell in enumerate(cells) if name_key(cell) in known]
    below = [row for row in below if row != cells]
    if len(named) != 1 or _holds_sentences(below, named[0]):
        return False
    name = name_key(cells[named[0]])
    texts = [cell for column, cell in enumerate(cells) if _holds_sentences(below, column)]
    recurs = any(name_key(cell) == name for row in below for cell in row[named[0] : named[0] + 1])
    swapped = any(name in group for group in TEXT_NAMES) and any(_words(text) >= _SENTENCE_WORDS for text in texts)
    return swapped or (recurs and bool(texts))


def _find_header(name: str, head: list[Cells], known: set[str]) -> int:
    """The index of the header among the first rows. What stands above it is a title."""
    rows = [cells for _, cells in head]
    width = Counter(len(filled(cells)) for cells in rows).most_common(1)[0][0]
    first_full = next(index for index, cells in enumerate(rows) if len(filled(cells)) >= width)
    for index, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if index + 1 < len(rows) and is_second_header(cells, rows[index + 1]):
            return index
        names = list(map(name_key, filled(cells)))
        usual = len(known.intersection(names))
        # A full row above may be data, which only a row that is surely the header turns into a title.
        if usual > 1 or (usual == 1 and index <= first_full and len(names) >= min(width, 2)):
            if _is_data(cells, rows[index + 1 :], known):
                raise InputError(
                    f"{name}, row {head[index][0]}: is this a header ({listed(map(str, filled(cells)))}), or data? "
                    "If it is data, pass --no_header; if not, both --text_column_names and --label_column_name."
                )
            return index
    return first_full


def grid_table(
    name: str, grid: Iterable[Cells], known: set[str], header: bool, *, ragged: bool, advice: Callable[[], str]
) -> Table:
    """`ragged` allows rows that lack empty cells at their end, which is how sheets and edited TSV files come.
    `advice` says what to do about a row that does not fit.
    """
    skipped: list[int] = []

    def filled_rows() -> Iterator[Cells]:
        for number, cells in grid:
            if filled(cells):
                yield number, cells
            elif len(cells) > 1:  # an empty line is no row
                skipped.append(number)

    rows = filled_rows()
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError(f"{name}: the file has no rows.")
    notes = []
    if header:
        index = _find_header(name, head, known)
        titles = ["" if cell is None else str(cell).strip() for cell in head[index][1]]
        if index:
            notes.append(f"The header is in row {head[index][0]}; {index} title row(s) above it were skipped.")
        skipped[:] = [number for number in skipped if number > head[index][0]]
        head = head[index + 1 :]
    else:
        widths = Counter(len(cells) for _, cells in head)
        titles = [""] * (max(widths) if ragged else widths.most_common(1)[0][0])
    named_below = header and bool(head) and is_second_header(titles, head[0][1])
    if named_below:  # a sheet's row ends with its last title
        titles += [""] * (len(head[0][1]) - len(titles))
    columns, groups = told_apart(title or str(number) for number, title in enumerate(titles, 1))
    keys = list(map(name_key, titles))
    doubtful = header and known.isdisjoint(keys)
    needed = max((number for number, title in enumerate(titles, 1) if title or not header), default=0)

    def records() -> Iterator[Row]:
        strays = []
        for number, cells in chain(head, rows):
            if filled(cells[len(columns) :]) or (len(cells) < needed and not ragged):
                raise InputError(
                    f"{name}, row {number}: it has {len(cells)} field(s), and the table has {len(columns)} "
                    f"({listed(columns)}). {advice()}"
                )
            if header and name_key(cells[0] or "") == keys[0] and [name_key(cell or "") for cell in cells] == keys:
                notes.append(f"Row {number} repeats the header and was skipped.")
                insort(skipped, number)
                continue
            if filled(cells[needed:]) and not named_below:
                strays.append(number)
            yield number, dict(zip(columns, chain(cells, [None] * len(columns)), strict=False))
        if strays:
            notes.append(f"{len(strays)} row(s) have cells beyond the last named column, first row {strays[0]}.")

    table = Table(name, columns, records(), notes, doubtful_header=doubtful, groups=groups)
    table.skipped = skipped
    table.head()  # a wrong delimiter or quote should be told before the columns that come of it
    return without_survey_headers(table) if header else table
