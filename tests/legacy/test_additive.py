"""The additive head against an enumeration of its label trees."""

import math

import numpy as np
import pytest
import torch
from brute_force import Case, candidates_of, label_trees

from modeling_symneural import SymNeuralConfig
from modeling_symneural.heads.head import Supervision
from modeling_symneural.heads.yield_dp import single_label_logits
from modeling_symneural.legacy.additive import additive_losses, span_scores
from modeling_symneural.legacy.conditional_heads import AdditiveHead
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


def log_weights(case, encoding):
    return torch.tensor(
        [
            [math.log(sum(w for w, spans in trees_with(label, root, case, encoding) if spans)) for label in range(3)]
            for root in case.forest.roots
        ],
        dtype=torch.float64,
    )


@pytest.mark.parametrize("chart", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_labels_weight_is_that_of_its_label_trees(seed, chart):
    case, encoding, config = make(seed, chart)
    found = single_label_logits(span_scores(config, encoding, case.logits))
    torch.testing.assert_close(found, log_weights(case, encoding))


@pytest.mark.parametrize("seed", range(4))
def test_the_nodes_probabilities_give_the_logits(seed):
    case, encoding, config = make(seed, chart=False)
    found = AdditiveHead(config).predict(config, encoding, case.logits)
    probabilities, ones = found.node_logits.softmax(-1), np.ones(len(case.forest.parent))
    for row, root in enumerate(case.forest.roots):
        ways = list(label_trees(case.forest, root, probabilities, ones))
        alone = [sum(p for p, stops in ways if {label for _, label in stops} == {wanted}) for wanted in range(3)]
        expected = torch.tensor(alone).log() * COSTS["evidence_scale"] / math.sqrt(case.lengths[row])
        torch.testing.assert_close(found.logits[row].softmax(-1).float(), expected.softmax(-1).float())
    torch.testing.assert_close(found.node_posteriors.sum(1), torch.ones(case.forest.num_cells, dtype=torch.float64))


@pytest.mark.parametrize("bonus", [-1.0, 0.0, 1.5])
@pytest.mark.parametrize("seed", range(4))
def test_the_spans_are_the_best_tree_with_the_bonus_which_changes_no_logit(seed, bonus):
    case, encoding, config = make(seed, chart=False, word_bonus=bonus)
    found = AdditiveHead(config).predict(config, encoding, case.logits)
    expected = log_weights(case, encoding) * COSTS["evidence_scale"] / torch.tensor(case.lengths).sqrt()[:, None]
    torch.testing.assert_close(found.logits.softmax(-1), expected.softmax(-1), atol=1e-6, rtol=1e-6)
    for row, root in enumerate(case.forest.roots):
        label = int(expected[row].argmax())
        _, best = max(tree for tree in trees_with(label, root, case, encoding, bonus) if tree[1])
        assert sorted(best) == np.flatnonzero((found.node_labels.numpy() == label) & (case.forest.row == row)).tolist()


def test_no_label_is_one_more_outcome():
    case, encoding, config = make(0, True, problem_type="multi_label_classification", at_most_one_label=True)
    scaled = log_weights(case, encoding) * COSTS["evidence_scale"] / torch.tensor(case.lengths).sqrt()[:, None]
    expected = torch.cat([scaled, torch.zeros(3, 1)], 1).softmax(-1)
    logits = AdditiveHead(config).logits(config, encoding, case.logits)
    torch.testing.assert_close(logits.sigmoid(), expected[:, :3], atol=1e-6, rtol=1e-6)
    nothing = Supervision(np.zeros((3, 3), dtype=bool), None, 1.0, None)
    losses = additive_losses(config, encoding, case.logits, nothing)
    torch.testing.assert_close(losses, -expected[:, 3].log(), atol=1e-6, rtol=1e-6)
    with pytest.raises(ValueError, match="several labels"):
        additive_losses(config, encoding, case.logits, Supervision(np.ones((3, 3), dtype=bool), None, 1.0, None))


def test_the_loss_is_the_cross_entropy_until_spans_swell():
    case, encoding, config = make(1, chart=True)
    target = Supervision(np.eye(3, dtype=bool), None, 1.0, None)
    for shift, charged in ((-8, [False, False, False]), (8, [True, False, True])):  # one word is always free
        cells = case.logits + shift
        plain = -AdditiveHead(config).logits(config, encoding, cells).log_softmax(-1).diagonal()
        assert (additive_losses(config, encoding, cells, target) - plain > 1e-6).tolist() == charged
