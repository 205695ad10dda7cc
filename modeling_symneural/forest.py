"""The one tree type: a batch of charts, in which a binary tree is a chart with one candidate for each cell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .wave_table import WaveTable


class Wave(NamedTuple):
    """Cells whose children all lie in earlier waves, and the candidates of those cells."""

    cells: slice
    candidates: slice


@dataclass(frozen=True)
class Forest:
    """Cells are numbered across the batch: the leaves row by row, then wave after wave. All arrays are on the host."""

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
        cells, candidates = self.wave_ends.tolist(), np.searchsorted(self.parent, self.wave_ends).tolist()
        return [Wave(slice(*a), slice(*b)) for a, b in zip(pairwise(cells), pairwise(candidates), strict=True)]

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

    def best(self, scores: np.ndarray) -> "Forest":
        """The same cells, each with its highest-scoring candidate alone (of equals, the last). scores: [candidates]."""
        order = np.lexsort((scores, self.parent))
        keep = order[np.searchsorted(self.parent, np.arange(self.num_leaves, self.num_cells), side="right") - 1]
        return replace(self, parent=self.parent[keep], children=self.children[keep])

    def everywhere_rooted(self) -> "Forest":
        """The same cells, each counted as a root: what is computed for a text is then computed for every phrase."""
        return replace(self, roots=np.arange(self.num_cells))

    def by_wave(self, *, cells: Tensor | None = None, candidates: Tensor | None = None) -> Iterator[Tensor]:
        """Cut one tensor over the cells (leaves left out) or the candidates into waves.

        One `split` has a linear backward pass, where a slice for each wave has a quadratic one.
        """
        if cells is not None:
            return iter(cells.split(np.diff(self.wave_ends, prepend=0).tolist())[1:])
        assert candidates is not None
        sizes = [wave.candidates.stop - wave.candidates.start for wave in self.waves]
        return iter(candidates.split(sizes) if sizes else ())

    def sweep(self, leaves: Tensor, step: Callable[[Tensor, Tensor, int], Tensor]) -> Tensor:
        """Compute a value for each cell, bottom up: [leaves, ...] to [cells, ...].

        `step(pairs, owner, size)` gets the children's values [candidates, 2, ...] and each candidate's cell
        [candidates], counted within the wave. It returns the values of the wave's `size` cells.
        """
        first_cell = self.wave_ends[np.searchsorted(self.wave_ends, self.parent, side="right") - 1]
        sizes = [wave.candidates.stop - wave.candidates.start for wave in self.waves]
        children = torch.as_tensor(self.children.ravel(), device=leaves.device).split_with_sizes([2 * n for n in sizes])
        owners = torch.as_tensor(self.parent - first_cell, device=leaves.device).split_with_sizes(sizes)
        table = WaveTable(leaves, self.num_cells)
        for (cells, _), index, owner, size in zip(self.waves, children, owners, sizes, strict=True):
            pairs = table.read(index).view(size, 2, *leaves.shape[1:])
            table.append(step(pairs, owner, cells.stop - cells.start))
        return table.finish()

    @cached_property
    def _padded(self) -> np.ndarray:
        counts = np.bincount(self.row)
        index = np.full((len(counts), counts.max()), self.num_cells)
        index[np.arange(counts.max()) < counts[:, None]] = self.preorder
        return index

    def pad(self, values: Tensor, fill: float) -> Tensor:
        """[cells, ...] of a tree to [batch, nodes, ...], in pre-order."""
        if len(self._padded) == 1:
            return values[torch.as_tensor(self._padded, device=values.device)]
        filler = values.new_full((1, *values.shape[1:]), fill)
        return torch.cat([values, filler])[torch.as_tensor(self._padded, device=values.device)]


@dataclass(frozen=True)
class Encoding:
    """What a backbone hands to a head: trees or charts, with a state for each cell."""

    forest: Forest
    states: Tensor  # [cells, hidden]
    spans: np.ndarray  # [cells, 2], half-open positions in `input_ids`
    words: np.ndarray  # [cells], the words that a cell touches. A cell of one word is a leaf to the head.
    first_word: np.ndarray  # [cells], counted across the batch
    word_tokens: np.ndarray  # [words], the id of each word's first token
    log_weights: Tensor | None = None  # [candidates] of a chart, summing to one in each cell
    bottom_up: Tensor | None = None  # [cells, hidden], where `states` are top-down


@dataclass(frozen=True)
class BackboneResult:
    """The parts that a head asked a backbone's `encode` for."""

    tree: Encoding | None
    chart: Encoding | None = None
    split_scores: Tensor | None = None  # [batch, leaves - 1]
    parser_loss: Callable[[Tensor], Tensor] | None = None  # from the rows' losses [batch] to what the parser adds
