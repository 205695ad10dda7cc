"""Read the rows that the data flags name."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...data import Corpus, Example, InputError, ReadOptions, read_corpus, read_dataset, read_texts
from ...data.options import for_model
from ...data.splitting import lost_labels
from ..arguments import ClassificationDataArguments
from .sources import choose_split, load_splits

# Rows that are already read, or a function that takes `read_corpus`'s arguments after the path.
Source = Corpus | Callable[..., Corpus]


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
