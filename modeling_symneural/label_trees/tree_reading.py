"""From a head's prediction to a classifier's outputs, and from those to label trees. An export runs this too."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from ..hub.old_formats import reading_class
from ..structures.arrays import at_least_float32, beside, segment_sum
from ..structures.encoding import Encoding
from ..structures.forest import Forest
from .decoding import UNVISITED
from .explanation import NONTERMINAL, TERMINAL, LabelTree
from .prediction import Prediction, sigmoid, softmax, without_empty_texts
from .yield_reading import read_prediction


def text_vectors(forest: Forest, states: Any) -> Any:
    """[batch, width], a tensor or an array. `states` begin with the leaves', or a leaf encoder's features."""
    leaves = forest.num_leaves
    if isinstance(states, np.ndarray):  # `segment_sum` is for short segments
        return np.add.reduceat(states[:leaves], forest.start[forest.roots])
    return segment_sum(states[:leaves], forest.row[:leaves], len(forest.roots))


def tree_outputs(config: Any, tree: Encoding, found: Prediction, unwanted: Container[str] = ()) -> dict[str, Any]:
    """Fields of `SymNeuralClassifierOutput`, as tensors or arrays. `logits` are those outside training."""
    forest = replace(tree.forest, row=tree.forest.row // 2) if config.sentence_pairs else tree.forest
    by_cell = {
        "node_spans": (tree.spans, -1),
        "whole_words": (tree.whole_words, False),
        "node_logits": (found.node_logits, 0),
        "node_labels": (found.node_labels, UNVISITED),
        "subtree_logits": (found.subtree_logits, 0),
        "node_posteriors": (found.node_posteriors, 0),
        "node_evidence": (found.node_evidence, 0),
    }
    outputs = {"logits": found.logits / config.logit_temperature}
    for name, (values, fill) in by_cell.items():
        if values is not None and name not in unwanted:
            outputs[name] = beside(forest.pad(values, fill), found.logits)
    if found.label_nodes is not None:
        outputs["label_nodes"] = found.label_nodes
    if "text_vectors" not in unwanted and not config.sentence_pairs:
        leaves = tree.states if tree.features is None else tree.features
        outputs["text_vectors"] = text_vectors(forest, at_least_float32(leaves))
    return outputs


class TreeReading:
    """How one classifier's scores for the nodes are read."""

    def __init__(self, config: Any) -> None:
        self.config = config

    @staticmethod
    def of(config: Any) -> "TreeReading":
        return reading_class(config, TreeReading)(config)

    @property
    def composes(self) -> bool:
        """Whether the head reads the states of phrases, and not only those of the leaves."""
        return True

    def predict(self, tree: Encoding, scores: Any, feature_scores: Any) -> Prediction:
        """From what a head's `score_states` gives, and its `score_features` if it has that."""
        return read_prediction(self.config, tree, without_empty_texts(scores, tree, self.config.num_labels))

    def node_probabilities(self, outputs: dict[str, Any]) -> np.ndarray:
        return (sigmoid if self.config.independent_labels else softmax)(outputs["node_logits"])

    def label_tree(self, outputs: dict[str, Any], row: int, probabilities: np.ndarray) -> LabelTree:
        """In the model's words. probabilities: [nodes, num_labels + 2]."""
        config, nodes, given = self.config, outputs["whole_words"][row], outputs["rows"][row]
        names, multi_label = [*config.label_names, TERMINAL, NONTERMINAL], config.multi_label
        tokens, subtree, decoded = (outputs[x][row, nodes] for x in ("node_spans", "subtree_logits", "node_labels"))
        yields = sigmoid(subtree) if multi_label else np.exp(subtree, dtype=np.float64)
        if "label_nodes" in outputs:
            places = enumerate(outputs["label_nodes"][row].tolist())
            stops = sorted((int(nodes[:node].sum()), label) for label, node in places if node >= 0)
        else:
            stops = [stop for stop in enumerate(decoded.tolist()) if 0 <= stop[1] < len(names) - 2]
        text, own = given.read.text, probabilities[nodes]
        return LabelTree(text, given.offsets, names, tokens.tolist(), own, yields, decoded, stops, not multi_label)

    def label_trees(self, outputs: dict[str, Any]) -> list[LabelTree]:
        """Each text's, in written words."""
        by_row = enumerate(self.node_probabilities(outputs))
        return [self.label_tree(outputs, row, own).in_written_words() for row, own in by_row]
