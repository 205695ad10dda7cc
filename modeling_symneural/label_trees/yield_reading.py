"""Read a prediction off the yield head's scores, which may be tensors or arrays."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..structures.arrays import Array, beside, library, log_softmax, on_host
from ..structures.encoding import Encoding
from .decoding import best_label_tree, paper_yield, scored_trees
from .prediction import Prediction, span_bonus
from .yield_dp import NodeScores, multi_label_logits, single_label_logits

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig


def node_scores(encoding: Encoding, cells: Array) -> NodeScores:
    return NodeScores.from_logits(encoding.forest, cells, encoding.words == 1, encoding.log_weights)


def text_logits(config: SymNeuralConfig, encoding: Encoding, cells: Array) -> Array:
    """[batch, num_labels] of a tree, or of a chart, where they are a sum over its trees."""
    return (multi_label_logits if config.multi_label else single_label_logits)(node_scores(encoding, cells))


def _decode(config: SymNeuralConfig, tree: Encoding, log_probs: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """[cells]: the label trees."""
    decoded: list[int] = []
    chosen = config.chosen_labels(logits / config.logit_temperature)
    if config.word_bonus and config.decoding != "paper":  # there it would change the labels
        is_label = np.arange(log_probs.shape[1]) < config.num_labels
        log_probs = log_probs + np.outer(span_bonus(config.word_bonus, tree.words), is_label)
    for scored, wanted in zip(scored_trees(tree, log_probs), chosen, strict=True):
        labels = paper_yield(scored) if config.decoding == "paper" else None
        # A single-label model gives exactly one label, also where Algorithm 1 finds none or several.
        if labels is None or not (config.multi_label or len({x for x in labels if 0 <= x < config.num_labels}) == 1):
            labels = best_label_tree(scored, wanted)
        decoded += labels
    return np.array(decoded)[np.argsort(tree.forest.preorder)]


def read_prediction(config: SymNeuralConfig, tree: Encoding, cells: Array) -> Prediction:
    subtrees = text_logits(config, replace(tree, forest=tree.forest.everywhere_rooted()), cells)
    return with_label_trees(config, tree, cells, subtrees)


def with_label_trees(config: SymNeuralConfig, tree: Encoding, cells: Array, subtrees: Array) -> Prediction:
    """The prediction for these node logits, and these `logits` of each subtree."""
    roots = tree.forest.roots
    both = on_host(library(cells).concatenate([log_softmax(cells), subtrees], 1))
    labels = _decode(config, tree, both[:, : cells.shape[1]], both[roots, cells.shape[1] :])
    return Prediction(subtrees[beside(roots, cells)], cells, beside(labels, cells), subtrees)
