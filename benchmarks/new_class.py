"""Add a class to a trained model from 10 rows, and see what it finds and what the old classes lose.

The old model is trained on two thirds of a cut without its first class in sorted order, with a frozen encoder. The last
third, with that class in it, is the unlabelled texts.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import symneural
from symneural.data import Example

from .common import benchmark_parser, run, stored, write_examples, write_rows
from .cuts import CUTS, Cut

_ROWS = 10
_FROZEN = ("--freeze_leaf_encoder", "true")
WAYS = ("unlabelled texts", "old rows", "nothing else", "from the start")


class Parts(NamedTuple):
    """The training rows of a cut, as a user who adds the class `label` has them."""

    label: str
    old: list[Example]
    new: list[Example]
    unlabelled: list[Example]


def parts(rows: Sequence[Example]) -> Parts:
    label, end = min(label for row in rows for label in row.labels or ()), 2 * len(rows) // 3
    old = [row for row in rows[:end] if row.labels != (label,)]
    return Parts(label, old, [row for row in rows[:end] if row.labels == (label,)][:_ROWS], list(rows[end:]))


def old_model(work: Path, given: Parts) -> Path:
    if not (work / "old/config.json").exists():
        run("train", work / "old", "--train_file", write_examples(work / "old rows", given.old), *_FROZEN)
    return work / "old"


def measure(work: Path, cut: Cut, way: str, split: str) -> dict[str, Any]:
    given = parts(cut.train)
    old = old_model(work, given)
    rows = given.new if way in ("unlabelled texts", "nothing else") else given.old + given.new
    flags: list[Any] = ["--train_file", write_examples(work / "rows", rows), *_FROZEN]
    if way != "from the start":
        flags += ["--model_name_or_path", old]
    if way == "unlabelled texts":
        flags += ["--unlabelled_file", write_rows(work / "texts.jsonl", ({"text": x.text} for x in given.unlabelled))]
    run("train", work / way, *flags)
    found = symneural.compare(old, work / way, write_examples(work / split, getattr(cut, split)))
    new_class, shared = found["labels"][given.label], found["scores"]["accuracy_on_shared_labels"]
    return {
        "old_model": f"{len(given.old)} rows, {' '.join(_FROZEN)}",
        "label": given.label,
        "label_rows": new_class["support"],
        "recall": new_class["new_recall"],
        "precision": new_class["new_precision"],
        "old_classes_before": shared["old"],
        "old_classes_after": shared["new"],
    }


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--cuts", nargs="+", default=["agnews", "banking77"], choices=list(CUTS))
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS, help="what there is beside the new rows")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    args = parser.parse_args()
    for name in args.cuts:
        work, cut = args.work / f"new-class-{name}", CUTS[name](args.data)
        for way in args.ways:
            stored("new_class", f"{name}/{way}/{args.split}", partial(measure, work, cut, way, args.split), args.again)


if __name__ == "__main__":
    main()
