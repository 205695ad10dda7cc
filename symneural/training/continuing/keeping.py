"""Decide how a run keeps what a classifier knows, and warn where it cannot."""

import math
import os
import statistics
from dataclasses import replace
from typing import Any

from modeling_symneural.methods.method_table import method_of

from ...data import Example, InputError
from ...data.weights import WeightedExample, weight_of
from ..recipes.recipe import Recipe
from ..rows.splits import Source
from ..run_plan import Run
from ..teaching.taught_rows import read_unlabelled

_MOST_CORRECTIONS = 500  # more rows are a training set
_ENOUGH_ROWS = 20  # so many keep a label alive, as do half of those that it was learned from
_UPDATES, _UPDATES_OF_AN_ENCODER = 150, 50
_LEAST_EPOCHS, _MOST_EPOCHS = 20, 150  # of a rehearsal with up to `_MOST_CORRECTIONS` rows
_SHARDING = ("ACCELERATE_USE_FSDP", "ACCELERATE_USE_DEEPSPEED")
_SHOWN_LABELS = 10


def _classes(task: Any, labels: list[str]) -> list[str]:
    return labels if task.nothing_label is None else [*labels, task.nothing_label]


def _named(labels: list[str]) -> str:
    more = len(labels) - _SHOWN_LABELS
    return ", ".join(labels[:_SHOWN_LABELS]) + (f" and {more} more" if more > 0 else "")


def _loses_head(run: Run) -> bool:
    """Whether the head starts afresh, or reads its weights in another way."""
    old, new = run.start.config, run.config
    if old.head != "yield" and old.label_names != run.task.labels:
        return True
    before, after = method_of(old).head, method_of(new).head
    return (old.head, before.layout, before.has_priors) != (new.head, after.layout, after.has_priors)


def _bar_to_rehearsal(run: Run) -> str | None:
    """Why the run cannot rehearse, if it cannot."""
    if run.start.classifier is None:
        return f"needs a classifier of ours to start from, which {run.start.name} is not"
    old, new = run.start.config, run.config
    sharded = run.args.deepspeed or run.args.fsdp or {"true"} & {os.environ.get(name) for name in _SHARDING}
    kind = "multi-label" if old.multi_label else "single-label"
    dropped = [label for label in old.label_names if label not in run.task.labels]
    bars = {
        f"needs the head 'yield', not {new.head!r}": new.head != "yield",
        "needs the model's own head and recipe, which this run changes": _loses_head(run),
        f"needs a model that stays {kind}": old.multi_label != new.multi_label,
        f"needs all the old labels, and this run drops {_named(dropped)}": dropped,
        "does not work with given trees": new.needs_trees,
        "does not work with FSDP or DeepSpeed": sharded,
    }
    return next((reason for reason, holds in bars.items() if holds), None)


def kept_classes(run: Run) -> list[str]:
    """The old classes that the new model has too."""
    old: Any = run.start.classifier
    return [label for label in _classes(old, old.label_names) if label in _classes(run.task, run.task.labels)]


def thin_labels(run: Run) -> list[str]:
    """The old labels that stay, and that have too few rows now to be learned from those alone."""
    record = getattr(run.start.classifier, "training_record", None) or {}
    before = {} if record.get("rehearsed") else record.get("label_counts", {})
    counts, kept = run.corpora["train"].label_counts(), kept_classes(run)
    return [name for name in kept if counts.get(name, 0) < min(before.get(name, 2 * _ENOUGH_ROWS) / 2, _ENOUGH_ROWS)]


def _wants_rehearsal(run: Run) -> bool:
    """Unasked: for a few rows that are corrections, and for rows that cannot stand for the old ones."""
    corrections = run.data_args.train_on_spans and len(run.corpora["train"].examples) <= _MOST_CORRECTIONS
    return run.teacher is None and (corrections or bool(thin_labels(run)))


