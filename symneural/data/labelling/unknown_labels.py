"""Labels of which a row says neither yes nor no, as in spaCy's `cats` and Prodigy's yes-or-no questions."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..printed import parse_printed
from ..tables import name_key
from .labels import as_flag, label_name, sort_labels

Verdicts = dict[str, bool]  # by label, whether the text has it


def verdicts_of(cell: Any, place: str) -> Verdicts | None:
    """What a cell such as `{"book": 1, "music": 0}` says, or `None` for any other cell.

    A null says nothing: Parquet and `datasets` give every row the keys of all rows.
    """
    value = parse_printed(cell, place) if isinstance(cell, str) and cell.lstrip().startswith("{") else cell
    if not isinstance(value, dict) or any(as_flag(flag) is None for flag in value.values()):
        return None
    return {label_name(name): bool(as_flag(flag)) for name, flag in value.items() if label_name(flag)}


def ever_says_no(rows: Iterable[Verdicts | None]) -> bool:
    """A source that never does lists the labels that are present. Were the others unknown, nothing could be learned."""
    return any(not all(verdicts.values()) for verdicts in rows if verdicts)


def unmentioned(verdicts: Verdicts | None, labels: Sequence[str]) -> tuple[str, ...]:
    if verdicts is None:
        return ()
    mentioned = set(map(name_key, verdicts))
    return tuple(sort_labels(label for label in labels if name_key(label) not in mentioned))


def unknown_labels(rows: Sequence[Verdicts | None], labels: Iterable[str], notes: list[str]) -> list[tuple[str, ...]]:
    """For each row, those of `labels`, and of the labels that other rows mention, on which it is silent."""
    mentioned = [name for verdicts in rows for name in verdicts or ()]
    names = list({name_key(name): name for name in [*mentioned, *labels]}.values())  # the spelling of `labels` wins
    unknown = [unmentioned(verdicts, names) for verdicts in rows]
    if not (count := sum(map(bool, unknown))):
        return unknown
    if not ever_says_no(rows):
        notes.append("No row denies a label, so the labels that a row does not mention count as absent.")
        return [()] * len(rows)
    notes.append(
        f"{count} row(s) say neither yes nor no to some labels. In a multi-label task, those take no part in the "
        "row's loss or scores."
    )
    return unknown
