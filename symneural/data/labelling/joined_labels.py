"""Decide, once for all of a file's label cells, whether and where they split."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from ..errors import InputError
from ..tables import name_key
from .labels import label_name

_SEPARATORS = "|;,#"  # the rarer in a name, the earlier
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|（[^（）]*）")
_BRACKET_DEPTH = 3
_TAGS = re.compile(r"(\s*<[^<>]+>)+")
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


def _parts(cell: str, separator: str) -> list[str]:
    """What lies between the separators outside brackets, with its spaces."""
    masked = cell
    for _ in range(_BRACKET_DEPTH):
        masked = _BRACKETS.sub(lambda found: "\0" * len(found[0]), masked)
    mark = r"(?<!\w)#|#(?=\w)" if separator == "#" else re.escape(separator)  # C# ends with one
    cuts = [found.start() for found in re.finditer(mark, masked)]
    parts = (cell[start + len(separator) : end] for start, end in pairwise([-len(separator), *cuts, len(cell)]))
    return [part for part in parts if part.strip()]


def _neighbours(parts: Iterable[str]) -> Iterable[tuple[str, str]]:
    return pairwise(map(name_key, parts))


def _in_prose(separator: str, part: str) -> bool:
    """Whether the separator before this part is written as in a sentence, and so may belong to a name."""
    return separator in ",;" and part.startswith(" ")


def _bonds(rows: Counter[str], separator: str, known: Sequence[str]) -> set[tuple[str, str]]:
    """Neighbouring parts of one name: a model's label, or prose whose parts occur only together, in several rows."""
    singles, pairs = Counter(map(name_key, known)), Counter[tuple[str, str]]()
    for cell, count in rows.items():
        parts = _parts(cell, separator)
        for before, part in pairwise(["", *parts]):
            singles[name_key(part)] += count
            pairs[name_key(before), name_key(part)] += count * _in_prose(separator, part)
    together = {pair for pair, count in pairs.items() if 1 < count == singles[pair[0]] == singles[pair[1]]}
    return together | {pair for name in known for pair in _neighbours(_parts(name, separator))}


def _names(cell: str, separator: str, bonds: set[tuple[str, str]]) -> list[str]:
    runs: list[list[str]] = []
    for part in _parts(cell, separator):
        if not runs or (name_key(runs[-1][-1]), name_key(part)) not in bonds:
            runs.append([])
        runs[-1].append(part)
    return [label_name(separator.join(run)) for run in runs]


def _unclear(place: str, cell: str, separator: str) -> InputError:
    return InputError(
        f"{place}: is {cell!r} one label or several? Pass --label_delimiter "
        f"'{separator}' to split it, or --label_delimiter none to keep it whole."
    )


def _split_at(separator: str, rows: Counter[str], known: Sequence[str]) -> tuple[dict[str, list[str]], str | None]:
    """Each cell's labels, if the separator joins labels here. Or else a cell that leaves this in doubt, if any."""
    bonds = _bonds(rows, separator, known)
    split = {cell: _names(cell, separator, bonds) for cell in rows}
    keys = {cell: frozenset(map(name_key, names)) for cell, names in split.items()}
    sets = defaultdict(set)  # for each name, the sets of labels that it is in
    for names in [*keys.values(), *(frozenset([name_key(name)]) for name in known)]:
        for name in names:
            sets[name].add(names)
    joined = [cell for cell in rows if len(keys[cell]) > 1]
    anchored = [cell for cell in joined if any(frozenset([name]) in sets[name] for name in keys[cell])]
    if not anchored:
        return {}, next((cell for cell in joined if any(len(sets[name]) > 1 for name in keys[cell])), None)
    # "Kitchen" beside "Kitchen, bath" may be two classes. Labels are sure where two also occur without each other.
    prose = all(_in_prose(separator, part) for cell in anchored for part in _parts(cell, separator)[1:])
    pairs = ((sets[first], sets[second]) for cell in joined for first, second in _neighbours(split[cell]))
    if not prose or any(first - second and second - first for first, second in pairs):
        return split, None
    inside_a_name = any(len(split[cell]) < len(_parts(cell, separator)) for cell in anchored)
    return {}, None if inside_a_name else anchored[0]


def label_splitter(
    cells: Sequence[tuple[str, str]], delimiter: str | None, known: Sequence[str], notes: list[str], plural: bool
) -> Callable[[str], list[str]]:
    """From any of these (place, cell) to its labels. `plural`: the column's name promises several.

    >>> label_splitter([("row 1", "c#|linq"), ("row 2", "linq")], None, [], [], False)("c#|linq")
    ['c#', 'linq']
    """
    rows, places = Counter(cell for _, cell in cells), {cell: place for place, cell in reversed(cells)}
    keys, split = set(map(name_key, known)), dict[str, list[str]]()
    tags = {cell: list(map(label_name, re.findall("<([^>]+)>", cell))) for cell in rows if _TAGS.fullmatch(cell)}
    if delimiter is None and (len(tags) == len(rows) or any(len(names) > 1 for names in tags.values())):
        split = tags
    elif delimiter is None and not any("," in key and _DECIMAL_COMMA.fullmatch(key) for key in keys):
        if not plural and all(map(_DECIMAL_COMMA.fullmatch, rows)):  # 3,5 is three and a half in much of the world
            for cell in rows:
                if "," in cell and not keys.issuperset(cell.split(",")):
                    raise _unclear(places[cell], cell, ",")
        delimiter, split = _infer(rows, places, known)
    elif delimiter and delimiter != "none":
        bonds = _bonds(Counter(), delimiter, known)
        split = {cell: _names(cell, delimiter, bonds) for cell in rows}
    if split and delimiter:
        notes.append(f"Labels were split at {delimiter!r} (see --label_delimiter).")
        whole = (name for names in split.values() for name in names if len(_parts(name, delimiter)) > 1)
        if name := next((name for name in whole if name_key(name) not in keys), None):
            notes.append(f"Parts that only occur together, as in {name!r}, were read as one label.")
    return lambda cell: [cell] if name_key(cell) in keys else split.get(cell, [cell])


def _infer(rows: Counter[str], places: dict[str, str], known: Sequence[str]) -> tuple[str | None, dict[str, list[str]]]:
    """The file's one separator, if it has any, and each cell's labels."""
    found = {mark: _split_at(mark, rows, known) for mark in _SEPARATORS if any(mark in cell for cell in rows)}
    for separator, (split, _) in found.items():
        if split:
            labels = {name_key(name) for names in (known, *split.values()) for name in names}
            for other, cell in ((other, cell) for other in found for cell in rows if separator not in cell):
                if len(parts := _parts(cell, other)) > 1 and labels.issuperset(map(name_key, parts)):
                    raise InputError(
                        f"{places[cell]}: {cell!r} joins labels with {other!r}, and other rows do with {separator!r}. "
                        f"Use one of them, or pass --label_delimiter '{separator}' if this is one label."
                    )
            return separator, split
    for separator, (_, doubtful) in found.items():
        if doubtful:
            raise _unclear(places[doubtful], doubtful, separator)
    return None, {}
