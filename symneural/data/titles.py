"""Find the title that goes with a text, and join a row's text columns."""

from collections.abc import Sequence

from .labelling.spans import REJECTED, holds_spans
from .tables import Table, name_key

TITLE_NAMES = ("title", "subject", "summary", "headline")
PARAGRAPH_BREAK = "\n\n"  # no phrase reaches across it


def has_offsets(table: Table) -> bool:
    """Whether the rows may have gold spans, whose offsets a title or another delimiter would shift."""
    if table.answers or table.file_address or {"spans", "entities", REJECTED} & set(map(name_key, table.columns)):
        return True
    return any(holds_spans(cell) for row in table.head() for cell in row.values())


def title_column(table: Table, taken: Sequence[str]) -> str | None:
    """One with a usual name, unless its cells repeat, as do a product's title and a subject that is a class."""
    columns = {name_key(column): column for column in table.columns if column not in (*taken, *table.groups)}
    for column in (columns[name] for name in TITLE_NAMES if name in columns):
        cells = [cell for row in table.head() if isinstance(cell := row.get(column), str) and cell.strip()]
        if 2 * len(set(cells)) > len(cells):
            return column
    return None


def joined(cells: dict[str, str], delimiter: str) -> tuple[str, tuple[tuple[int, str], ...]]:
    """The text of several columns, and where each starts in it.

    >>> joined({"title": "Crash", "body": "See log", "notes": ""}, PARAGRAPH_BREAK)
    ('Crash\\n\\nSee log', ((0, 'title'), (7, 'body')))
    """
    if delimiter == PARAGRAPH_BREAK:
        cells = {column: cell for column, cell in cells.items() if cell.strip()}
    starts, start = [], 0
    for column, cell in cells.items():
        starts.append((start, column))
        start += len(cell) + len(delimiter)
    return delimiter.join(cells.values()), tuple(starts)
