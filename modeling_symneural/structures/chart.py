"""Plan trees and Fast-R2D2's pruned charts from merge orders, on the host and before any tensor work.

Gap `g` lies between leaves `g` and `g + 1`. A merge order lists a row's gaps, the first to be closed first.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .forest import Forest

Span = tuple[int, int]


def merge_orders(scores: np.ndarray, counts: np.ndarray, inside_word: np.ndarray) -> list[list[int]]:
    """Gaps inside words first, then by ascending score, then from the left. scores, inside_word: [batch, gaps]."""
    padding = np.arange(scores.shape[1]) >= counts[:, None] - 1
    orders = np.lexsort((scores, ~inside_word, padding), axis=1).tolist()
    return [order[: count - 1] for order, count in zip(orders, counts.tolist(), strict=True)]


def _plan_row(order: Sequence[int], window: int, fixed: int) -> dict[Span, Sequence[int]]:
    """Each inner cell of one row with the positions at which it may split, children before their parents."""
    length = len(order) + 1
    # The boundaries between the current units, as a doubly linked list.
    before, after = list(range(-1, length)), list(range(1, length + 2))
    cells: dict[Span, Sequence[int]] = {}

    def fuse(gap: int) -> Span:
        start, end = before[gap + 1], after[gap + 1]
        after[start], before[end] = end, start
        return start, end

    for gap in order[:fixed]:
        cells[fuse(gap)] = (gap + 1,)

    bounds = [0]
    while bounds[-1] < length:
        bounds.append(after[bounds[-1]])
    for units in range(2, min(window + 2, len(bounds))):
        for first in range(len(bounds) - units):
            cells[bounds[first], bounds[first + units]] = bounds[first + 1 : first + units]

    for gap in order[fixed : max(fixed, len(order) - window)]:
        # The only new runs are those of window + 1 units around the fused one.
        bounds = list(fuse(gap))
        for _ in range(window):
            if bounds[0] > 0:
                bounds.insert(0, before[bounds[0]])
            if bounds[-1] < length:
                bounds.append(after[bounds[-1]])
        for first in range(len(bounds) - window - 1):
            cells[bounds[first], bounds[first + window + 1]] = bounds[first + 1 : first + window + 1]
    return cells


def _reachable(cells: dict[Span, Sequence[int]], length: int) -> dict[Span, Sequence[int]]:
    reached = {(0, length)}
    for (start, end), splits in reversed(cells.items()):
        if (start, end) in reached:
            for split in splits:
                reached.update(((start, split), (split, end)))
    return {span: splits for span, splits in cells.items() if span in reached}


def _plan_sentences(
    order: Sequence[int], window: int, fixed: int, starts: Sequence[int], prune: bool
) -> dict[Span, Sequence[int]]:
    """A chart in each sentence of a row, and above them a tree. `starts` has each sentence's first leaf."""
    bounds = [*starts, len(order) + 1]
    within = len(order) + 1 - len(starts)  # the gaps between sentences close last
    orders: list[list[int]] = [[] for _ in starts]
    counts = [0] * len(starts)
    for place, gap in enumerate(order[:within]):
        sentence = bisect_right(starts, gap) - 1
        orders[sentence].append(gap - starts[sentence])
        counts[sentence] += place < fixed

    cells: dict[Span, Sequence[int]] = {}
    for (first, stop), own, count in zip(pairwise(bounds), orders, counts, strict=True):
        chart = _plan_row(own, window, count)
        for (start, end), splits in (_reachable(chart, stop - first) if prune else chart).items():
            cells[first + start, first + end] = [first + split for split in splits] if first else splits
    joins = [bisect_right(starts, gap) - 1 for gap in order[within:]]
    for (start, end), (split,) in _plan_row(joins, 1, len(joins)).items():
        cells[bounds[start], bounds[end]] = (bounds[split],)
    return cells


def _assemble(rows: Sequence[dict[Span, Sequence[int]]], lengths: Sequence[int]) -> Forest:
    """Number the cells of all rows by their height, which makes each height one wave."""
    num_leaves = sum(lengths)
    spans = [(leaf, leaf + 1) for leaf in range(num_leaves)]
    heights = [0] * num_leaves
    candidates: list[int] = []
    roots, offset = [], 0
    for cells, length in zip(rows, lengths, strict=True):
        number = {(leaf, leaf + 1): offset + leaf for leaf in range(length)}
        for (start, end), splits in cells.items():
            cell = number[start, end] = len(spans)
            height = 0
            for split in splits:
                left, right = number[start, split], number[split, end]
                candidates += (cell, left, right)
                height = max(height, heights[left], heights[right])
            spans.append((offset + start, offset + end))
            heights.append(height + 1)
        roots.append(number[0, length])
        offset += length

    order = np.argsort(heights, kind="stable")
    renumber = np.argsort(order)
    table = renumber[np.array(candidates, dtype=np.int64).reshape(-1, 3)]
    table = table[np.argsort(table[:, 0], kind="stable")]
    starts, ends = np.array(spans)[order].T
    row = np.repeat(np.arange(len(lengths)), lengths)[starts]
    return Forest(row, starts, ends, renumber[roots], np.cumsum(np.bincount(heights)), table[:, 0], table[:, 1:])


def plan_trees(orders: Sequence[Sequence[int]]) -> Forest:
    """The binary tree of each merge order. It is the chart whose merges are all fixed, planned in fewer steps."""
    rows = [row for row, order in enumerate(orders) for _ in range(len(order) + 1)]
    leaves = len(rows)
    starts, ends, heights = list(range(leaves)), list(range(1, leaves + 1)), [0] * leaves
    widest = list(range(leaves))  # the cell so far that each leaf lies in; kept up only at the two ends of a cell
    children: list[tuple[int, int]] = []
    roots, first = [], 0
    for order in orders:
        for gap in order:
            left, right = widest[first + gap], widest[first + gap + 1]
            widest[starts[left]] = widest[ends[right] - 1] = len(starts)
            starts.append(starts[left])
            ends.append(ends[right])
            heights.append(max(heights[left], heights[right]) + 1)
            children.append((left, right))
        roots.append(widest[first])
        first += len(order) + 1

    by_height = np.array(heights).argsort(kind="stable")
    renumber, start, end = by_height.argsort(), np.array(starts)[by_height], np.array(ends)[by_height]
    pairs = renumber[np.array(children, dtype=np.int64).reshape(-1, 2)[by_height[leaves:] - leaves]]
    wave_ends, parent = np.bincount(heights).cumsum(), np.arange(leaves, len(starts))
    return Forest(np.array(rows)[start], start, end, renumber[roots], wave_ends, parent, pairs)


def plan_charts(
    orders: Sequence[Sequence[int]],
    window: int,
    *,
    fixed: Sequence[int] | None = None,
    prune: bool = True,
    sentences: Sequence[Sequence[int]] | None = None,
) -> Forest:
    """The pruned chart of each merge order: a cell may split at the `window` gaps in it that merge last.

    Args:
        fixed: for each row, how many of its first merges have no alternative. It builds the chart over whole words.
        prune: leave out the cells that the root cannot reach.
        sentences: for each row, the first leaf of each sentence. A cell then lies in one sentence, or joins whole ones.
    """
    plans = zip(orders, fixed or [0] * len(orders), sentences or [[0]] * len(orders), strict=True)
    rows = [_plan_sentences(order, window, count, starts, prune) for order, count, starts in plans]
    return _assemble(rows, [len(order) + 1 for order in orders])
