"""Held-out rows: taking them from the training rows, and what a run says about them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modeling_symneural.text.unread import Unread

from ...data import Corpus, InputError
from ...data.duplicates import text_key
from ...data.splitting import hold_out
from ...evaluation.baseline import tf_idf_baseline
from ..rows.span_rows import has_spans
from ..rows.task import Task
from .ignored_phrases import as_read

# Unasked, a run holds out a share of the rows that go beyond the first few of each label, if that comes to enough.
_SHARE, _FIRST_ROWS_PER_LABEL, _LEAST_ROWS, _MOST_ROWS = 0.1, 20, 40, 400
_SEED = 0  # not the run's, so that two seeds learn from the same rows


def split_off(
    train: Corpus, task: Task, share: float | None, keep_spans: bool, unread: Unread
) -> tuple[Corpus, Corpus | None]:
    """The rows to train on, and the held-out ones. With `keep_spans`, rows that have spans all train.

    Rows that the model reads alike stay on one side.
    """
    if share is None:
        count = min(int(_SHARE * (len(train.examples) - _FIRST_ROWS_PER_LABEL * len(task.labels))), _MOST_ROWS)
        count = count if count >= _LEAST_ROWS else 0
    else:
        count = round(share * len(train.examples))
    read = as_read(train.examples, unread)
    trained = {text_key(row) for row in read if keep_spans and has_spans(row)}
    candidates = [row for row in read if not trained or text_key(row) not in trained]
    taken = set(map(id, hold_out(candidates, count, _SEED)[1] if count else []))
    held = [example for example, row in zip(train.examples, read, strict=True) if id(row) in taken]
    if not any(label in task.labels for example in held for label in example.labels or ()):
        if share:
            raise InputError(f"--validation_split {share:g} finds no rows to spare: each label keeps two for training.")
        return train, None
    rest = [example for example, row in zip(train.examples, read, strict=True) if id(row) not in taken]
    return replace(train, examples=rest), replace(train, name=f"{train.name} (held out)", examples=held, notes=[])


def beside_baseline(
    corpora: Mapping[str, Corpus], task: Task, metrics: Mapping[str, Any], unread: Unread
) -> tuple[str, dict[str, float]]:
    """The model's held-out score beside that of TF-IDF, in words and as metrics."""
    train, held = (as_read(corpora[role].examples, unread) for role in ("train", "eval"))
    if not (scores := tf_idf_baseline(train, held, task.nothing_label)):
        return "", {}
    name, key = ("Micro-F1", "micro_f1") if task.multi_label else ("Accuracy", "accuracy")
    sample = f", from {scores['train_rows']} of the training rows" if scores["train_rows"] < len(train) else ""
    line = f"{name} on {len(held)} held-out rows: {metrics[f'eval_{key}']:.1%}. TF-IDF gets {scores[key]:.1%}{sample}."
    return line, {f"tf_idf_{key}": scores[key] for key in ("accuracy", "micro_f1", "macro_f1")}
