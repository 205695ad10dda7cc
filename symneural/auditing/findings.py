"""All that an audit finds, as plain data."""

import logging
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from ..data import Corpus, Example, ReadOptions, read_data
from ..data.duplicates import overlap, rows_by_text
from ..keywords import flag_values
from ..messages import showing_log
from ..rendering.plain import describe_corpus

RARE_BELOW = 10  # rows

logger = logging.getLogger(__name__)


def _texts(example: Example) -> dict[str, str]:
    return {"text": example.text} | ({} if example.text_pair is None else {"text_pair": example.text_pair})


def _indices(examples: Sequence[Example], rows: Sequence[int]) -> list[int]:
    return [examples[row].index_or(row) for row in rows]


def _contradict(examples: Sequence[Example], multi_label: bool) -> bool:
    """Whether one row has a label that another is known to lack."""
    given = {label for example in examples for label in example.labels or ()}
    if not multi_label:
        return len(given) > 1
    return any(given.difference(example.labels or (), example.unknown_labels) for example in examples)


def _repeats(examples: Sequence[Example], multi_label: bool) -> dict[str, list[dict[str, Any]]]:
    """The texts that occur more than once, the most frequent first."""
    found: dict[str, list[dict[str, Any]]] = {"duplicates": [], "contradictions": []}
    for rows in sorted(rows_by_text(examples).values(), key=len, reverse=True):
        copies = [examples[row] for row in rows]
        if len(copies) > 1:
            labels = [list(copy.labels or ()) for copy in copies]
            entry = _texts(copies[0]) | {"indices": _indices(examples, rows), "labels": labels}
            found["contradictions" if _contradict(copies, multi_label) else "duplicates"].append(entry)
    return found


def _read(data: Any, test_data: Any, options: ReadOptions) -> tuple[Corpus, Corpus | None]:
    """The labelled rows, and the test rows, which need no labels."""
    corpus = read_data(data, options)
    labels = list(corpus.label_counts())
    logger.info(describe_corpus(corpus, known=labels))
    if test_data is None:
        return corpus, None
    options = replace(options, sentence_pairs=corpus.pairs)
    test = read_data(test_data, options, name="test_data", known_labels=labels, need_labels=False)
    logger.info(describe_corpus(test, known=list(test.label_counts())))
    return corpus, test


def _findings(
    corpus: Corpus, test: Corpus | None, encoder: str | None, device: str | None, batch_size: int
) -> dict[str, Any]:
    from .doubts import label_issues  # these load torch
    from .encoder import Encoder
    from .shortcuts import find_shortcuts

    examples, tested = corpus.examples, test.examples if test else []
    issues = []
    if corpus.pairs:
        logger.warning("The labels of pairs are not checked: one vector cannot tell how two texts relate.")
    else:
        issues = label_issues(examples, corpus.multi_label, Encoder(encoder, device, batch_size))
    counts = sorted(corpus.label_counts().items(), key=lambda item: item[1])
    return {
        "rows": len(examples),
        "label_issues": issues,
        **_repeats(examples, corpus.multi_label),
        "overlap": [
            _texts(tested[row]) | {"test_index": tested[row].index_or(row), "indices": _indices(examples, rows)}
            for row, rows in overlap(examples, tested).items()
        ],
        "rare_labels": [{"label": label, "count": count} for label, count in counts if count < RARE_BELOW],
        "shortcuts": find_shortcuts(examples),
    }


def audit(
    data: Any,
    test_data: Any = None,
    *,
    model_name_or_path: str | os.PathLike[str] | None = None,
    device: str | None = None,
    batch_size: int = 32,
    verbose: bool = True,
    **read_options: Any,
) -> dict[str, Any]:
    """Find likely wrong labels, duplicates, rare labels and shortcuts. Return what `symneural audit --json` prints.

    Args:
        data: Texts and their labels, in any form that `train` takes.
        test_data: Held-out texts, to find those that are also in `data`.
        model_name_or_path: The encoder that reads the texts. By default, the one that `train` starts from.
        verbose: Show on standard error what was understood of the data.
        read_options: The flags that settle how data is read, such as `label_column_name`.
    """
    encoder = None if model_name_or_path is None else os.fspath(model_name_or_path)
    with showing_log(verbose):
        corpus, test = _read(data, test_data, ReadOptions(**flag_values(read_options, fields(ReadOptions))))
        return _findings(corpus, test, encoder, device, batch_size)
