"""Every recursion and loss against enumeration."""

import math

import numpy as np
import pytest
import torch
from brute_force import Case

from modeling_symneural.heads.objectives import grouped_loss
from modeling_symneural.heads.span_prior import WordCosts, with_rare_words_first, with_span_prior
from modeling_symneural.label_trees.yield_dp import (
    NodeScores,
    label_presence,
    multi_label_logits,
    nothing_outside,
    single_label_logits,
)
from modeling_symneural.methods.paper.paper_method import full_permutation_loss, paper_loss
from modeling_symneural.structures.chart import plan_charts, plan_trees
from modeling_symneural.structures.encoding import Encoding

COUNTS = {"none": lambda count: count > 0, "paper": lambda count: count % 2 == 1, "exact": lambda count: count == 1}
each_exclusive = pytest.mark.parametrize("exclusive", COUNTS)


@pytest.fixture(params=[(seed, chart) for seed in range(4) for chart in (False, True)], ids=str)
def case(request):
    return Case(*request.param)


def gold_of(case, row):
    return np.flatnonzero(case.gold[row]).tolist()


def log_group(case, row, group, exclusive):
    """All of `group` is present, and nothing outside the gold set."""
    gold = set(gold_of(case, row))
    return case.log_probability(row, lambda n: set(n) <= gold and all(COUNTS[exclusive](n[label]) for label in group))


@each_exclusive
def test_presence_is_eq_1_and_eq_3(case, exclusive):
    found = label_presence(case.scores(), exclusive)[..., 1]
    for row, label in np.ndindex(*found.shape):
        expected = case.log_probability(row, lambda n, label=label: COUNTS[exclusive](n[label]))
        assert found[row, label].item() == pytest.approx(expected)


def test_nothing_outside_is_one_minus_eq_4(case):
    found = nothing_outside(case.scores(), torch.as_tensor(case.gold))
    assert found.tolist() == pytest.approx([log_group(case, row, [], "none") for row in range(3)])


def test_logits_are_the_probabilities_that_the_interface_promises(case):
    multi, single = multi_label_logits(case.scores()).sigmoid(), single_label_logits(case.scores())
    for row, label in np.ndindex(*multi.shape):
        assert multi[row, label].log().item() == pytest.approx(case.log_probability(row, lambda n, x=label: n[x] > 0))
        assert single[row, label].item() == pytest.approx(case.log_probability(row, lambda n, x=label: set(n) == {x}))


@each_exclusive
def test_paper_loss_is_eq_5(case, exclusive):
    found = paper_loss(case.scores(), case.scores(), case.gold, exclusive)
    for row in range(3):
        terms = [case.log_probability(row, lambda n, x=label: COUNTS[exclusive](n[x])) for label in gold_of(case, row)]
        assert found[row].item() == pytest.approx(-sum(terms) - log_group(case, row, [], exclusive))


@each_exclusive
@pytest.mark.parametrize("size", [1, 2, None])
def test_grouped_loss_and_full_permutation_are_eq_8(case, exclusive, size):
    arguments = (case.scores(), case.gold, case.lengths, exclusive)
    found = grouped_loss(*arguments, size) if size else full_permutation_loss(*arguments)
    for row in range(3):
        gold, allowed = gold_of(case, row), log_group(case, row, [], exclusive)
        step = 1 if len(gold) > case.lengths[row] else size or 3
        groups = [log_group(case, row, gold[i : i + step], exclusive) - allowed for i in range(0, len(gold), step)]
        assert found[row].item() == pytest.approx(-allowed - sum(groups))


def test_full_permutation_states_its_limit():
    case = Case(0, False, num_labels=9)
    with pytest.raises(ValueError, match="at most 8"):
        full_permutation_loss(case.scores(), np.ones((3, 9), dtype=bool), case.lengths, "none")


