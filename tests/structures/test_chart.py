"""Planning, and the table that waves are computed in."""

from dataclasses import astuple

import numpy as np
import pytest
import torch
from brute_force import candidates_of, trees_of

from modeling_symneural.structures.chart import merge_orders, plan_charts, plan_trees

CASES = [(seed, window) for seed in range(8) for window in (1, 2, 4)]


def random_order(seed):
    rng = np.random.default_rng(seed)
    return rng.permutation(int(rng.integers(0, 14))).tolist()


def cells_of(forest):
    return {
        (int(forest.start[cell]), int(forest.end[cell])): sorted(forest.split[candidates_of(forest, cell)].tolist())
        for cell in range(forest.num_leaves, forest.num_cells)
    }


def described_chart(order, window):
    """The procedure as the paper's implementation does it: all runs of units, after each fusion."""
    bounds, cells, gaps = list(range(len(order) + 2)), {}, iter(order)
    while True:
        for first in range(len(bounds)):
            for last in range(first + 2, min(first + window + 2, len(bounds))):
                cells.setdefault((bounds[first], bounds[last]), bounds[first + 1 : last])
        if len(bounds) - 1 <= window + 1:
            return cells
        bounds.remove(next(gaps) + 1)


def top_down_chart(order, window, start, end):
    """Each span may split at the `window` gaps in it that merge last."""
    splits = sorted([gap + 1 for gap in order if start <= gap < end - 1][-window:])
    cells = {(start, end): splits} if splits else {}
    for split in splits:
        cells |= top_down_chart(order, window, start, split) | top_down_chart(order, window, split, end)
    return cells


@pytest.mark.parametrize(("seed", "window"), CASES)
def test_the_whole_chart_is_the_described_one(seed, window):
    order = random_order(seed)
    assert cells_of(plan_charts([order], window, prune=False)) == described_chart(order, window)


@pytest.mark.parametrize(("seed", "window"), CASES)
def test_pruning_keeps_what_the_root_reaches(seed, window):
    order = [gap for gap in random_order(seed) if gap < 9]
    assert cells_of(plan_charts([order], window)) == top_down_chart(order, window, 0, len(order) + 1)


@pytest.mark.parametrize("seed", range(8))
def test_trees_are_planned_as_charts_whose_merges_are_all_fixed(seed):
    orders = [random_order(seed), [], random_order(seed + 8)]
    np.testing.assert_equal(astuple(plan_trees(orders)), astuple(plan_charts(orders, 1, fixed=[*map(len, orders)])))


@pytest.mark.parametrize("rows", [3, 32])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_the_sums_of_arrays_are_those_of_tensors_however_small(shape, rows):
    forest = plan_trees([random_order(seed) for seed in range(rows)])
    leaves = np.exp(np.random.default_rng(0).uniform(-50, 4, (forest.num_leaves, *shape))).astype(np.float32)
    leaves[::3] = 0
    sums = forest.sums(leaves)
    assert sums.dtype == np.float32
    np.testing.assert_allclose(sums, forest.sums(torch.from_numpy(leaves)), rtol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_tree_splits_each_span_at_its_last_gap(seed):
    order = random_order(seed)
    assert cells_of(plan_trees([order])) == top_down_chart(order, 1, 0, len(order) + 1)


def test_a_full_window_holds_every_tree():
    chart = plan_charts([[3, 0, 4, 1, 2]], 5)
    assert len(trees_of(chart, chart.roots[0])) == 42


def test_fixed_merges_make_a_chart_over_words():
    cells = cells_of(plan_charts([[0, 3, 1, 2]], 4, fixed=[2]))
    assert cells == {(0, 2): [1], (3, 5): [4], (0, 3): [2], (2, 5): [3], (0, 5): [2, 3]}


def test_merge_order_takes_word_pieces_first_and_ties_from_the_left():
    scores = np.array([[1.0, 9, 1, 0, 5], [2, 1, -7, -7, -7]])
    inside = np.array([[0, 1, 0, 0, 1], [0] * 5], dtype=bool)
    assert merge_orders(scores, np.array([6, 3]), inside) == [[4, 1, 3, 0, 2], [1, 0]]


def test_children_lie_in_earlier_waves_and_cells_grow_linearly():
    chart = plan_charts([np.random.default_rng(0).permutation(199).tolist(), [], [0]], 4, prune=False)
    assert all(chart.children[wave.candidates].max() < wave.cells.start for wave in chart.waves)
    assert chart.num_cells <= 2 * 5 * 203 and len(chart.waves) < 60


def test_sweep_has_the_gradient_of_the_plain_computation():
    chart = plan_charts([[2, 0, 1, 3], [0], []], 2)
    leaves = torch.randn(chart.num_leaves, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def sweep(values):
        def step(pairs, owner, size):
            return pairs.new_zeros(size, 3).index_add(0, owner, pairs[:, 0].sin() * pairs[:, 1])

        return chart.sweep(values, step)

    plain = list(leaves)
    for cell in range(chart.num_leaves, chart.num_cells):
        plain.append(sum(plain[a].sin() * plain[b] for a, b in chart.children[candidates_of(chart, cell)]))
    torch.testing.assert_close(sweep(leaves), torch.stack(plain))
    assert torch.autograd.gradcheck(sweep, leaves.requires_grad_())
