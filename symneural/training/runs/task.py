"""From the data flags to a classification task: the splits, the labels, and rows that a model takes."""

import hashlib
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from modeling_symneural.text.label_paths import lies_under
from modeling_symneural.text.tokenizing import given_split_rows, tokenize

from ...data import Corpus, Example, InputError, ReadOptions, read_corpus, read_dataset, read_texts
from ...data.options import for_model
from ...data.splitting import lost_labels
from ...data.tables import name_key
from ...data.weights import weight_of
from ..arguments import ClassificationDataArguments
from .sources import choose_split, load_splits
from .span_rows import SPAN_INPUTS, token_spans

# Rows that are already read, or a function that takes `read_corpus`'s arguments after the path.
Source = Corpus | Callable[..., Corpus]

_ROWS_PER_TOKENIZER_CALL = 1024
# A column holds ids or measurements, and not classes, if it has more values than this, and than this share of rows.
_MANY_LABELS, _MANY_LABELS_PER_ROW = 50, 0.9
_STRAY_SHARE = 0.03  # so few rows with no label or several do not make the data multi-label
_SEVERAL_SHARE = 0.1  # of rows with several labels, so many are slips where the model already gives one
_UNKNOWN = -100


@dataclass(frozen=True)
class Task:
    """What a classifier predicts. `nothing_label` is a class of the data that it gives as no label."""

    labels: list[str]
    multi_label: bool
    nothing_label: str | None


class LabelledRows(torch.utils.data.Dataset):
    """Token ids and multi-hot labels. Gold spans reach the model only with `spans`.

    An example without labels is a neutral text. In a `multi_label` task, a row's unknown labels are -100.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        tokenizer: Any,
        label2id: dict[str, int],
        max_length: int,
        spans: bool = False,
        multi_label: bool = False,
    ) -> None:
        self.examples, self.label2id = examples, label2id
        self.rows: list[dict[str, Any]] = []
        self.truncated, self._multi_label = 0, multi_label
        self.weights = np.array([weight_of(example) for example in examples])
        self._weighted = bool((self.weights != 1).any())
        self._taught = any(example.probabilities for example in examples)
        for first in range(0, len(examples), _ROWS_PER_TOKENIZER_CALL):
            items = [example.item for example in examples[first : first + _ROWS_PER_TOKENIZER_CALL]]
            encoded, cut = tokenize(tokenizer, items, max_length)
            self.truncated += sum(cut)
            given = given_split_rows(encoded, items)
            for index, ids in enumerate(encoded["input_ids"]):
                self.rows.append({"input_ids": ids} | ({"given_splits": given[index]} if given else {}))
                if spans:
                    self.rows[-1] |= token_spans(examples[first + index], encoded["offset_mapping"][index], label2id)

    def balance(self) -> None:
        """Weigh the rows so that each label, and the rows without one, have the same total. A row averages 1."""
        gold = np.array([(self[row]["labels"] == 1).tolist() for row in range(len(self))])
        gold = np.column_stack([gold, ~gold.any(1)])
        weights = self.weights * (gold / np.maximum(gold.sum(0), 1)).max(1)
        self.weights, self._weighted = weights / weights.mean(), True

    def digest(self) -> str:
        """It changes with the rows, their order, their labels and the tokenizer."""
        digest = hashlib.sha256()
        for row, example in zip(self.rows, self.examples, strict=True):
            digest.update(ascii((list(map(int, row["input_ids"])), example.labels, example.tree)).encode())
            more = [row[name] for name in SPAN_INPUTS if name in row] + [*(example.probabilities or {}).values()]
            more += [*example.unknown_labels, *{weight_of(example)} - {1.0}]
            if more:
                digest.update(ascii(more).encode())
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        example, labels = self.examples[index], torch.zeros(len(self.label2id))
        labels[[self.label2id[name] for name in example.labels or () if name in self.label2id]] = 1
        row = self.rows[index] | {"labels": labels} | ({"neutral": True} if example.labels is None else {})
        if self._weighted:
            row["row_weights"] = torch.tensor(self.weights[index], dtype=torch.float32)
        if self._taught:
            row["target_probabilities"] = wanted = labels.clone()
            for name in self.label2id.keys() & (example.probabilities or {}):
                wanted[self.label2id[name]] = (example.probabilities or {})[name]
        if self._multi_label:
            labels[[self.label2id[name] for name in example.unknown_labels if name in self.label2id]] = _UNKNOWN
        elif example.labels and not labels.any():  # if it is a parent, the class is one of its children
            labels[[index for name, index in self.label2id.items() if lies_under(name, example.labels[0])]] = _UNKNOWN
        return row


def _sources(data: ClassificationDataArguments, predict: bool) -> dict[str, Source]:
    """The splits that the flags name. A file takes the place of a data set's split."""
    sources: dict[str, Source] = {}
    if data.dataset_name:
        splits = load_splits(data.dataset_name, data.dataset_config_name)
        names = {
            "train": choose_split(splits, data.train_split_name),
            "eval": choose_split(splits, data.validation_split_name, ("validation", "valid", "dev")),
            "predict": choose_split(splits, data.test_split_name, ("test",) * predict),
        }
        for role, name in names.items():
            if name:
                sources[role] = partial(read_dataset, splits[name], f"{data.dataset_name} ({name})")
    files = {"train": data.train_file, "eval": data.validation_file, "predict": data.test_file}
    return sources | {role: partial(read_corpus, path) for role, path in files.items() if path}


