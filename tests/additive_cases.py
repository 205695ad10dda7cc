"""Cases for the additive head of format version 2, and an enumeration of its label trees."""

import math

import numpy as np
from brute_force import Case, candidates_of

from modeling_symneural import SymNeuralConfig
from modeling_symneural.structures.encoding import Encoding

COSTS = {"span_cost": 0.4, "word_cost": 0.3, "edge_cost": 0.7, "evidence_scale": 1.5}


def make(seed, chart, **settings):
    case = Case(seed, chart)
    forest, weak = case.forest, np.random.default_rng(seed).integers(2, size=case.forest.num_leaves)
    spans, edges = np.stack([forest.start, forest.end], 1), weak[forest.start] + weak[forest.end - 1]
    weights = case.scores().log_weights if chart else None
    encoding = Encoding(forest, None, spans, forest.end - forest.start, forest.start, None, weights, weak_edges=edges)
    return case, encoding, SymNeuralConfig(objective="conditional", num_labels=3, **COSTS, **settings)


def trees_with(label, cell, case, encoding, bonus=0.0):
    """Each label tree below a cell that has no other label: its weight, and its spans."""
    forest = case.forest
    words = range(forest.start[cell], forest.end[cell])
    score = sum(float(case.logits[word, label]) - COSTS["word_cost"] for word in words)
    score += bonus * (min(len(words), 4) if bonus > 0 else len(words))
    score += float(case.logits[cell, label]) if len(words) > 1 else 0
    yield math.exp(score - COSTS["span_cost"] - COSTS["edge_cost"] * encoding.weak_edges[cell]), [cell]
    if len(words) == 1:
        yield 1.0, []
    for candidate in candidates_of(forest, cell):
        share = 1.0 if encoding.log_weights is None else math.exp(encoding.log_weights[candidate])
        left, right = (list(trees_with(label, child, case, encoding, bonus)) for child in forest.children[candidate])
        yield from ((share * a * b, first + second) for a, first in left for b, second in right)
