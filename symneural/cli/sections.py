"""Long lists of findings, cut down for a terminal."""

from collections.abc import Sequence
from typing import Any

from ..rendering.tables import print_table

_SHOWN_CHARACTERS = 200


def short_text(row: dict[str, Any]) -> str:
    """A row's text or pair of texts, to fit in a table."""
    text = " | ".join(" ".join(row[name].split()) for name in ("text", "text_pair") if name in row)
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def print_section(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], top: int) -> None:
    """A title with the number of rows, and the first of them."""
    print(f"{title}: {len(rows) or 'none'}" + f", of which the first {top} follow" * (len(rows) > top))
    if rows:
        print_table(header, rows[:top])
