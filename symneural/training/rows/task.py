"""Which labels a model learns from some rows, and whether a text has one or several."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...data import Corpus, InputError
from ...data.tables import name_key

# A column holds ids or measurements, and not classes, if it has more values than this, and than this share of rows.
_MANY_LABELS, _MANY_LABELS_PER_ROW = 50, 0.9
_STRAY_SHARE = 0.03  # so few rows with no label or several do not make the data multi-label
_SEVERAL_SHARE = 0.1  # of rows with several labels, so many are slips where the model already gives one


@dataclass(frozen=True)
class Task:
    """What a classifier predicts. `nothing_label` is a class of the data that it gives as no label."""

    labels: list[str]
    multi_label: bool
    nothing_label: str | None


def leave_out_strays(train: Corpus) -> None:
    """Keep single-label data so, where a few rows have no label or several."""
    regular = [example for example in train.examples if len(example.labels or ()) == 1]
    strays = len(train.examples) - len(regular)
    if 0 < strays <= _STRAY_SHARE * len(train.examples):
        train.examples = regular
        train.label_order = [label for label in train.label_order if train.label_counts().get(label)]
        train.notes.append(
            f"Training leaves out {strays} row(s) with no label or several, as all the others have one. "
            "--problem_type multi_label_classification keeps them, and lets a text have any number."
        )


def keep_one_label(train: Corpus, nothing_label: str | None) -> None:
    """Fit the rows to a classifier that gives one class, and is trained further. `nothing_label` is its own."""
    rows = train.examples
    if nothing_label is not None:
        rows = [row if row.labels or row.unknown_labels else replace(row, labels=(nothing_label,)) for row in rows]
    several = [row for row in rows if len(row.labels or ()) > 1]
    train.examples = [row for row in rows if len(row.labels or ()) == 1]
    other_way = "--problem_type multi_label_classification lets a text have any number."
    if len(several) > _SEVERAL_SHARE * len(rows):
        raise InputError(
            f"{train.name}: the model gives each text one label, and {len(several)} of the {len(rows)} rows have "
            f"several, such as {several[0].text[:60]!r}. Mend them, or change the model: {other_way}"
        )
    if not train.examples:
        raise InputError(f"{train.name}: the model gives each text one label, and no row has one. {other_way}")
    if strays := len(rows) - len(train.examples):
        train.label_order = [label for label in train.label_order if train.label_counts().get(label)]
        train.notes.append(
            f"Training leaves out {strays} row(s) with no label or several, as the model gives one. {other_way}"
        )


def rare_labels_warning(train: Corpus) -> str | None:
    if rare := [label for label, count in train.label_counts().items() if 0 < count <= 2]:
        return f"{len(rare)} label(s) have only one or two rows, too few to learn from: {', '.join(rare[:10])}."
    return None


def _check_classes(train: Corpus, described: Collection[str]) -> None:
    """Refuse rows that cannot teach a classifier on their own."""
    labels = list(train.label_counts())
    if not labels:
        raise InputError(f"{train.name}: no row has a label in {', '.join(train.label_columns)}.")
    if len(labels) == 1 and not train.multi_label:
        raise InputError(f"{train.name}: every row has the label {labels[0]!r}, so there is nothing to tell apart.")
    if (
        len(set(labels).difference(described)) > max(_MANY_LABELS, _MANY_LABELS_PER_ROW * len(train.examples))
        and not train.multi_label
    ):
        raise InputError(
            f"{train.name}: nearly every row has a label of its own in {train.label_columns[0]!r}, as ids or "
            "measurements do. Choose a column of classes with --label_column_name."
        )


def _is_multi_label(train: Corpus, problem_type: str | None) -> bool:
    if problem_type == "single_label_classification" and train.multi_label:
        odd = next(example for example in train.examples if len(example.labels or ()) != 1)
        raise InputError(
            f"{train.name}: {odd.text[:60]!r} has {len(odd.labels or ())} labels, but --problem_type says one."
            + ("" if odd.labels else " --skip_unlabelled leaves out such rows.")
        )
    return train.multi_label or problem_type == "multi_label_classification"


def find_task(
    train: Corpus,
    problem_type: str | None,
    nothing_label: str | None,
    known: Sequence[str],
    described: Collection[str] = (),
) -> Task:
    """`known` are a checkpoint's labels, which keep their ids if the data has the same ones."""
    _check_classes(train, described)
    task = _task(train, list(train.label_counts()), problem_type, nothing_label)
    return replace(task, labels=list(known)) if set(known) == set(task.labels) else task


def continued_task(
    train: Corpus,
    old: Task,
    problem_type: str | None,
    nothing_label: str | None,
    keep: bool,
    described: Collection[str] = (),
) -> Task:
    """The task of a classifier that is trained further: with `keep` its own and any new labels, or else the rows'."""
    classes = old.labels + ([] if old.nothing_label is None else [old.nothing_label])
    added = [label for label in train.label_counts() if label not in classes]
    if not keep:
        inherited = old.nothing_label if old.nothing_label in train.label_counts() else None
        return find_task(train, problem_type, nothing_label or inherited, old.labels, described)
    problem_type = problem_type or ("multi_label_classification" if old.multi_label else None)
    return _task(train, classes + added, problem_type, nothing_label or old.nothing_label)


def task_changes(old: Task, new: Task) -> str | None:
    """How a classifier's labels and task change, in words."""
    added = [label for label in new.labels if label not in old.labels]
    dropped = [label for label in old.labels if label not in (*new.labels, new.nothing_label)]
    changes = []
    if added:
        changes.append(f"Labels added: {', '.join(added)}.")
    if dropped:
        changes.append(f"Labels dropped: {', '.join(dropped)}.")
    if old.multi_label != new.multi_label:
        changes.append(f"The model becomes {'multi' if new.multi_label else 'single'}-label.")
    return " ".join(changes) or None


def _task(train: Corpus, labels: list[str], problem_type: str | None, nothing_label: str | None) -> Task:
    multi_label = _is_multi_label(train, problem_type)
    if nothing_label is not None:
        named = [label for label in labels if name_key(label) == name_key(nothing_label)]
        if not named or len(labels) == 1:
            raise InputError(
                f"--nothing_label must be one of several labels in the data, which has: {', '.join(labels)}."
            )
        if problem_type == "single_label_classification":
            raise InputError("--nothing_label makes a model that may give no label, so leave out --problem_type.")
        nothing_label, multi_label = named[0], True
        if both := [row for row in train.examples if nothing_label in (row.labels or ()) and len(row.labels or ()) > 1]:
            raise InputError(f"{train.name}: {both[0].text[:60]!r} has both --nothing_label and another label.")
        labels.remove(nothing_label)
    return Task(labels, multi_label, nothing_label)