@pytest.mark.parametrize("multi_label", [True, False])
def test_span_prior_weights_each_label_tree_by_its_spans(case, multi_label):
    forest, tokens = case.forest, np.array([5, 6, 7, 5, 9, 6, 6, 4])
    rows = [([5, 6], [0]), ([5, 7, 7], [0, 2]), ([6, 9], [])] + [([3], [1])] * 97
    encoding = Encoding(forest, None, None, forest.end - forest.start, forest.start, tokens)
    scores = with_span_prior(case.scores(), encoding, 0.7, 1.3, WordCosts(rows, 3, multi_label))

    def word_cost(token, label):
        having = [labels for ids, labels in rows if token in ids]
        if not having:
            return 0.7
        lacking = sum(label not in labels for labels in having) / len(having)
        doubt = min(1, lacking / (sum(label not in labels for _, labels in rows) / 100))
        commonness = (math.log10(len(having) / 100) + 3) / 2
        if multi_label:
            return 0.7 + 1.3 * (lacking + min(10 * doubt, 1) * commonness - 0.75)
        return 0.7 + 1.3 * (np.mean([doubt] * len(having) + [1, 1, 1]) * (1 + commonness) - 0.75)

    found = nothing_outside(scores, torch.ones(3, 3, dtype=torch.bool))
    for row, length in enumerate(case.lengths):
        total = 0
        for probability, stops in case.outcomes(row):
            cost = sum(word_cost(t, x) for cell, x in stops for t in tokens[forest.start[cell] : forest.end[cell]])
            total += probability * math.exp(-cost / length)
        assert found[row].item() == pytest.approx(math.log(total), abs=1e-5)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_slots_span_costs_the_mean_commonness_of_its_words(case, multi_label):
    forest, tokens = case.forest, np.array([5, 6, 7, 5, 9, 6, 6, 4])
    rows = [([5, 6], [0])] * 10 + [([6], [1])] * 989 + [([7], [2])]
    commonness = {5: 0.5, 6: 1} if multi_label else {}
    encoding = Encoding(forest, None, None, forest.end - forest.start, forest.start, tokens)
    costs = WordCosts(rows, 3, multi_label)
    scores = with_rare_words_first(case.scores(), encoding, 0.7, costs)

    def cost(cell, label):
        inside = slice(forest.start[cell], forest.end[cell])
        if multi_label and label == 1:  # most texts have it
            return 0.7 * costs.of(tokens, forest.start[forest.roots])[inside, label].mean()
        return 0.7 * np.mean([commonness.get(token, 0) for token in tokens[inside]])

    found = nothing_outside(scores, torch.ones(3, 3, dtype=torch.bool))
    for row in range(3):
        total = sum(p * math.exp(-sum(cost(*stop) for stop in stops)) for p, stops in case.outcomes(row))
        assert found[row].item() == pytest.approx(math.log(total), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_usual_labels_word_costs_follow_pairs_within_each_text(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (rng.geometric(0.3, rng.integers(1, 7)).tolist(), np.flatnonzero(rng.random(3) < [0.3, 0.9, 0.8]))
        for _ in range(60)
    ]
    texts = [rng.geometric(0.25, length).tolist() for length in (6, 1, 8, 2, 7)]

    def count(label, *words):
        having = [
            labels
            for ids, labels in rows
            if not words or any(tuple(ids[i : i + len(words)]) == words for i in range(len(ids)))
        ]
        return len(having), sum(label not in labels for labels in having) / max(len(having), 1)

    def cost(text, place, label):
        (seen, lacking), rare = count(label, text[place]), count(label)[1]
        if not seen:
            return 0
        doubts = [min(lacking / rare, 1)]
        for other in (place - 1, place + 1):
            if rare < 0.5 and 0 <= other < len(text) and count(label, text[other])[0] > seen:
                both, without = count(label, text[min(place, other)], text[max(place, other)])
                doubts.append(np.mean([min(without / rare, 1)] * both + [doubts[0]] * 3))
        return lacking + min((math.log10(seen / 60) + 3) / 2, 1) * min(10 * min(doubts), 1) - 0.75

    expected = [[cost(text, place, label) for label in range(3)] for text in texts for place in range(len(text))]
    found = WordCosts(rows, 3, True).of(np.concatenate(texts), [0, 6, 7, 15, 17])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_cue_tells_two_usual_labels_apart_within_its_own_text():
    origin, destination, leaving, to, boston, denver = 0, 1, 2, 3, 4, 5
    rows = []
    for one, other in ((boston, denver), (denver, boston)):
        rows += [([leaving, one, to, other], [origin, destination])] * 40
        rows += [([leaving, one], [origin]), ([to, one], [destination]), ([leaving, to], [])] * 10
    costs = WordCosts(rows, 2, True)
    assert costs.of(np.array([leaving, boston]))[1].argmin() == origin
    assert costs.of(np.array([to, boston]))[1].argmin() == destination
    apart = costs.of(np.array([to, boston]), [0, 1])[1]
    assert apart[origin] == apart[destination]


def test_a_single_label_prefers_its_cue_to_a_word_seen_once():
    cue, the, name = 1, 2, 100
    rows = [([cue, the, name + row], [0]) for row in range(500)] + [([the], [1])] * 480 + [([cue, the], [1])] * 20
    costs = WordCosts(rows, 2, multi_label=False).of(np.array([cue, name, the]))[:, 0]
    assert costs[0] < 0 <= costs[1] < costs[2]


PROGRAMS = {
    "multi-label logits": lambda scores, gold, lengths: multi_label_logits(scores),
    "single-label logits": lambda scores, gold, lengths: single_label_logits(scores),
    **{f"paper {e}": lambda scores, gold, lengths, e=e: paper_loss(scores, scores, gold, e) for e in COUNTS},
    **{f"grouped {e}": lambda *arguments, e=e: grouped_loss(*arguments, e, 2) for e in COUNTS},
    "full permutation": lambda *arguments: full_permutation_loss(*arguments, "none"),
}


@pytest.mark.parametrize("chart", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_gradcheck(name, chart):
    case = Case(1, chart, lengths=(4, 1))
    case.gold[0] = True
    inputs = (case.logits.requires_grad_(), case.split_scores.requires_grad_())
    assert torch.autograd.gradcheck(lambda *x: PROGRAMS[name](case.scores(*x), case.gold, case.lengths), inputs)


@pytest.mark.parametrize("shape", ["random tree", "chain", "chart"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_500_words_and_200_labels_in_float32(name, shape):
    """The gold labels start out hopeless, far below the 1e-7 at which a clamp would leave no gradient."""
    rng = np.random.default_rng(0)
    order = list(range(499)) if shape == "chain" else rng.permutation(499).tolist()
    forest = plan_charts([order], 2) if shape == "chart" else plan_trees([order])
    weights = torch.tensor(-np.log(np.bincount(forest.parent)[forest.parent]), dtype=torch.float32)
    gold = np.isin(np.arange(200), [3, 50, 77, 199])[None]
    logits = torch.tensor(rng.normal(0, 1, (forest.num_cells, 202)) - 40 * np.pad(gold, ((0, 0), (0, 2)))).float()
    logits[:, -1] += 8

    def loss(values):
        scores = NodeScores.from_logits(forest, values, forest.end - forest.start == 1, weights)
        result = PROGRAMS[name](scores, gold, np.array([500]))
        return -result[torch.as_tensor(gold)].sum() if "logits" in name else result.sum()

    before = loss(logits.requires_grad_())
    (gradient,) = torch.autograd.grad(before, logits)
    assert 100 < before < 1e4 and gradient.isfinite().all()
    assert (gradient.sum(0)[:200][gold[0]] < -0.5).all()
    assert loss(logits.detach() - gradient) < before
