"""The findings for a terminal and for a spreadsheet, and a change in words."""

from typing import Any, TextIO

from ..rendering.plain import printable
from ..rendering.tables import print_table, write_csv
from .findings import Findings

NO_CHANGE = "Nothing differs by more than chance."
OTHER = "(other)"


def _share(side: dict[str, int]) -> str:
    share = side["count"] / side["of"]
    return f"{side['count']:,} of {side['of']:,} texts ({share:.{1 if 0 < share < 0.1 else 0}%})"


def rose(change: dict[str, Any]) -> bool:
    before, after = change["before"], change["after"]
    return after["count"] * before["of"] > before["count"] * after["of"]


def change_words(change: dict[str, Any]) -> tuple[str, str]:
    """A sentence: what changed, and how."""
    subject = change["label"] if change["theme"] is None else f"“{change['theme']}” ({change['label']})"
    before, after = _share(change["before"]), _share(change["after"])
    where = "" if change["by"] is None else f" where {change['by']} is {change['group']}"
    if change["period"] is None:
        return subject, f"is {'more' if rose(change) else 'less'} common{where}: {after}, against {before} elsewhere."
    verb = "rose" if rose(change) else "fell"
    return subject, f"{verb} in {change['period']}{where}: {after}, against {before} from {change['since']} until then."


def print_themes(found: Findings, top: int, output: TextIO) -> None:
    if found.periods or found.splits:
        for sentence in [" ".join(change_words(change)) for change in found.changes] or [NO_CHANGE]:
            print(printable(sentence), file=output)
        print(file=output)
    for label in found.labels:
        print(printable(f"{label.name}: {len(label.rows):,} text(s)"), file=output)
        rows = [[len(theme.rows), theme.name, " | ".join(theme.quotes)] for theme in label.themes[:top]]
        if smaller := label.themes[top:]:
            rows.append([sum(len(theme.rows) for theme in smaller), f"({len(smaller)} more)", ""])
        print_table(["texts", "theme", "quotes"], [*rows, [len(label.other), OTHER, ""]], output)


def write_themes_csv(found: Findings, output: TextIO) -> None:
    """A line for each text and label, for a pivot table."""
    lines = [(place, "", "", "") for place in found.unlabelled]
    for label in found.labels:
        lines += [(one.row, label.name, theme.name, one.text) for theme in label.themes for one in theme.mentions]
        lines += [(place, label.name, OTHER, "") for place in label.other]
    ours = ["row", "text", "label", "theme", "phrase", *["period"] * bool(found.periods)]
    theirs = [f"{split.column} (input)" if split.column in ours else split.column for split in found.splits]
    splits = [split for split in (found.periods, *found.splits) if split]
    rows = (
        [found.texts[place].row, found.texts[place].text, *cells, *(split.values[place] for split in splits)]
        for place, *cells in sorted(lines)
    )
    write_csv([*ours, *theirs], rows, output)
