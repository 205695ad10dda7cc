"""Divide rows so that duplicates stay together, each label is spread evenly, and a few edits move few other rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from .duplicates import rows_by_text
from .errors import InputError
from .example import Example

_KEPT_ROWS = 2  # of each label, for training
_EXPECTED_ROWS = 5  # by chance, a sample lacks a label that should have so many less than once in 100 times


def _chance(seed: int, value: object) -> float:
    """A number between 0 and 1 that looks random, and depends on nothing else."""
    return int.from_bytes(hashlib.sha256(ascii((seed, value)).encode()).digest()[:8]) / 2**64


def spread_groups(examples: Sequence[Example], seed: int) -> list[list[int]]:
    """The positions of each text's rows, in an order of which any stretch has about its share of each set of labels."""
    groups = rows_by_text(examples)
    strata = defaultdict(list)
    for key, rows in groups.items():
        strata[min(examples[row].labels or () for row in rows)].append(key)
    places = {}
    for labels, keys in strata.items():
        offset = _chance(seed, labels)
        for rank, key in enumerate(sorted(keys, key=lambda key: _chance(seed, key))):
            places[key] = (rank + offset) / len(keys)
    return [groups[key] for key in sorted(groups, key=places.__getitem__)]


def lost_labels(examples: Sequence[Example], count: int | None) -> list[str]:
    """The labels that the first `count` rows lack, if that is more than chance or leaves one class of several."""
    first = examples[:count]
    kept = {example.labels or () for example in first}
    names = {label for labels in kept for label in labels}
    lost = Counter(label for example in examples for label in example.labels or () if label not in names)
    alike = len(kept) == 1 < len(first)
    return [label for label, rows in lost.items() if alike or rows * len(first) >= _EXPECTED_ROWS * len(examples)]


def first_training_rows(name: str, examples: Sequence[Example], count: int | None) -> list[Example]:
    """Those that --max_train_samples takes."""
    if lost := lost_labels(examples, count):
        raise InputError(
            f"{name}: --max_train_samples takes the first {count} rows, and none of them has the label {lost[0]!r}, "
            "as in a file that is sorted by label. Take more rows, or pass --shuffle_train_dataset."
        )
    return list(examples[:count])


def hold_out(examples: Sequence[Example], count: int, seed: int) -> tuple[list[Example], list[Example]]:
    """The training rows and the held-out rows, each in their given order.

    Fewer than `count` are held out where more would part duplicates, take a row whose labels are unknown, or leave a
    label with fewer than two training rows.
    """
    left = Counter(label for example in examples for label in example.labels or ())
    held: set[int] = set()
    for rows in spread_groups(examples, seed):
        if len(held) + len(rows) > count or any(examples[row].labels is None for row in rows):
            continue
        taken = Counter(label for row in rows for label in examples[row].labels or ())
        if all(left[label] - number >= _KEPT_ROWS for label, number in taken.items()):
            left.subtract(taken)
            held.update(rows)
    train = [example for row, example in enumerate(examples) if row not in held]
    return train, [examples[row] for row in sorted(held)]
