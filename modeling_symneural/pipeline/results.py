"""From a batch's outputs, as arrays, to each text's result. `outputs["rows"]` has a `Row` for each."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..label_trees.explanation import LabelTree, labels_not_given
from ..label_trees.prediction import sigmoid, softmax
from ..label_trees.tree_reading import TreeReading
from ..methods.reasons.phrase_results import phrase_results
from ..text.ignoring import Shortened
from ..text.label_paths import SEPARATOR, ancestors, lies_under
from ..text.tokenizing import Item
from .familiarity import Familiarity, entropy

Threshold = float | dict[str, float] | None


class Row(NamedTuple):
    """An input, what the model reads of its first text, and what the tokenizer said of that."""

    item: Item
    read: Shortened
    offsets: Sequence[tuple[int, int]]
    cut: bool
    readable: bool


def label_scores(config: Any, logits: np.ndarray) -> np.ndarray:
    """[batch, num_labels]: each label's probability."""
    return sigmoid(logits) if config.multi_label else softmax(logits)


def sureness(probabilities: Collection[float], multi_label: bool) -> float:
    """The probability of the likeliest set of labels. A label that is nearly given lowers it, as a doubtful one does.

    >>> sureness([0.5, 0.3, 0.2], multi_label=False), sureness([0.75, 0.5, 0.0], multi_label=True)
    (0.5, 0.375)
    """
    return math.prod(max(p, 1 - p) for p in probabilities) if multi_label else max(probabilities)


def entropies(config: Any, logits: np.ndarray) -> np.ndarray:
    """[batch], without the temperature, so that tuning changes no `novelty`."""
    return entropy(label_scores(config, logits * config.logit_temperature), config.multi_label)


def trust(config: Any, outputs: dict[str, Any], familiarity: Familiarity | None) -> list[dict[str, Any]]:
    """Each result's `abstain` and `novelty`."""
    rows, logits = outputs["rows"], outputs["logits"]
    novelty, unfamiliar, unsure = [None] * len(rows), [False] * len(rows), [False] * len(rows)
    if familiarity is not None:
        judged = familiarity.judge(outputs["text_vectors"], entropies(config, logits))
        novelty, unfamiliar = (part.tolist() for part in judged)
    if config.unsure_threshold is not None:
        scores = label_scores(config, logits).tolist()
        unsure = [sureness(own, config.multi_label) <= config.unsure_threshold for own in scores]
    fields = []
    for index, row in enumerate(rows):
        doubts = {"unreadable": not row.readable, "unfamiliar": unfamiliar[index], "unsure": unsure[index]}
        fields.append({"abstain": next(filter(doubts.get, doubts), None), "novelty": novelty[index]})
    return fields


def _tree_result(tree: LabelTree, scores: np.ndarray, top_k: int | None, details: bool) -> dict[str, Any]:
    result = {"labels": tree.labels(scores, details=details), "spans": tree.spans(details=details)}
    return result if top_k == 0 else result | {"alternatives": tree.alternatives(scores, top_k)}


def _path(config: Any, label: str, scores: np.ndarray) -> list[dict[str, Any]]:
    """The label's levels from the top down. A parent's probability is the sum of its children's."""
    names, path = config.label_names, []
    for parent in ancestors(label):
        score = min(float(scores[[lies_under(name, parent) for name in names]].sum()), 1.0)
        path.append({"label": parent.rpartition(SEPARATOR)[2], "score": score})
        if config.unsure_threshold is not None:
            path[-1]["sure"] = score > config.unsure_threshold
    return path


def text_results(
    config: Any, outputs: dict[str, Any], top_k: int | None, *, trees: bool, details: bool
) -> list[dict[str, Any]]:
    scores = label_scores(config, outputs["logits"])
    label_trees = TreeReading.of(config).label_trees(outputs) if "node_spans" in outputs else []
    if config.reads_phrases:
        found = phrase_results(config, outputs, scores, top_k, label_trees if details else None)
    else:
        found = [_tree_result(tree, own, top_k, details) for tree, own in zip(label_trees, scores, strict=True)]
    results = []
    for row, (item, read, _, cut, _) in enumerate(outputs["rows"]):
        result = {"text": item.text, "truncated": cut, **found[row]}
        if config.label_levels:
            result["path"] = _path(config, result["labels"][0]["label"], scores[row])
        if trees:
            result["tree"] = label_trees[row].nodes(details=details)
        results.append(result if read.text == item.text else read.restored(result))
    return results


def pair_results(config: Any, outputs: dict[str, Any], top_k: int | None) -> list[dict[str, Any]]:
    scores, chosen = label_scores(config, outputs["logits"]), config.chosen_labels(outputs["logits"])
    results = []
    for row, (item, _, _, cut, _) in enumerate(outputs["rows"]):
        scored = [{"label": name, "score": float(scores[row, i])} for i, name in enumerate(config.label_names)]
        labels = [scored[label] for label in chosen[row]]
        results.append(
            {"text": item.text, "text_pair": item.text_pair, "truncated": cut, "labels": labels, "spans": []}
        )
        if top_k != 0:
            others = labels_not_given(scores[row], chosen[row], top_k)
            results[-1]["alternatives"] = [scored[label] | {"spans": []} for label in others]
    return results
