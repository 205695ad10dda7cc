"""Scores of labels in levels, where a row may give only a parent."""

import logging
from collections.abc import Sequence
from typing import Any

from modeling_symneural.text.label_paths import ancestors

from ..data import Example, InputError

logger = logging.getLogger(__name__)


def with_whole_labels(config: Any, examples: Sequence[Example]) -> list[Example]:
    """The rows on which a label of the lowest level can be judged."""
    parents = set(config.parent_names)
    whole = [example for example in examples if parents.isdisjoint(example.labels or ())]
    if examples and not whole:
        raise InputError("Every row gives only a parent. Give some with all levels, and name these in --label_levels.")
    if len(whole) < len(examples):
        logger.info(f"{len(examples) - len(whole)} row(s) give only a parent, and do not count at the lowest level.")
    return whole


def level_scores(config: Any, results: Sequence[dict[str, Any]], examples: Sequence[Example]) -> dict[str, Any]:
    """By level, the scores on the rows that give it. A label with no children stands for itself further down."""
    from .scores import label_scores, result_labels  # slow to import

    parents, table = set(config.parent_names), {}
    rows = [
        (ancestors(result_labels(result)[0]), ancestors(example.labels[0]))
        for result, example in zip(results, examples, strict=True)
        if example.labels
    ]
    for depth, name in enumerate(config.label_levels, 1):
        judged = [(given, gold) for given, gold in rows if len(gold) >= depth or gold[-1] not in parents]
        if judged:
            scores = label_scores(*([path[:depth][-1:] for path in side] for side in zip(*judged, strict=True)))
            table[name] = {"rows": len(judged), "accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]}
    return table
