"""Find the title that goes with a text, and join a row's text columns."""

from collections.abc import Sequence

from .tables import Table, name_key

TITLE_NAMES = ("title", "subject", "summary", "headline")
PARAGRAPH_BREAK = "\n\n"  # no phrase reaches across it


def title_column(table: Table, text_column: str, taken: Sequence[str] = ()) -> str | None:
    """One with a usual name, which may start as the text's does: `review_title` beside `review`."""
    columns = {name_key(column): column for column in table.columns if column not in (*taken, *table.groups)}
    prefixes = ("", f"{name_key(text_column)}_", f"{name_key(text_column)} ")
    names = (prefix + name for name in TITLE_NAMES for prefix in prefixes)
    return next((columns[name] for name in names if name in columns), None)


def mostly_repeats(table: Table, column: str) -> bool:
    """As do a product's title, and a subject that is a class."""
    cells = [cell for row in table.head() if isinstance(cell := row.get(column), str) and cell.strip()]
    return 2 * len(set(cells)) <= len(cells)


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