def _read(source: Source, options: ReadOptions, known: Sequence[str], need_labels: bool) -> Corpus:
    """A corpus that the run may change."""
    if not isinstance(source, Corpus):
        return source(options, known_labels=known, need_labels=need_labels)
    if not source.examples or (need_labels and not source.labelled):
        raise InputError(f"{source.name}: it has no {'labels' if source.examples else 'rows'}.")
    return replace(source, examples=list(source.examples), notes=list(source.notes))


def read_splits(
    data: ClassificationDataArguments,
    predict: bool,
    known: Sequence[str],
    own_parser: bool,
    given: Mapping[str, Source] | None = None,
    options: ReadOptions | None = None,
) -> dict[str, Corpus]:
    """Those of "train", "eval" and "predict" that are `given` or that the flags name, all read before any training.

    The training split comes whole, as all its rows decide the labels and the task type. A model that learns its
    `own_parser` from given trees is scored without them. `options` take the place of those in `data`.
    """
    sources = _sources(data, predict) | dict(given or {})
    corpora, pairs, options = {}, data.sentence_pairs, for_model(options or data)
    if "train" in sources:
        if data.weight_column_name and isinstance(sources["train"], Corpus):
            raise InputError("--weight_column_name needs a table, and these rows are already read.")
        weighed = replace(options, weight_column=data.weight_column_name)
        train = corpora["train"] = _read(sources["train"], weighed, known, need_labels=True)
        if blank := sum(example.blank for example in train.examples):
            # They teach nothing, and a row of totals would bring a label of its own.
            train.examples = [example for example in train.examples if not example.blank]
            train.notes.append(f"Training leaves out the {blank} row(s) with no text.")
        if not train.examples:
            raise InputError(f"{train.name}: no row has a text.")
        if data.shuffle_train_dataset:
            random.Random(data.shuffle_seed).shuffle(train.examples)
        train.label_order = list(train.label_counts())
        known, pairs = [*known, *train.label_order], train.pairs
        options = replace(options, model_columns=train.text_columns, model_delimiter=train.text_delimiter)
    held_out = replace(options, sentence_pairs=pairs, tree_column_name=None if own_parser else data.tree_column_name)
    for role, limit in (("eval", data.max_eval_samples), ("predict", data.max_predict_samples)):
        if role in sources:
            corpora[role] = _read(sources[role], held_out, known, need_labels=role == "eval")
            if lost := lost_labels(corpora[role].examples, limit):
                corpora[role].notes.append(f"The first {limit} rows lack the label {lost[0]!r}, so scores may mislead.")
            corpora[role].examples = corpora[role].examples[:limit]
    return corpora


def read_neutral(data: ClassificationDataArguments) -> list[Example]:
    if data.neutral_file is None:
        return []
    options = ReadOptions(sentence_pairs=False, encoding=data.encoding, tree_column_name=data.tree_column_name)
    if texts := [replace(row, columns={}) for row in read_texts(data.neutral_file, options) if row.text.strip()]:
        return texts
    raise InputError(f"{data.neutral_file}: the file has no texts.")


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
