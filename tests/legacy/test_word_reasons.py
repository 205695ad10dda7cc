"""The head of format version 3 against an enumeration of its label trees."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from modeling_symneural import SymNeuralConfig
from modeling_symneural.heads.gold_spans import mark_words
from modeling_symneural.heads.supervision import Supervision
from modeling_symneural.legacy.passages import find_stop_tokens, passage_starts
from modeling_symneural.legacy.reason_head import ReasonHead
from modeling_symneural.legacy.reason_reading import LEAST_SHARE, read_reasons, reason_cells
from modeling_symneural.legacy.reason_weights import read_evidence, shown_weights
from modeling_symneural.structures.chart import plan_trees
from modeling_symneural.structures.encoding import LOOSEST_GAP, Encoding
from modeling_symneural.text.words import find_units, token_kinds

COSTS = {"span_cost": 0.4, "bond_cost": 0.9, "gap_cost": 0.3, "evidence_scale": 1.5}
MULTI = {"problem_type": "multi_label_classification"}


def trees(gap_rows):
    """The trees of these gap scores, as a phrase parser gives them."""
    forest = plan_trees([np.argsort(row).tolist() for row in gap_rows])
    gaps = torch.tensor(np.concatenate([[LOOSEST_GAP, *row] for row in gap_rows]))
    spans, whole = np.stack([forest.start, forest.end], 1), np.ones(forest.num_cells, dtype=bool)
    return Encoding(forest, None, spans, forest.end - forest.start, forest.start, None, whole_words=whole, gaps=gaps)


def make(seed, lengths=(5, 1, 3), **settings):
    rng = np.random.default_rng(seed)
    tree = trees([rng.uniform(0, 3, length - 1) for length in lengths])
    scores = torch.tensor(rng.normal(2, 3, (tree.forest.num_cells, 3)))
    scores[tree.forest.num_leaves :] = torch.tensor(rng.normal(0, 0.3, (len(scores) - tree.forest.num_leaves, 3)))
    return tree, scores, SymNeuralConfig(objective="reasons", num_labels=3, **COSTS | settings)


def span_weight(tree, scores, cell, label):
    start, end, gaps = tree.forest.start[cell], tree.forest.end[cell], [*tree.gaps.tolist(), LOOSEST_GAP]
    odds = [math.exp(scores[word, label] - 4) for word in range(start, end)]
    cores = sum(math.prod(some) for size in range(1, len(odds) + 1) for some in itertools.combinations(odds, size))
    cut = max(1.5 - gaps[start], 0) + max(1.5 - gaps[end], 0)
    loose = sum(max(gap - 0.7, 0) for gap in gaps[start + 1 : end])
    cost = COSTS["span_cost"] + COSTS["bond_cost"] * cut + COSTS["gap_cost"] * loose
    return cores * math.exp((scores[cell, label] if end - start > 1 else 0) - cost)


def span_sets(forest, cell):
    """Every set of nodes below a cell that do not overlap, the empty one among them."""
    if cell < forest.num_leaves:
        return [[], [cell]]
    left, right = (span_sets(forest, child) for child in forest.children[cell - forest.num_leaves])
    return [[cell], *(first + second for first in left for second in right)]


def log_yields(tree, scores):
    def weight(root, label):
        sets = filter(None, span_sets(tree.forest, root))
        return sum(math.prod(span_weight(tree, scores, cell, label) for cell in spans) for spans in sets)

    return torch.tensor([[math.log(weight(root, label)) for label in range(3)] for root in tree.forest.roots]).double()


def spans_of(tree, found):
    labels = np.asarray(found.node_labels)
    cells = np.flatnonzero((labels >= 0) & (labels < 3))
    return sorted((int(tree.forest.start[cell]), int(tree.forest.end[cell]), int(labels[cell])) for cell in cells)


@pytest.mark.parametrize("seed", range(4))
def test_logits_are_the_weight_of_all_label_trees(seed):
    tree, scores, config = make(seed)
    cells, expected = reason_cells(tree, scores), COSTS["evidence_scale"] * log_yields(tree, scores)
    torch.testing.assert_close(read_reasons(config, tree, cells).logits, expected.log_softmax(1))
    torch.testing.assert_close(read_reasons(make(seed, **MULTI)[2], tree, cells).logits, expected)
    exclusive = read_reasons(make(seed, at_most_one_label=True, **MULTI)[2], tree, cells).logits.sigmoid()
    torch.testing.assert_close(exclusive, expected.exp() / (1 + expected.exp().sum(1, keepdim=True)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("settings", [{}, MULTI])
def test_arrays_give_what_tensors_give(seed, settings):
    tree, scores, config = make(seed, **settings)
    cells = reason_cells(tree, scores)
    for array, tensor in zip(read_reasons(config, tree, cells.numpy()), read_reasons(config, tree, cells), strict=True):
        if tensor is not None:
            np.testing.assert_allclose(array, tensor.numpy(), atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_label_tree_is_shown(seed):
    tree, scores, config = make(seed, lengths=(6,))
    cells = reason_cells(tree, scores)
    found, (evidence, weights) = (
        read_reasons(config, tree, cells),
        shown_weights(config, tree, read_evidence(config, tree, cells)),
    )
    label = int(found.logits.argmax())
    best = max(span_sets(tree.forest, tree.forest.roots[0]), key=lambda spans: float(weights[spans, label].sum()))
    assert best and evidence[best, label].min() >= LEAST_SHARE * evidence[best, label].sum()
    assert spans_of(tree, found) == sorted((tree.forest.start[cell], tree.forest.end[cell], label) for cell in best)


def shown(gaps, evidence, **settings):
    tree, scores = trees([gaps]), torch.zeros(len(evidence), 3, dtype=torch.float64)
    scores[:, 0] = torch.tensor(evidence)
    config = SymNeuralConfig(objective="reasons", num_labels=3, evidence_scale=1.0, **settings)
    return [span[:2] for span in spans_of(tree, read_reasons(config, tree, reason_cells(tree, scores)))]


def test_a_core_brings_its_phrase_and_no_more():
    """In "then a long delay , sadly", whose middle word alone has evidence."""
    gaps, evidence = [2.7, 1.1, 0.75, 2.7, 2.7], [0, 0, 0, 8, 0, 0]
    assert shown(gaps, evidence) == [(1, 4)]
    assert shown(gaps, evidence, bond_cost=0.0) == [(3, 4)]


def test_neighbours_are_one_span_unless_a_loose_gap_parts_them():
    assert shown([2.7, 1.6, 2.7, 2.6, 2.5], [0, 8, 8, 0, 0, 0]) == [(1, 3)]
    assert shown([101, 100, 102, 2.6, 2.5], [0, 8, 8, 0, 0, 0]) == [(1, 2), (2, 3)]


def test_flat_weak_evidence_has_no_span_and_flat_strong_evidence_has():
    assert shown([0.7, 1.1], [1.0, 0.8, 1.1]) == []
    assert shown([0.7, 1.1], [9.0, 9.0, 9.0]) == [(0, 3)]
    assert shown([0.7, 1.1, 2.7], [9.0, 9.0, 9.0, 0.0]) == [(0, 3)]


def test_no_span_has_a_small_share():
    gaps, evidence = (
        [100.0 + place for place in range(119)],
        [6 + place / 1000 if place % 4 == 0 else 0 for place in range(120)],
    )
    spans = shown(gaps, evidence)
    assert 10 < len(spans) <= 1 / LEAST_SHARE and spans[-1] == (116, 117)


def test_a_weaker_word_is_a_core_of_a_short_text_and_not_of_a_long_one():
    evidence, gaps = [8, 0, 7, -4, 0, -4, 0, 4], [100.0 + place for place in range(400)]
    assert shown(gaps[:7], evidence) == [(0, 1), (2, 3)]
    assert shown(gaps[:399], [12, *(evidence * 50)[1:]]) == [(0, 1)]


def test_a_label_whose_only_phrase_another_has_taken_gets_no_span():
    tree, scores = trees([[100.0, 101.0, 102.0]]), torch.zeros(4, 3, dtype=torch.float64)
    scores[0, :2] = torch.tensor([9.0, 8.0])
    config = SymNeuralConfig(objective="reasons", num_labels=3, evidence_scale=1.0, **MULTI)
    found = read_reasons(config, tree, reason_cells(tree, scores))
    assert (found.logits[0] > 0).tolist() == [True, True, False]
    assert [span[:2] for span in spans_of(tree, found)] == [(0, 1)]


@pytest.mark.parametrize(("evidence", "drawn"), [([9, 9, 9, 9, 8.9], [0, 1, 2, 3]), ([9, 0, 0, 0, 8.9], [0, 4])])
def test_a_mark_is_a_span_only_with_much_of_the_evidence(evidence, drawn):
    tree = replace(trees([[100.0, 101.0, 102.0, 103.0]]), word_tokens=np.array([7, 8, 7, 8, 5]))
    scores, config = torch.zeros(5, 3, dtype=torch.float64), SymNeuralConfig(objective="reasons", num_labels=3)
    scores[:, 0], config.backbone_config.stop_tokens = torch.tensor(evidence), [5]
    assert [span[0] for span in spans_of(tree, read_reasons(config, tree, reason_cells(tree, scores)))] == drawn


def losses(config, tree, cells, gold, **more):
    return ReasonHead(config).row_losses(config, tree, cells, Supervision(gold, None, 1.0, None, **more))


def test_the_loss_is_a_cross_entropy_that_leaves_unknown_labels_out():
    tree, scores, config = make(0, **MULTI)
    gold, unknown = np.eye(3, dtype=bool), np.array([[0, 1, 0], [0, 0, 0], [1, 1, 0]], dtype=bool)
    logits = COSTS["evidence_scale"] * log_yields(tree, scores)
    each = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(gold).double(), reduction="none")
    found = losses(config, tree, reason_cells(tree, scores), gold, unknown=unknown)
    torch.testing.assert_close(found, (each * torch.tensor(~unknown)).sum(1))


def test_gold_spans_teach_the_parser_and_labels_do_not():
    tree, _, config = make(1, lengths=(5,))
    tree = replace(tree, states=torch.ones(5, config.backbone_config.hidden_size).double())
    tree.gaps.requires_grad_()
    gold = np.array([[True, False, False]])
    for marks, taught in ((None, False), (mark_words(tree, gold, torch.tensor([[[1, 3, 0]]]), None), True)):
        losses(config, tree, ReasonHead(config).double()(tree), gold, marks=marks).sum().backward()
        assert (tree.gaps.grad is not None and bool(tree.gaps.grad.any())) == taught


def test_a_badly_wrong_row_keeps_its_gradient():
    tree, scores, config = make(0, **MULTI)
    scores = (scores - 25).float().requires_grad_()
    losses(config, tree, reason_cells(tree, scores).float(), np.eye(3, dtype=bool)).sum().backward()
    assert scores.grad.isfinite().all() and scores.grad[:5, 0].sum() < -1


def test_the_encoder_starts_afresh_after_a_stop_but_not_in_a_short_passage(tokenizer):
    ids = tokenizer("play. " + "jazz " * 10 + "now?! " + "rain " * 100 + ". me", return_tensors="np")["input_ids"]
    units = find_units(ids, ids >= 0, token_kinds(tokenizer), whole_words=True)
    assert passage_starts(ids, units, find_stop_tokens(tokenizer)).nonzero()[0].tolist() == [0, 15, 111]
