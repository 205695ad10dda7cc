"""ST-Gumbel's parser (Choi et al., 2018): compose all neighbouring pairs, keep the best, and repeat."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures.chart import plan_trees
from ...structures.forest import Forest
from ...structures.log_space import at_least_float32
from ...structures.tensor_ops import gumbel_like
from ...text.words import Units
from .configuration_latent_tree import LatentTreeConfig
from .tree_lstm import TreeLSTM, output_of


class GumbelParser(nn.Module):
    """Chooses a tree from the bottom up, by scoring each pair of neighbours against a learned query."""

    def __init__(self, config: LatentTreeConfig) -> None:
        super().__init__()
        self.query = nn.Linear(config.hidden_size, 1, bias=False)
        self.log_temperature = nn.Parameter(torch.zeros(1))

    def reset_parameters(self) -> None:
        if not getattr(self.log_temperature, "_is_hf_initialized", False):
            nn.init.zeros_(self.log_temperature)

    def _score(self, states: Tensor) -> Tensor:
        return at_least_float32(self.query(output_of(states)))[:, 0]

    def forward(self, leaves: Tensor, units: Units, compose: TreeLSTM, noise: float) -> tuple[Forest, Tensor]:
        """A sampled tree and its cells' states, with straight-through gradients. The cost is quadratic in length."""
        device, nodes, made, picks = leaves.device, leaves, [leaves], []
        up_to = at_least_float32(leaves.new_ones(units.longest, units.longest)).triu()
        for step in range(units.longest - 1):
            # `nodes` holds the rows that had a pair in the step before, without padding.
            counts = units.counts[units.counts > step] - step
            row, column = np.nonzero(np.arange(counts.max() - 1) < counts[:, None] - 1)
            left = (np.cumsum(counts) - counts)[row] + column
            shape = (int((counts > 1).sum()), int(counts.max()) - 1)
            row = (np.cumsum(counts > 1) - 1)[row]
            owner, place = torch.as_tensor(np.stack([row, row * shape[1] + column]), device=device)
            pairs = nodes.index_select(0, torch.as_tensor(np.stack([left, left + 1], 1).ravel(), device=device))
            pairs = pairs.unflatten(0, (-1, 2))
            candidates = compose(pairs)

            scores = self._score(candidates)
            scores = (scores + noise * gumbel_like(scores)) / at_least_float32(self.log_temperature).exp()
            # [rows, most pairs]
            soft = scores.new_full((shape[0] * shape[1],), -torch.inf).index_copy(0, place, scores).view(shape)
            soft = soft.softmax(1)
            picks.append(soft.argmax(1))
            chosen = F.one_hot(picks[-1], shape[1]) + (soft - soft.detach())
            passed = chosen @ up_to[: shape[1], : shape[1]]  # CUDA refuses `cumsum` in deterministic mode
            # Before the chosen pair each place keeps its left node, and after it its right one.
            weights = torch.stack([1 - passed, passed - chosen, chosen], -1).flatten(0, 1)[place].to(pairs.dtype)
            kept = weights[:, 2:] * candidates
            nodes = weights[:, :1] * pairs[:, 0] + weights[:, 1:2] * pairs[:, 1] + kept
            made.append(kept.new_zeros(shape[0], kept.shape[1]).index_add(0, owner, kept))

        remaining = [list(range(count - 1)) for count in units.counts.tolist()]
        orders: list[list[int]] = [[] for _ in remaining]
        splits, offsets = [], units.offsets.tolist()
        rows = np.nonzero(np.arange(1, units.counts.max())[:, None] < units.counts)[1].tolist()
        for index, pick in zip(rows, torch.cat(picks).tolist() if picks else [], strict=True):
            orders[index].append(remaining[index].pop(pick))
            splits.append(offsets[index] + orders[index][-1] + 1)
        forest = plan_trees(orders)
        places = forest.places(np.array(splits, dtype=np.int64), len(leaves))
        return forest, torch.cat(made)[torch.as_tensor(places, device=device)]

    @torch.no_grad()
    def best_orders(self, leaves: Tensor, units: Units, compose: TreeLSTM, resolution: float) -> list[list[int]]:
        """The merge orders without noise. Only the two pairs beside a merge change, so only they are composed again."""
        device, row, column = leaves.device, units.row, units.column
        # A node, and the pair that it is the left half of, are known by the node's first leaf.
        states, candidates = leaves.clone(), torch.empty_like(leaves)
        before, after = np.arange(-1, len(row)), np.arange(1, len(row) + 1)
        end = (units.offsets + units.counts)[row]
        scores = np.full((len(units.counts), units.counts.max()), -np.inf)
        gaps = np.zeros(scores.shape, dtype=np.int64)
        stale = np.flatnonzero(after < end)
        for step in range(units.counts.max() - 1):
            pairs = torch.as_tensor(np.stack([stale, after[stale]], 1), device=device)
            candidates[pairs[:, 0]] = composed = compose(states[pairs]).to(candidates.dtype)
            fresh = np.nan_to_num(self._score(composed).cpu().numpy())
            scores[row[stale], column[stale]] = np.round(fresh / resolution) if resolution else fresh

            rows = np.flatnonzero(units.counts > step + 1)
            left = units.offsets[rows] + scores[rows].argmax(1)
            right, merged = after[left], torch.as_tensor(left, device=device)
            states[merged] = candidates[merged]
            gaps[rows, step] = column[right] - 1
            scores[rows, column[left]] = scores[rows, column[right]] = -np.inf
            after[left], before[after[right]] = after[right], left
            stale = np.concatenate([before[left[column[left] > 0]], left[after[left] < end[left]]])
        return [gaps[index, : count - 1].tolist() for index, count in enumerate(units.counts)]
