"""The additive head against an enumeration of its label trees."""

import math

import numpy as np
import pytest
import torch
from additive_cases import COSTS, make, trees_with
from brute_force import label_trees

from modeling_symneural.heads.supervision import Supervision
from modeling_symneural.label_trees.yield_dp import single_label_logits
from modeling_symneural.legacy.additive import additive_losses, span_scores
from modeling_symneural.legacy.conditional_heads import AdditiveHead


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