def with_rehearsal(run: Run, own_texts: bool, unlabelled: Source | None) -> Run:
    """Hold the model to what it answered before, if that is asked for or needed.

    With `own_texts` the user has given texts for that: `unlabelled`, or else those of `--unlabelled_file`.
    """
    train, asked = run.corpora.get("train"), run.model_args.rehearse
    if train is None:
        if own_texts:
            raise InputError("This run only scores, so nothing would read --unlabelled_file.")
        return run
    if own_texts and asked is False:
        raise InputError("With --rehearse false and no --teacher, nothing would read --unlabelled_file.")
    bar = _bar_to_rehearsal(run)
    if (asked or own_texts) and bar:
        raise InputError(f"{'--rehearse' if asked else 'Without a --teacher, --unlabelled_file'} {bar}.")
    if asked is None:
        asked = own_texts or (not bar and _wants_rehearsal(run))
    if not asked:
        return run
    others = "made-up texts. --unlabelled_file gives real ones"
    if own_texts:
        texts = read_unlabelled(replace(run.data_args, max_train_samples=None), unlabelled, train)
        run, others = replace(run, rehearsed=texts.examples), f"the texts of {texts.name}"
    summary = f"The model learns these rows, and keeps its answers on {others}."
    least = min(math.ceil(_LEAST_EPOCHS * _MOST_CORRECTIONS / len(train.examples)), _LEAST_EPOCHS)
    # One linear layer cannot learn a few odd rows without changing the rest, so a phrase reader's encoder learns too.
    tunes = run.recipe.tunes_encoder and run.start.config.reads_phrases
    length: dict[str, Any] = {"updates": _UPDATES_OF_AN_ENCODER if tunes else _UPDATES, "epochs": (least, _MOST_EPOCHS)}
    recipe = Recipe(summary, run.recipe.settings, tunes_encoder=tunes, unused=run.recipe.unused, **length)
    return replace(run, rehearse=True, recipe=recipe)


def with_new_labels_weighed(run: Run) -> Run:
    """Among many old rows, the few of a new label count as much together as those of a typical old one."""
    old, train = run.start.classifier, run.corpora.get("train")
    if old is None or train is None or run.rehearse or run.model_args.class_weights:
        return run
    counts, known = train.label_counts(), _classes(old, old.label_names)
    typical = statistics.median(counts.get(label, 0) for label in known)
    factors = {label: typical / count for label, count in counts.items() if label not in known and 0 < count < typical}
    if not factors:
        return run
    weights = [
        weight_of(row) * max([1, *(factors.get(label, 1) for label in row.labels or ())]) for row in train.examples
    ]
    mean = statistics.mean(weights)
    rows: list[Example] = [
        WeightedExample(**vars(row) | {"weight": weight / mean})  # type: ignore[arg-type]
        for row, weight in zip(train.examples, weights, strict=True)
    ]
    return replace(run, corpora=run.corpora | {"train": replace(train, examples=rows)})


def loss_warnings(run: Run) -> list[str]:
    """What the classifier that the run starts from may lose, unless a flag has asked for just that."""
    if (old := run.start.classifier) is None:
        return []
    messages, task, thin = [], run.task, thin_labels(run)
    if _loses_head(run):
        messages.append(
            f"The head of {run.start.name} does not fit this recipe or task, so the labels are learned anew from these "
            f"rows alone{f', which have few or none of {_named(thin)}' if thin else ''}."
        )
    elif thin and not run.rehearse:
        advice = "" if _bar_to_rehearsal(run) else ", or pass --rehearse"
        messages.append(
            f"The model may forget {_named(thin)}, of which there are few rows or none. Add old rows{advice}."
        )
    elif run.rehearse and not run.rehearsed and set(task.labels) - set(old.label_names):
        messages.append(
            "Without the old rows or --unlabelled_file, a new label is found only in texts that are much like its rows."
        )
    return messages
