"""The findings as one page that loads nothing. Only its lists of texts need a script."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..grouping.groups import Group
from ..rendering.pages import page_parts
from ..rendering.palette import Palette
from .findings import Findings, Label
from .splits import Split
from .views import NO_CHANGE, change_words, rose

_LOWEST_TOP = 0.02  # of a chart, so that a stray text is no peak


def _chart(periods: Split | None, rows: Sequence[int]) -> dict[str, Any] | None:
    """Bars of the share in each period, as paths in a box that is 100 high. An unfinished period has its own."""
    if periods is None or len(periods.names) < 2:
        return None
    counts = periods.counts(np.array(rows, dtype=int))
    shares = counts / periods.totals
    heights = 100 * shares / max(shares.max(), _LOWEST_TOP)
    bars = [f"M{at}.1 100h.8v-{height:.0f}h-.8z" if height else "" for at, height in enumerate(heights)]
    done, peak = len(bars) - periods.unfinished, int(shares.argmax())
    words = f"Highest in {periods.names[peak]}: {counts[peak]:,} of {periods.totals[peak]:,} texts"
    return {"finished": "".join(bars[:done]), "unfinished": "".join(bars[done:]), "words": words}


def page(found: Findings, title: str, top: int) -> Iterator[str]:
    """`top` themes of each label are in sight, and the rest folded."""
    lists: list[dict[str, Any]] = []  # for the script: a label, and its texts with their strongest spans
    anchors: dict[tuple[str, str | None], str] = {}

    def entry(label: Label, theme: Group | None) -> dict[str, Any]:
        members = [[one.row, one.span] for one in theme.mentions] if theme else [[row, None] for row in label.other]
        lists.append({"label": label.name, "members": members})
        anchor = anchors[label.name, theme.name if theme else ""] = f"list-{len(lists) - 1}"
        chart = _chart(found.periods, theme.rows) if theme else None
        return {"theme": theme, "count": len(members), "anchor": anchor, "list": len(lists) - 1, "chart": chart}

    palette, sections = Palette(label.name for label in found.labels), []
    for number, label in enumerate(sorted(found.labels, key=lambda label: not label.themes)):
        anchors[label.name, None] = f"label-{number}"
        section = {"name": label.name, "count": len(label.rows), "anchor": anchors[label.name, None]}
        entries = {"themes": [entry(label, theme) for theme in label.themes], "other": entry(label, None)}
        sections.append(section | entries | {"chart": _chart(found.periods, label.rows)})
    changes = [
        {"anchor": anchors[change["label"], change["theme"]], "rose": rose(change), "words": change_words(change)}
        for change in found.changes
    ]
    splits = [split for split in (found.periods, *found.splits) if split]
    texts = (
        [text.text, text.spans, " · ".join([f"row {text.row}", *filter(None, (split.values[at] for split in splits))])]
        for at, text in enumerate(found.texts)
    )
    data = {"found": found, "sections": sections, "changes": changes, "texts": texts, "lists": lists}
    scripts = ("elements.js", "themes.js")
    return page_parts("themes.html", scripts, **data, title=title, top=top, palette=palette, no_change=NO_CHANGE)
