"""`symneural.themes`, and the part of it that the command shares."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import Example, InputError, ReadOptions
from ..data.dates import ORDERS, read_dates
from ..data.other_columns import find_column, texts_with_columns
from ..grouping.clusters import fewest_texts
from ..grouping.groups import Mention, find_groups, mentions_of
from ..inference import explained, progress, read_options_for
from ..keywords import flag_values
from ..rendering.spans import drawn_spans
from .changes import Subject, find_changes
from .findings import Findings, Label, Text
from .splits import PERIODS, Split, by_period, by_value

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline


def read_splits(
    rows: Sequence[Example], by: Sequence[str], date: str | None, period: str | None, date_order: str | None
) -> tuple[Split | None, list[Split]]:
    """The periods, and the values of each column of `by`."""
    for name, value, choices in (("period", period, PERIODS), ("date_order", date_order, ORDERS)):
        if value not in (None, *choices):
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        if value and date is None:
            raise InputError(f"--{name} needs --date, the column of the dates.")
    columns = dict.fromkeys(find_column(name, rows, "--by") for name in by)
    splits = [by_value(column, [row.columns.get(column) for row in rows]) for column in columns]
    if date is None:
        return None, splits
    date = find_column(date, rows, "--date")
    cells = {row.index_or(place): row.columns.get(date) for place, row in enumerate(rows)}
    return by_period(date, read_dates(date, cells, date_order), period or "month"), splits


def group_results(
    results: Iterable[tuple[Example, dict[str, Any]]], nothing_label: str | None = None
) -> tuple[list[Text], list[Label]]:
    """Each label's themes. `nothing_label` is the class that no label stands for."""
    texts: list[Text] = []
    rows: dict[str, list[int]] = defaultdict(list)
    mentions: dict[str, list[Mention]] = defaultdict(list)
    for place, (example, result) in enumerate(results):
        spans = drawn_spans(result["text"], result["spans"])
        texts.append(Text(example.index_or(place), result["text"], [(x["start"], x["end"], x["label"]) for x in spans]))
        for name in [label["label"] for label in result["labels"]] or filter(None, [nothing_label]):
            rows[name].append(place)
        for name, mention in mentions_of(place, spans, one_each=True):
            mentions[name].append(mention)
    labels = []
    for name in sorted(rows, key=lambda name: (-len(rows[name]), name)):
        fewest = fewest_texts(len(mentions[name]))
        labels.append(Label(name, rows[name], [x for x in find_groups(mentions[name]) if len(x.rows) >= fewest]))
    return texts, labels


def with_changes(texts: list[Text], labels: list[Label], periods: Split | None, splits: list[Split]) -> Findings:
    subjects = [Subject(label.name, None, np.array(label.rows)) for label in labels]
    subjects += [Subject(label.name, theme.name, np.array(theme.rows)) for label in labels for theme in label.themes]
    return Findings(texts, labels, periods, splits, find_changes(subjects, periods, splits))


def find_themes(
    explain: "SpanExplanationPipeline",
    examples: Iterable[Example],
    *,
    by: Sequence[str] = (),
    date: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    batch_size: int = 32,
) -> Findings:
    """The columns are read first, so that a bad date does not cost a whole run."""
    config = explain.model.config
    if config.sentence_pairs:
        raise InputError("A model for pairs labels no phrases, so it has no themes.")
    examples = list(examples)
    if not (rows := [example for example in examples if not example.blank]):
        raise InputError("There are no texts.")
    periods, splits = read_splits(rows, by, date, period, date_order)
    results = progress(explained(explain, rows, batch_size, return_vectors=True), total=len(rows))
    found = with_changes(*group_results(results, config.nothing_label), periods, splits)
    return replace(found, blank=len(examples) - len(rows))


def themes(
    explain: "SpanExplanationPipeline",
    data: Any,
    *,
    by: str | Sequence[str] = (),
    date: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    batch_size: int = 32,
    **read_options: Any,
) -> dict[str, Any]:
    """What people say under each label, and what is changing, as `symneural themes --json` prints it.

    Args:
        data: Texts, which need no labels: a path, a DataFrame, a `Dataset`, or a list of dicts or of strings.
        by: One or more columns, such as a product. Each value is compared with the others.
        date: A column of dates. Each period is compared with the earlier ones.
        period: "day", "week", "quarter" or, by default, "month".
        date_order: "dmy", "mdy" or "ymd", for dates such as 01/02/25 whose column does not settle it.
        read_options: The flags that settle how data is read, such as `text_column_names`.
    """
    options = read_options_for(explain.model.config, ReadOptions(**flag_values(read_options, fields(ReadOptions))))
    rows, columns = texts_with_columns(data, options), [by] if isinstance(by, str) else by or ()
    found = find_themes(
        explain, rows, by=columns, date=date, period=period, date_order=date_order, batch_size=batch_size
    )
    return found.as_json()
