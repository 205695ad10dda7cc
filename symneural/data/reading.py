"""The ways in: from a file, a data set or objects in memory to texts with labels."""

import os
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .columns import TextReader
from .corpus import Corpus, make_corpus
from .errors import InputError
from .example import Example
from .exports import plain_table
from .formats import open_table
from .formats.hub_datasets import class_names, dataset_table
from .formats.in_memory import category_names, read_frame, read_records
from .labelling import gold
from .labelling.label_columns import numbered_like, with_slots
from .labelling.labels import common_spellings, label_name, sort_labels
from .labelling.levels import with_levels
from .labelling.unknown_labels import ever_says_no, unmentioned
from .options import ReadOptions
from .tables import Row, Table


def _corpus(
    table: Table, options: ReadOptions, known: Sequence[str], need_labels: bool, classes: Mapping[str, list[Any]]
) -> Corpus:
    """classes: by column, the order that the source gives its labels."""
    table, options = with_levels(plain_table(table, options), options, known, required=need_labels)
    corpus = make_corpus(table, options, known, need_labels)
    order = list(map(label_name, classes.get(corpus.label_columns[0], []))) if corpus.label_columns else []
    if order and corpus.label_counts().keys() <= set(order):
        corpus.label_order = order
    return corpus


def read_corpus(
    path: str | Path, options: ReadOptions | None = None, *, known_labels: Sequence[str] = (), need_labels: bool = True
) -> Corpus:
    """All rows of a file. `known_labels` are those of a model or a training set, whose spelling wins."""
    options = options or ReadOptions()
    return _corpus(open_table(Path(path), options, plain_lines=not need_labels), options, known_labels, need_labels, {})


def read_dataset(
    dataset: Any, name: str, options: ReadOptions, *, known_labels: Sequence[str] = (), need_labels: bool = True
) -> Corpus:
    """All rows of a `datasets.Dataset`. Its own class ids are kept."""
    rows = dataset.with_format(None)  # plain values, whatever format the user set
    table = dataset_table(name, rows, dataset.features) if dataset.features else read_records(name, rows)
    return _corpus(table, options, known_labels, need_labels, class_names(dataset.features))


def _is_a(source: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: where the module is not imported, no object is of its classes."""
    return module in sys.modules and isinstance(source, tuple(getattr(sys.modules[module], name) for name in classes))


def read_data(
    source: Any,
    options: ReadOptions | None = None,
    *,
    name: str = "data",
    known_labels: Sequence[str] = (),
    need_labels: bool = True,
) -> Corpus:
    """All rows of a path, a pandas DataFrame, a `datasets.Dataset`, or a list of dicts or of texts.

    Columns and labels are found as in a file. Messages call a source that is no path by `name`.

    >>> read_data([{"text": "play jazz", "label": 1}, {"text": "call Kim", "label": 0}]).examples[0].labels
    ('1',)
    """
    options = options or ReadOptions()
    if isinstance(source, str | os.PathLike):
        return read_corpus(Path(source), options, known_labels=known_labels, need_labels=need_labels)
    if _is_a(source, "datasets", "Dataset", "IterableDataset"):
        return read_dataset(source, name, options, known_labels=known_labels, need_labels=need_labels)
    if _is_a(source, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"{name}: this has the splits {', '.join(map(str, source))}. Give one of them.")
    if _is_a(source, "pandas", "DataFrame"):
        return _corpus(read_frame(name, source), options, known_labels, need_labels, category_names(source))
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise InputError(
            f"{name}: expected a path, a DataFrame, a Dataset or a list of dicts, not {type(source).__name__}."
        )
    return _corpus(read_records(name, source), options, known_labels, need_labels, {})


def _gold_columns(table: Table, options: ReadOptions, known: Sequence[str]) -> list[str]:
    """The label columns of a file that need not have any: in doubt, none."""
    try:
        return gold.named_label_columns(table, options) or gold.known_label_columns(table, known)
    except InputError:
        if options.label_column_name:
            raise
        return []


def _cells_key(row: Row, columns: list[str]) -> str:
    return repr([row[1].get(column) for column in columns])


def _gold_by_cells(
    table: Table, reader: TextReader, columns: list[str], options: ReadOptions, known: Sequence[str]
) -> tuple[list[str], dict[str, list[str] | None]]:
    """The label columns, and the labels for each `_cells_key`. All cells decide that, so it uses up the rows."""
    candidates, seen, rows = columns + numbered_like(table, columns), Counter[str](), []
    for row in table.rows:
        if not gold.why_no_gold(table, row, columns, reader):
            seen[key := _cells_key(row, candidates)] += 1
            if seen[key] <= 2:  # a third row of the same tells nothing new
                rows.append((row[0], {column: row[1].get(column) for column in candidates}))
    columns = columns if options.label_column_name else with_slots(table, rows, columns)
    sets = gold.label_sets(table, rows, columns, options, known, []) if rows else []
    return columns, {_cells_key(row, columns): names for row, names in zip(rows, sets, strict=True)}


def read_texts(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    known_labels: Sequence[str] = (),
    notes: list[str] | None = None,
) -> Iterator[Example]:
    """Stream a file's texts, each with the other columns of its row.

    With a model's `known_labels`, the rows get their gold labels if the file has a column of them. At the end,
    `notes` gets what was skipped or assumed.
    """
    flags = options or ReadOptions()

    def opened() -> Table:
        return plain_table(open_table(Path(path), flags, plain_lines=True), flags)

    table = opened()
    own_columns = table.columns
    table, options = with_levels(table, flags, known_labels) if known_labels else (table, flags)
    added = set(table.columns) - set(own_columns)
    reader = TextReader(table, options)
    columns = _gold_columns(table, options, known_labels) if known_labels else []
    if columns:
        again, _ = with_levels(opened(), flags, known_labels)
        columns, label_sets = _gold_by_cells(again, reader, columns, options, known_labels)
    partial = bool(columns) and ever_says_no(gold.row_verdicts(table, table.first_rows(), columns))
    for position, row in enumerate(table.rows):
        labels, unknown = None, tuple[str, ...]()
        if columns and not gold.why_no_gold(table, row, columns, reader):
            names = label_sets.get(_cells_key(row, columns))
            [said] = gold.row_verdicts(table, [row], columns) if partial else [None]
            if names is not None and (names or said or not partial):
                labels = tuple(sort_labels(set(common_spellings(names, known_labels, []).values())))
                unknown = unmentioned(said, known_labels)
        others = {name: value for name, value in row[1].items() if name not in (*reader.columns, *added)}
        index = position + bisect_left(table.skipped, row[0])
        yield replace(reader.read(row), labels=labels, unknown_labels=unknown, columns=others, index=index)
    if notes is not None:
        notes += table.notes + reader.notes()
