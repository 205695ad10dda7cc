"""The weights of label trees under the objective "reasons", for tensors or arrays.

Each word has evidence `e` for each label. A span needs at least one core, and any word in it may be one, with the odds
exp(e). It pays for the bonds that its ends cut and for the loose gaps inside it:

    weight(span) = (the product of (1 + exp(e)) over its words - 1) * exp(-cost)

A label tree weighs the product of its spans. With Z the weight of all trees of one label, the one without a span among
them, the yield DP is one line, and X = Z - 1 is the weight of all ways to yield the label:

    Z(node) = Z(left) * Z(right) + weight(node)

Several labels each have the odds X. One class for each text is a softmax over the labels' log X.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..label_trees.prediction import NEVER, span_bonus
from ..structures.arrays import (
    Array,
    beside,
    halves,
    library,
    like,
    log_expm1,
    log_softmax,
    logaddexp,
    on_host,
    padded,
    softplus,
)
from ..structures.encoding import LOOSEST_GAP, Encoding
from ..structures.forest import Forest
from ..structures.log_space import IMPOSSIBLE, logsumexp_of_others

if TYPE_CHECKING:
    from ..classifier.configuration_symneural import SymNeuralConfig

_RESTING = 4.0  # a word's `e` is its score less this, so that one that says nothing is hardly a core
# Gap scores: those under the first are bonds, as in a phrase of up to four words. The second is that of a pair.
_BOND, _TIGHTEST = 1.5, 0.7
# For the label tree to show; see `standing_out`.
_LEAST_CORE, _DEVIATIONS, _MARGIN = 2.0, 0.28, 0.5  # nats, standard deviations for each log(words), nats
_CONTRAST, _SHARPNESS = 6.0, 3.0  # the weight of a standard deviation, and that of the costs
_LONGEST_PHRASE = 7  # each further word costs a nat, or a sentence with many cores would be one span


class Evidence(NamedTuple):
    """What a tree's words and phrases say, from the head's outputs."""

    words: Array  # [leaves, labels], at the first leaf of each word; 0 for a word that says nothing
    counted: Array  # [leaves, 1], 1 at those leaves and 0 at the others
    phrases: Array  # [cells, labels], what a cell adds as a span: its composed state's term, less its cost


def span_costs(config: SymNeuralConfig, tree: Encoding, gaps: Array) -> Array:
    """[cells]. gaps: [leaves], the score of the gap before each."""
    forest = tree.forest
    start, end = beside(np.array([forest.start, forest.end]), gaps)
    bonds = (_BOND - padded(gaps, 0, after=1, fill=LOOSEST_GAP)).clip(min=0)
    slack = (gaps - _TIGHTEST).clip(min=0)
    inside = forest.sums(slack) - slack[start]
    costs = config.span_cost + config.bond_cost * (bonds[start] + bonds[end]) + config.gap_cost * inside
    return costs + like(-IMPOSSIBLE * ~tree.whole_words, costs)


def read_evidence(config: SymNeuralConfig, tree: Encoding, cells: Array) -> Evidence:
    """cells: [cells, num_labels + 1], each cell's scores for the labels and the gap before it."""
    forest, scores = tree.forest, cells[:, :-1]
    word_cells = np.flatnonzero(tree.whole_words & (tree.words == 1))
    cell_of, counted = np.arange(forest.num_leaves), np.zeros((forest.num_leaves, 1))
    cell_of[forest.start[word_cells]], counted[forest.start[word_cells]] = word_cells, 1
    costs = span_costs(config, tree, cells[: forest.num_leaves, -1])
    phrases = scores * like(tree.words[:, None] > 1, scores) - costs[:, None]
    return Evidence(scores[beside(cell_of, scores)], like(counted, scores), phrases)


def log_yields(config: SymNeuralConfig, tree: Encoding, evidence: Evidence) -> Array:
    """[cells, labels]: log X of each cell's subtree."""
    cores = tree.forest.sums(softplus(evidence.words - _RESTING) * evidence.counted)
    return log_expm1(log_totals(tree.forest, log_expm1(cores) + evidence.phrases))


def log_totals(forest: Forest, spans: Array) -> Array:
    """log Z of each cell, from the log-weights of the cells as spans. Both are [cells, ...]."""
    by_wave = forest.by_wave(cells=spans)
    return forest.sweep(softplus(spans[: forest.num_leaves]), lambda pairs, *_: logaddexp(pairs.sum(1), next(by_wave)))


def label_logits(config: SymNeuralConfig, yields: Array, empty: np.ndarray) -> Array:
    """From log X [phrases, num_labels] to what a softmax or a sigmoid expects. `empty` phrases have no words."""
    logits = yields * config.evidence_scale
    if not config.multi_label:
        return log_softmax(logits)
    logits = logits - like(NEVER * empty[:, None], logits)
    if not config.at_most_one_label:
        return logits
    outcomes = padded(logits, 1, after=1)  # the tree without a span is one more class
    return (outcomes - logsumexp_of_others(outcomes))[:, :-1]


def standing_out(config: SymNeuralConfig, tree: Encoding, evidence: Evidence) -> Array:
    """[leaves, labels]: each word's log-odds of being shown as a core.

    An encoder's vector for a word echoes its whole sentence, and evidence grows as training goes on. So a core is a
    word that is well above the text's average, or about as strong as its strongest. The bar rises with the text's
    length, since more words pass any fixed one by chance. A core also has to be strong in itself: a label that wins
    because nothing speaks for another has none.
    """
    forest, xp = tree.forest, library(evidence.words)
    words = evidence.words * config.evidence_scale * evidence.counted
    roots = forest.roots[forest.row[: forest.num_leaves]]
    moments = forest.sums(xp.stack([words, words * words], 1))[beside(roots, words)]
    mean, square = halves(moments / like(tree.words[roots, None, None], words), 1)
    spread = xp.sqrt((square - mean * mean).clip(min=0) + _MARGIN**2)
    peaks = np.maximum.reduceat(on_host(words), forest.start[forest.roots])[forest.row[: forest.num_leaves]]
    deviations = like(_DEVIATIONS * np.log(tree.words[roots, None]), words)
    relative = xp.maximum((words - mean) / spread - deviations, 1 + (words - like(peaks, words)) / _MARGIN)
    return _CONTRAST * xp.minimum(relative, (words - _LEAST_CORE) / _MARGIN)


def shown_weights(config: SymNeuralConfig, tree: Encoding, evidence: Evidence) -> tuple[Array, Array]:
    """For choosing the label tree to show: each cell's evidence and its log-weight as a span, [cells, labels] each."""
    cores = tree.forest.sums(softplus(standing_out(config, tree, evidence)) * evidence.counted)
    too_long = np.maximum(tree.words - _LONGEST_PHRASE, 0)
    bonus = span_bonus(config.word_bonus, tree.words) - too_long - NEVER * tree.empty
    return cores, log_expm1(cores) + _SHARPNESS * evidence.phrases + like(bonus[:, None], cores)
