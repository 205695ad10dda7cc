"""Label trees for texts that have one label, in which evidence adds up.

Each word has some evidence for each label. A span scores the evidence of its words, plus what its composed state adds,
less its costs. A label tree weighs exp(the sum of its spans' scores), so the tree without a span weighs 1. `X_l`, the
weight of all trees that yield the label `l` alone, comes from the yield DP, and is what training and prediction use.

A text may have several spans, and a span may speak for a label that loses. So the model need not keep silent about
"great acting" to call a review negative.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..label_trees.prediction import NEVER, Prediction, span_bonus, without_empty_texts
from ..label_trees.yield_dp import NodeScores, single_label_logits
from ..label_trees.yield_reading import with_label_trees
from ..structures.arrays import Array, beside, library, like, log_softmax, logaddexp, logsumexp, padded, split
from ..structures.encoding import Encoding
from ..structures.log_space import IMPOSSIBLE, logsumexp_of_others

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig


def conditional_cells(encoding: Encoding, logits: Array, evidence: Array | None) -> Array:
    """The head's output [cells, num_labels + 2], from what its networks give for the cells and for the leaves."""
    if evidence is not None:
        logits = logits + padded(padded(evidence, 1, after=2), 0, after=len(logits) - len(evidence))
    logits = without_empty_texts(logits, encoding, logits.shape[1] - 2)
    if encoding.crosses_sentences is None or not encoding.crosses_sentences.any():
        return logits
    go_on = like([-NEVER] * (logits.shape[1] - 1) + [0], logits)  # at every cell that joins sentences
    return library(logits).where(beside(encoding.crosses_sentences[:, None], logits), go_on, logits)


def span_costs(config: SymNeuralConfig, encoding: Encoding) -> np.ndarray:
    """[cells]: what a span must outweigh with its evidence."""
    costs = config.span_cost + config.word_cost * encoding.words
    if encoding.weak_edges is not None:
        costs = costs + config.edge_cost * encoding.weak_edges
    if encoding.crosses_sentences is not None:
        costs = np.where(encoding.crosses_sentences, -IMPOSSIBLE, costs)
    return costs


def span_scores(config: SymNeuralConfig, encoding: Encoding, cells: Array) -> NodeScores:
    """From the head's outputs [cells, num_labels + 2]. Going on weighs 1, and so does a silent word."""
    forest = encoding.forest
    of_words, of_phrases = split(cells[:, :-2], [forest.num_leaves, forest.num_cells - forest.num_leaves])
    any_splits = forest.best(np.zeros(len(forest.parent)))  # a sum is the same over each of them
    evidence = any_splits.sweep(of_words, lambda pairs, *_: pairs.sum(1))
    evidence = evidence + padded(of_phrases, 0, before=forest.num_leaves)
    is_word = encoding.words == 1
    constants = np.array([span_costs(config, encoding), IMPOSSIBLE * ~is_word, IMPOSSIBLE * is_word])
    costs, silent, descend = like(constants, cells)
    return NodeScores(forest, evidence - costs[:, None], silent, descend, encoding.log_weights)


def outcome_log_probs(config: SymNeuralConfig, log_weights: Array, words: np.ndarray) -> Array:
    """From log X_l [phrases, num_labels] to the log-probabilities of each label and, last, of the empty yield.

    Words that have read each other are no independent witnesses, so a longer phrase gets a higher temperature.
    """
    scale = like(config.evidence_scale / np.sqrt(words), log_weights)
    return log_softmax(padded(log_weights * scale[:, None], 1, after=1))


def text_log_probs(config: SymNeuralConfig, encoding: Encoding, scores: NodeScores) -> Array:
    """`outcome_log_probs` of the whole texts: [batch, num_labels + 1]."""
    return outcome_log_probs(config, single_label_logits(scores), encoding.words[encoding.forest.roots])


def _node_logits(scores: NodeScores) -> Array:
    """[cells, num_labels + 2] of a tree: logits whose softmax gives each label tree its share of all the weight."""
    forest = scores.forest
    stop = logaddexp(logsumexp(scores.labels), scores.silent)
    stops, descends = forest.by_wave(cells=stop), forest.by_wave(cells=scores.descend)
    totals = forest.sweep(
        stop[: forest.num_leaves], lambda pairs, *_: logaddexp(next(stops), next(descends) + pairs.sum(1))
    )
    below = padded(totals[beside(forest.children, stop)].sum(1), 0, before=forest.num_leaves)
    columns = [scores.labels, scores.silent[:, None], (scores.descend + below)[:, None]]
    return library(stop).concatenate(columns, 1).clip(min=-2 * NEVER)


def read_tree(config: SymNeuralConfig, tree: Encoding, cells: Array) -> tuple[Array, Array, Array]:
    """For each cell of a tree: its subtree's `outcome_log_probs`, its logits as a node, and its posteriors.

    The posteriors [cells, num_labels + 2] are what a node does, given that its subtree yields one label or none, and
    with `word_bonus`. They are the ones to show: by the logits, nearly all the weight is with trees that mix labels.
    """
    scores, xp, count = span_scores(config, tree, cells), library(cells), cells.shape[1] - 2
    favoured = scores.labels + like(span_bonus(config.word_bonus, tree.words)[:, None], cells)
    columns = xp.concatenate([scores.labels, favoured], 1) if config.word_bonus else scores.labels
    both = single_label_logits(replace(scores, forest=tree.forest.everywhere_rooted(), labels=columns))
    weights, favoured_weights = both[:, :count], both[:, -count:]
    stops = xp.exp(outcome_log_probs(config, favoured_weights, tree.words)[:, :-1] + (favoured - favoured_weights))
    rest = (1 - stops.sum(1)).clip(min=0)[:, None] * xp.exp(xp.stack([scores.silent, scores.descend], 1))
    return outcome_log_probs(config, weights, tree.words), _node_logits(scores), xp.concatenate([stops, rest], 1)


def _label_logits(config: SymNeuralConfig, outcomes: Array) -> Array:
    """From the outcomes [..., num_labels + 1] to what a softmax or a sigmoid expects."""
    return (outcomes - logsumexp_of_others(outcomes) if config.multi_label else outcomes)[:, :-1]


def additive_logits(config: SymNeuralConfig, encoding: Encoding, cells: Array) -> Array:
    return _label_logits(config, text_log_probs(config, encoding, span_scores(config, encoding, cells)))


def read_additive(config: SymNeuralConfig, tree: Encoding, cells: Array) -> Prediction:
    outcomes, node_logits, posteriors = read_tree(config, tree, cells)
    found = with_label_trees(config, tree, node_logits, _label_logits(config, outcomes))
    return found._replace(node_posteriors=posteriors)
