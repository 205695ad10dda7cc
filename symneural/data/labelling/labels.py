"""The names of labels: their spelling and their order."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..tables import name_key

_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


def label_name(value: Any) -> str:
    """A cell as a label. The number 1.0, as a spreadsheet stores it, is the label "1"."""
    if value is None or value != value:
        return ""
    name = unicodedata.normalize("NFC", " ".join(str(value).split()))
    whole = re.fullmatch(r"-?\d{1,9}(\.0+|(\.\d+)?[eE]\+\d\d)", name) and float(name).is_integer()
    return str(int(float(name))) if whole else name


def as_flag(value: Any) -> bool | None:
    """The value of a 0/1 cell, or `None` for anything else."""
    return _TRUTH.get(label_name(value).casefold())


def sort_labels(names: Iterable[str]) -> list[str]:
    """Whole numbers by value, so that the label "2" gets the id 2; then the rest by name."""
    return sorted(
        names, key=lambda name: (0, int(name), name) if re.fullmatch(r"-?\d+", name) else (1, 0, name_key(name))
    )


def common_spellings(names: Iterable[str], known: Sequence[str], notes: list[str]) -> dict[str, str]:
    """Map labels that differ only in case to one spelling: the model's, or else the most frequent."""
    counts = Counter(names)
    chosen = {name_key(name): name for name in known}
    mapping = {
        name: name if name in known else chosen.setdefault(name_key(name), name) for name, _ in counts.most_common()
    }
    if merged := [f"{name!r} as {spelling!r}" for name, spelling in mapping.items() if name != spelling]:
        notes.append(f"Labels that differ only in case count as one: {', '.join(merged[:5])}.")
    names = set(mapping.values()) | set(known)
    if dotted := [name for name in mapping.values() if name.endswith(".") and name[:-1] in names]:
        notes.append(f"{dotted[0]!r} and {dotted[0][:-1]!r} count as two labels. If they are one, mend the file.")
    return mapping
