"""One self-contained HTML page of explanations. It loads nothing, and users' text reaches it only as JSON data."""

import html
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..grouping.groups import Mention, find_groups, mentions_of
from .pages import page_parts
from .palette import Palette
from .report_rows import page_row
from .spans import drawn_spans
from .wording import STILL_SURE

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
    model: str = "MODEL",
) -> Iterator[str]:
    """The page, in small parts and without holding the results. `model` is for the commands that it offers."""
    palette = Palette(labels)
    mentions: dict[str, list[Mention]] = defaultdict(list)

    def rows() -> Iterator[dict[str, Any]]:
        for row, result in enumerate(results):
            for label, mention in mentions_of(row, drawn_spans(result["text"], result["spans"]), cores=True):
                mentions[label].append(mention)
            yield page_row(result, palette, model)

    def groups() -> list[Any]:
        found = ((label, group) for label, own in mentions.items() for group in find_groups(own))
        return [[label, group.name, [[one.row, one.span] for one in group.mentions]] for label, group in found]

    # The page reads the palette and the groups after the rows.
    data = {"rows": rows(), "palette": palette, "groups": groups}
    return page_parts("report.html", _SCRIPTS, **data, title=title, nothing_label=nothing_label, still_sure=STILL_SURE)


def render_html(
    results: dict[str, Any] | Iterable[dict[str, Any]],
    *,
    labels: Sequence[str] = (),
    title: str = "Explanations",
    nothing_label: str | None = None,
) -> Html:
    """A report of the pipeline's results, best made with `return_tree`, `return_details` and `return_vectors`.

    A result may also hold `gold`, a list of label names, which adds scores and a view of the mistakes, and `columns`,
    a dict. `labels` fixes the order of the colours. `nothing_label` is the class that no label
    stands for.
    """
    return Html("".join(html_parts([results] if isinstance(results, dict) else results, labels, title, nothing_label)))
