"""Slow and obvious versions of the dynamic programs."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import torch

from modeling_symneural.label_trees.yield_dp import NodeScores
from modeling_symneural.structures.chart import plan_charts, plan_trees
from modeling_symneural.structures.log_space import segment_log_softmax


def candidates_of(forest, cell):
    return np.flatnonzero(forest.parent == cell).tolist()


def trees_of(forest, cell):
    """Each tree under a cell, as the list of its candidates."""
    if cell < forest.num_leaves:
        return [[]]
    return [
        [candidate, *left, *right]
        for candidate in candidates_of(forest, cell)
        for left, right in itertools.product(*(trees_of(forest, child) for child in forest.children[candidate]))
    ]


def label_trees(forest, cell, probabilities, weights):
    """Each way for the yield to go below a cell: its probability, and the (cell, label) pairs where it stops."""
    *labels, terminal, nonterminal = probabilities[cell].tolist()
    yield from ((probability, [(cell, label)]) for label, probability in enumerate(labels))
    if cell < forest.num_leaves:
        yield terminal + nonterminal, []
        return
    yield terminal, []
    for candidate in candidates_of(forest, cell):
        sides = [list(label_trees(forest, child, probabilities, weights)) for child in forest.children[candidate]]
        for (left, left_stops), (right, right_stops) in itertools.product(*sides):
            yield nonterminal * weights[candidate] * left * right, left_stops + right_stops


class Case:
    """A random batch of small trees or charts with random logits, and all that its yields can be."""

    def __init__(self, seed, chart, num_labels=3, lengths=(4, 1, 3)):
        rng = np.random.default_rng(seed)
        orders = [rng.permutation(length - 1).tolist() for length in lengths]
        self.forest = forest = plan_charts(orders, int(rng.integers(2, 4))) if chart else plan_trees(orders)
        self.logits = torch.tensor(rng.normal(0, 1.5, (forest.num_cells, num_labels + 2)))
        self.split_scores = torch.tensor(rng.normal(0, 1, len(forest.parent)))
        self.gold = rng.random((len(lengths), num_labels)) < 0.6
        self.lengths = np.array(lengths)

    def scores(self, logits=None, split_scores=None):
        forest = self.forest
        owner, size = torch.as_tensor(forest.parent - forest.num_leaves), forest.num_cells - forest.num_leaves
        weights = segment_log_softmax(self.split_scores if split_scores is None else split_scores, owner, size)
        is_word = forest.end - forest.start == 1
        return NodeScores.from_logits(forest, self.logits if logits is None else logits, is_word, weights)

    def outcomes(self, row):
        raw, parent = self.split_scores.exp().numpy(), self.forest.parent
        weights = [raw[index] / raw[parent == cell].sum() for index, cell in enumerate(parent)]
        return list(label_trees(self.forest, self.forest.roots[row], self.logits.softmax(-1).numpy(), weights))

    def log_probability(self, row, condition):
        """Of the yields whose counts of each label meet the condition."""
        totals = defaultdict(float)
        for probability, stops in self.outcomes(row):
            totals[bool(condition(Counter(label for _, label in stops)))] += probability
        assert math.isclose(totals[True] + totals[False], 1)
        return math.log(totals[True]) if totals[True] else -math.inf
