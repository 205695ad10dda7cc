"""Read a prediction and its label tree off the weights of the objective "reasons", as tensors or arrays."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..label_trees.decoding import ScoredTree, best_label_tree, scored_trees
from ..label_trees.prediction import NEVER, Prediction
from ..structures.arrays import Array, beside, library, like, log_softmax, logsumexp, on_host, padded, softplus
from ..structures.encoding import LOOSEST_GAP, Encoding
from .reason_weights import label_logits, log_totals, log_yields, read_evidence, shown_weights

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

LEAST_SHARE = 0.05  # of the evidence in a label's spans; a span with less is not drawn
_LEAST_SHARE_OF_A_MARK = 0.25  # the one that ends a sentence echoes it, and is seldom a reason by itself
LEAST_SCORE = 0.1  # a span with less is not drawn either, as when another label has taken the only good phrase


def reason_cells(tree: Encoding, scores: Array) -> Array:
    """The head's output [cells, num_labels + 1], from the scores of all cells or of the leaves alone."""
    forest = tree.forest
    gaps = like(np.full(forest.num_leaves, LOOSEST_GAP), scores) if tree.gaps is None else tree.gaps
    columns = [padded(part, 0, after=forest.num_cells - len(part)) for part in (scores, gaps[:, None])]
    return library(scores).concatenate(columns, 1)


def _node_logits(tree: Encoding, spans: Array) -> Array:
    """[cells, num_labels + 2], whose softmax gives each label tree its share of the weight of all."""
    forest = tree.forest
    totals = log_totals(forest, logsumexp(spans))
    below = padded(totals[beside(forest.children, spans)].sum(1), 0, before=forest.num_leaves)
    is_word = tree.words == 1
    terminal, nonterminal = like(-2 * NEVER * np.array([~is_word, is_word]), spans)
    columns = [spans.clip(min=-2 * NEVER), terminal[:, None], (below + nonterminal)[:, None]]
    return library(spans).concatenate(columns, 1)


def _least_shares(config: SymNeuralConfig, tree: Encoding) -> np.ndarray:
    """[cells]"""
    if not (stops := set(getattr(config.backbone_config, "stop_tokens", None) or ())):
        return np.full(len(tree.words), LEAST_SHARE)
    is_mark = np.array([token in stops for token in tree.word_tokens.tolist()])
    return np.where(is_mark[tree.first_word] & (tree.words == 1), _LEAST_SHARE_OF_A_MARK, LEAST_SHARE)


def _without_weak_spans(labels: list[int], tree: ScoredTree, evidence: np.ndarray, least: np.ndarray) -> list[int]:
    """One text's label tree, where the spans that say little are silent. evidence: [nodes, num_labels]."""
    spans = [(evidence[node, label], node, label) for node, label in enumerate(labels) if 0 <= label < tree.terminal]
    totals: dict[int, float] = {}
    for weight, node, label in sorted(spans, reverse=True):
        total = totals.get(label, 0.0) + weight
        if weight >= least[node] * total and tree.log_probs[node, label] >= math.log(LEAST_SCORE):
            totals[label] = total
        else:
            labels[node] = tree.terminal
    return labels


def _decode(
    config: SymNeuralConfig, tree: Encoding, node_logits: np.ndarray, evidence: np.ndarray, given: list[list[int]]
) -> np.ndarray:
    """[cells]: the best label trees. A label is placed if some span of it outweighs silence."""
    decoded, least = np.empty(len(node_logits), dtype=np.int64), _least_shares(config, tree)
    trees = scored_trees(tree, log_softmax(node_logits))
    for scored, cells, labels in zip(trees, tree.forest.rows_in_preorder(), given, strict=True):
        clear = [label for label in labels if max(node_logits[cells, label].tolist()) > 0]
        decoded[cells] = _without_weak_spans(best_label_tree(scored, clear), scored, evidence[cells], least[cells])
    return decoded


def read_reasons(config: SymNeuralConfig, tree: Encoding, cells: Array) -> Prediction:
    forest, evidence = tree.forest, read_evidence(config, tree, cells)
    subtrees = label_logits(config, log_yields(config, tree, evidence), tree.empty)
    logits = subtrees[beside(forest.roots, cells)]
    on_cpu = on_host(logits)
    given = config.chosen_labels(on_cpu / config.logit_temperature)

    is_given = np.zeros(on_cpu.shape, dtype=bool)
    for row, labels in enumerate(given):
        is_given[row, labels] = True
    cores, spans = shown_weights(config, tree, evidence)
    # A rival's spans weigh at most what silence does, so they show in a node's probabilities but are never drawn.
    rivals = -softplus(-spans) + like((-softplus(-on_cpu) if config.multi_label else on_cpu)[forest.row], spans)
    node_logits = _node_logits(tree, library(spans).where(beside(is_given[forest.row], spans), spans, rivals))
    node_labels = _decode(config, tree, on_host(node_logits), on_host(cores), given)
    return Prediction(logits, node_logits, beside(node_labels, cells), subtrees, node_evidence=cores)
