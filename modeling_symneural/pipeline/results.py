"""From a batch's outputs, as arrays, to each text's result. `outputs["rows"]` has what the tokenizer said of each."""

from typing import Any

import numpy as np

from .explanation import NONTERMINAL, TERMINAL, LabelTree, labels_not_given

Threshold = float | dict[str, float] | None


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    smaller = np.exp(-np.abs(logits))  # it cannot overflow
    return np.where(logits > 0, 1, smaller) / (1 + smaller)


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def label_scores(config: Any, logits: np.ndarray) -> np.ndarray:
    """[batch, num_labels]: each label's probability."""
    return _sigmoid(logits) if config.multi_label else _softmax(logits)


def text_results(
    config: Any, outputs: dict[str, Any], top_k: int | None, *, trees: bool, details: bool
) -> list[dict[str, Any]]:
    names, multi_label = [*config.label_names, TERMINAL, NONTERMINAL], config.multi_label
    scores, subtree, nodes = label_scores(config, outputs["logits"]), outputs["subtree_logits"], outputs["whole_words"]
    if (own := outputs.get("node_posteriors")) is None:
        own = (_sigmoid if config.independent_labels else _softmax)(outputs["node_logits"])
    subtree = _sigmoid(subtree) if multi_label else np.exp(subtree, dtype=np.float64)
    parts = [outputs["node_spans"], own, subtree, outputs["node_labels"]]
    given = config.chosen_labels(outputs["logits"]) if "node_evidence" in outputs else None
    results = []
    for row, (item, offsets, cut) in enumerate(outputs["rows"]):
        tokens, probabilities, yields, decoded = (part[row, nodes[row]] for part in parts)
        if "label_nodes" in outputs:
            places = enumerate(outputs["label_nodes"][row].tolist())
            stops = sorted((int(nodes[row, :node].sum()), label) for label, node in places if node >= 0)
        else:
            stops = [stop for stop in enumerate(decoded.tolist()) if 0 <= stop[1] < len(names) - 2]
        tree = LabelTree(item.text, offsets, names, tokens, probabilities, yields, decoded, stops, not multi_label)
        if given is not None:
            tree = tree.with_evidence(outputs["node_evidence"][row, nodes[row]], given[row])
        tree = tree.in_written_words()
        labels, spans = tree.labels(scores[row], details=details), tree.spans(details=details)
        results.append({"text": item.text, "truncated": cut, "labels": labels, "spans": spans})
        if top_k != 0:
            results[-1]["alternatives"] = tree.alternatives(scores[row], top_k)
        if trees:
            results[-1]["tree"] = tree.nodes(details=details)
    return results


def pair_results(config: Any, outputs: dict[str, Any], top_k: int | None) -> list[dict[str, Any]]:
    scores, chosen = label_scores(config, outputs["logits"]), config.chosen_labels(outputs["logits"])
    results = []
    for row, (item, _, cut) in enumerate(outputs["rows"]):
        scored = [{"label": name, "score": float(scores[row, i])} for i, name in enumerate(config.label_names)]
        labels = [scored[label] for label in chosen[row]]
        results.append(
            {"text": item.text, "text_pair": item.text_pair, "truncated": cut, "labels": labels, "spans": []}
        )
        if top_k != 0:
            others = labels_not_given(scores[row], chosen[row], top_k)
            results[-1]["alternatives"] = [scored[label] | {"spans": []} for label in others]
    return results
