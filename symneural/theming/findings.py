"""What a run of `themes` found, and its form as JSON."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..grouping.groups import Group
from .splits import MOST_VALUES, Split


class Text(NamedTuple):
    """What is kept of a result."""

    row: int  # among the input's rows, the skipped ones included
    text: str
    spans: list[tuple[int, int, str]]


class Label(NamedTuple):
    """Its `rows`, and those of its themes, are places among the texts."""

    name: str
    rows: list[int]
    themes: list[Group]

    @property
    def other(self) -> list[int]:
        return sorted(set(self.rows).difference(*(theme.rows for theme in self.themes)))


@dataclass(frozen=True)
class Findings:
    texts: list[Text]
    labels: list[Label]  # the largest first
    periods: Split | None
    splits: list[Split]
    changes: list[dict[str, Any]]
    blank: int = 0  # rows without a text, which count nowhere

    @property
    def unlabelled(self) -> list[int]:
        return sorted(set(range(len(self.texts))).difference(*(label.rows for label in self.labels)))

    @property
    def notes(self) -> list[str]:
        """What was left out."""
        notes = [f"{self.blank:,} row(s) have no text, and do not count."] if self.blank else []
        if periods := self.periods:
            if periods.missing:
                notes.append(f"{periods.missing:,} text(s) have no date. They count in themes, but in no period.")
            if len(periods.names) == 1:
                notes.append(f"All dates are in {periods.names[0]}, so there is no earlier period (see --period).")
            elif periods.unfinished:
                notes.append(f"{periods.names[-1]} may be unfinished, so no fall is reported in it.")
        for split in self.splits:
            which = f"none of the {MOST_VALUES} most frequent values" if len(split.names) == MOST_VALUES else "no value"
            if split.missing:
                notes.append(f"{split.missing:,} text(s) have {which} in {split.column!r}, and are not compared by it.")
        return notes

    def _theme(self, theme: Group) -> dict[str, Any]:
        rows = [self.texts[place].row for place in theme.rows]
        return {"name": theme.name, "count": len(rows), "quotes": theme.quotes, "rows": rows}

    def as_json(self) -> dict[str, Any]:
        labels = [
            {"label": label.name, "count": len(label.rows), "other": len(label.other)}
            | {"themes": list(map(self._theme, label.themes))}
            for label in self.labels
        ]
        found = {"texts": len(self.texts), "labels": labels, "changes": self.changes}
        if periods := self.periods:
            found["periods"] = dict(zip(periods.names, periods.totals.tolist(), strict=True))
            found["undated"] = periods.missing
        return found | {"notes": self.notes}
