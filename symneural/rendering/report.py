"""One self-contained HTML page of explanations. It loads nothing, and users' text reaches it only as JSON data."""

import base64
import hashlib
import html
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .palette import Palette
from .report_rows import page_row
from .wording import STILL_SURE

_FOLDER = Path(__file__).with_name("page")
# They run as one script, in this order.
_SCRIPTS = (
    "elements.js", "report_data.js", "filter.js", "tree.js", "texts.js", "entries.js", "confusions.js", "labels.js",
    "curve.js", "report.js",
)  # fmt: skip


class Html(str):
    """A whole page as a string, which a notebook displays in a frame of its own."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook stores this beside the frame, and would otherwise hold the page twice."""
        printer.text(f"<an HTML report of {len(self):,} characters>")

    def _repr_html_(self) -> str:
        style = "width:100%;height:36em;border:0;resize:vertical"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self)}"></iframe>'


def html_parts(
    results: Iterable[dict[str, Any]],
    labels: Sequence[str] = (),
    title: str = "Explanations",
    nothing_label: str | None = None,
) -> Iterator[str]:
    """The page, in small parts and without holding the results."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # an export runs without it

    environment = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    palette = Palette(labels)
    return environment.get_template("report.html").generate(
        title=title,
        rows=(page_row(result, palette) for result in results),
        palette=palette,  # the page reads it after the rows, which may bring more labels
        nothing_label=nothing_label,
        still_sure=STILL_SURE,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def render_html(
    results: dict[str, Any] | Iterable[dict[str, Any]],
    *,
    labels: Sequence[str] = (),
    title: str = "Explanations",
    nothing_label: str | None = None,
) -> Html:
    """A report of the pipeline's results, best made with `return_tree=True` and `return_details=True`.

    A result may also hold `gold`, a list of label names, which adds scores and a view of the mistakes, and `columns`,
    a dict. `labels` fixes the order of the colours. `nothing_label` is the class that no label
    stands for.
    """
    return Html("".join(html_parts([results] if isinstance(results, dict) else results, labels, title, nothing_label)))
