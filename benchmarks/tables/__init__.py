"""The manual's tables, from the stored results. Importing a module here registers its tables."""

import re
from pathlib import Path

from . import everyday, explanations, headlines, in_words, shipping, slots, teaching, trees, trust  # noqa: F401
from .cells import TABLES

_ROOT = Path(__file__).parent.parent.parent
PAGES = [_ROOT / "README.md", *sorted((_ROOT / "docs").rglob("*.md"))]


def filled(page: str) -> str:
    """The page with a fresh table under each line `<!-- table NAME -->`."""

    def render(match: re.Match[str]) -> str:
        header, *rows = TABLES[match[1]]()
        first, *others = (f"| {' | '.join(map(str, row))} |\n" for row in (header, *rows))
        return "".join([f"<!-- table {match[1]} -->\n", first, "|---" * len(header) + "|\n", *others])

    return re.sub(r"<!-- table (\w+) -->\n(?:\|.*\n)*", render, page)
