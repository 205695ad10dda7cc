"""A comparison as one HTML page, which has no script and loads nothing."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from ..rendering.report import Html
from .differences import verdict

_MOST_ROWS = 1000  # in each list


def _pieces(text: str, spans: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """The text in pieces, each with the labels of the spans that cover it."""
    cuts = sorted({0, len(text), *(span[edge] for span in spans for edge in ("start", "end"))})
    return [
        (text[start:end], ", ".join(span["label"] for span in spans if span["start"] <= start < span["end"]))
        for start, end in pairwise(cuts)
    ]


def render_comparison(comparison: dict[str, Any], title: str = "Comparison") -> Html:
    """The page for what `compare` returns. A notebook displays it."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # an export runs without it

    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.get_template("page.html")
    return Html(page.render(comparison, title=title, verdict=verdict(comparison), pieces=_pieces, most=_MOST_ROWS))
