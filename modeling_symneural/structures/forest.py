"""The one tree type: a batch of charts, in which a binary tree is a chart with one candidate for each cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from .arrays import Array, Either, beside, padded, split
from .tables import growing_table

_FEW_LEAVES = 64  # up to here one product of quadratic cost is quicker than the calls of a sweep


class Wave(NamedTuple):
    """Cells whose children all lie in earlier waves, and the candidates of those cells."""

    cells: slice
    candidates: slice


@dataclass(frozen=True)
class Forest:
    """The shape of a batch's trees or charts, planned on the host before any tensor work.

    A cell is a span of leaves, and a candidate is one way to split a cell in two. Cells are numbered across the batch:
    the leaves row by row, then wave after wave. Here are the trees `((a b) c)` and `(d e)`:

    >>> from modeling_symneural.structures.chart import plan_trees
    >>> forest = plan_trees([[0, 1], [0]])  # the order in which each row closes its gaps
    >>> forest.num_leaves, forest.roots.tolist()
    (5, [7, 6])
    >>> [(wave.cells.start, wave.cells.stop) for wave in forest.waves]  # "a b" and "d e" together, then "a b c"
    [(5, 7), (7, 8)]
    >>> forest.children.tolist()
    [[0, 1], [3, 4], [5, 2]]

    A sweep computes a value for each cell from those of its children, such as the number of its leaves:

    >>> import torch
    >>> forest.sweep(torch.ones(5), lambda pairs, owner, size: pairs.sum(1)).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 3.0]
    """

    row: np.ndarray  # [cells]
    start: np.ndarray  # [cells], half-open, in leaves numbered across the batch
    end: np.ndarray  # [cells]
    roots: np.ndarray  # [batch]
    wave_ends: np.ndarray  # [waves + 1], the first entry being the number of leaves
    parent: np.ndarray  # [candidates], ascending
    children: np.ndarray  # [candidates, 2]

    @property
    def num_cells(self) -> int:
        return len(self.row)

    @property
    def num_leaves(self) -> int:
        return int(self.wave_ends[0])

    @property
    def split(self) -> np.ndarray:
        """[candidates]: the first leaf of the right child."""
        return self.start[self.children[:, 1]]

    @cached_property
    def waves(self) -> list[Wave]:
        cells, candidates = self.wave_ends.tolist(), self.parent.searchsorted(self.wave_ends).tolist()
        return [Wave(slice(*a), slice(*b)) for a, b in zip(pairwise(cells), pairwise(candidates), strict=True)]

    @cached_property
    def wave_sizes(self) -> list[int]:
        """The number of candidates in each wave."""
        return [wave.candidates.stop - wave.candidates.start for wave in self.waves]

    @cached_property
    def parent_in_wave(self) -> np.ndarray:
        """[candidates]: each one's cell, counted within its wave."""
        return self.parent - self.wave_ends[self.wave_ends.searchsorted(self.parent, "right") - 1]

    @cached_property
    def preorder(self) -> np.ndarray:
        """[cells] of a tree: each row's cells in turn, a parent before its left and then its right subtree."""
        return np.lexsort((-self.end, self.start))

    def rows_in_preorder(self) -> list[np.ndarray]:
        return [self.preorder[start:end] for start, end in pairwise([0, *np.bincount(self.row).cumsum().tolist()])]

    def places(self, splits: np.ndarray, first: int) -> np.ndarray:
        """[cells] of a tree: their rows in a table that starts with the leaves, and has the other cells from row
        `first` on, in the order in which `splits` lists the first leaf of each one's right child.
        """
        place = np.zeros(self.num_leaves, dtype=np.int64)
        place[splits] = first + np.arange(len(splits))
        return np.concatenate([np.arange(self.num_leaves), place[self.split]])

    def best(self, scores: np.ndarray) -> Forest:
        """The same cells, each with its highest-scoring candidate alone (of equals, the last). scores: [candidates]."""
        if len(self.parent) == self.num_cells - self.num_leaves:
            return self
        order = np.lexsort((scores, self.parent))
        keep = order[np.searchsorted(self.parent, np.arange(self.num_leaves, self.num_cells), side="right") - 1]
        return replace(self, parent=self.parent[keep], children=self.children[keep])

    def everywhere_rooted(self) -> Forest:
        """The same cells, each counted as a root: what is computed for a text is then computed for every phrase."""
        return replace(self, roots=np.arange(self.num_cells))

    def by_wave(self, *, cells: Either | None = None, candidates: Either | None = None) -> Iterator[Either]:
        """Cut values for the cells (leaves left out) or the candidates into waves."""
        if cells is not None:
            return iter(split(cells, [self.num_leaves, *(part.stop - part.start for part, _ in self.waves)])[1:])
        assert candidates is not None
        return iter(split(candidates, self.wave_sizes) if self.waves else ())

    def sweep(self, leaves: Either, step: Callable[[Either, Either, int], Either]) -> Either:
        """Compute a value for each cell, bottom up: [leaves, ...] to [cells, ...].

        `step(pairs, owner, size)` gets the children's values [candidates, 2, ...] and each candidate's cell
        [candidates], counted within the wave. It returns the values of the wave's `size` cells.
        """
        indices = beside(np.concatenate([self.children.ravel(), self.parent_in_wave]), leaves)  # one copy to a device
        children, owners = indices[: self.children.size], indices[self.children.size :]
        table, shape = growing_table(leaves, self.num_cells), leaves.shape[1:]
        for cells, candidates in self.waves:
            first, stop = candidates.start, candidates.stop
            pairs = table.read(children[2 * first : 2 * stop]).reshape(stop - first, 2, *shape)
            table.append(step(pairs, owners[candidates], cells.stop - cells.start))
        return table.finish()

    @cached_property
    def _covers(self) -> np.ndarray:
        """[cells, leaves]: 1 where the leaf lies in the cell."""
        leaves = np.arange(self.num_leaves)
        return ((self.start[:, None] <= leaves) & (leaves < self.end[:, None])).astype(np.float32)

    def sums(self, leaves: Either) -> Either:
        """The sum over each cell's leaves in a tree: [leaves, ...] to [cells, ...].

        Differences of a running sum would lose small sums, whose logarithms the heads take.
        """
        if isinstance(leaves, np.ndarray) and len(leaves) <= _FEW_LEAVES:
            return (self._covers @ leaves.reshape(len(leaves), -1)).reshape(-1, *leaves.shape[1:])
        return self.sweep(leaves, lambda pairs, *_: pairs.sum(1))

    @cached_property
    def _padded(self) -> np.ndarray:
        counts = np.bincount(self.row)
        if len(counts) == 1:
            return self.preorder[None]
        index = np.full((len(counts), counts.max()), self.num_cells)
        index[np.arange(counts.max()) < counts[:, None]] = self.preorder
        return index

    @overload
    def pad(self, values: np.ndarray, fill: float) -> np.ndarray: ...
    @overload
    def pad(self, values: Array, fill: float) -> Array: ...
    def pad(self, values: Any, fill: float) -> Any:
        """[cells, ...] of a tree to [batch, nodes, ...], in pre-order."""
        if len(self._padded) > 1:  # a single row has no padding
            values = padded(values, 0, after=1, fill=fill)
        return values[beside(self._padded, values)]
