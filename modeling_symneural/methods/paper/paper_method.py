"""The paper's two losses, and the head that trains with them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...heads.method import Method
from ...heads.objectives import group_labels, grouped_loss
from ...heads.tree_pass import tree_pass
from ...heads.yield_head import YieldHead, check_yield
from ...label_trees.limits import MAX_PERMUTATION_LABELS
from ...label_trees.yield_dp import NodeScores, label_presence, nothing_outside


def paper_loss(scores: NodeScores, with_prior: NodeScores, gold: np.ndarray, exclusive: str) -> Tensor:
    """Eq. 5, with the span prior in its last term. gold: [batch, num_labels], boolean."""
    device = scores.labels.device
    ids = torch.as_tensor(group_labels(gold, np.ones(len(gold), dtype=np.int64))[..., 0], device=device)
    chosen = ids.clamp(min=0)[torch.as_tensor(scores.forest.row, device=device)]
    present = label_presence(scores, exclusive, chosen)[..., 1].masked_fill(ids < 0, 0)
    return -present.sum(-1) - nothing_outside(with_prior, torch.as_tensor(gold, device=device))


def full_permutation_loss(scores: NodeScores, gold: np.ndarray, words: np.ndarray, exclusive: str) -> Tensor:
    """Eq. 8 and 9 over the whole gold set."""
    if (largest := gold.sum(1).max()) > MAX_PERMUTATION_LABELS:
        raise ValueError(
            f"A row has {largest} labels, and the full permutation takes at most {MAX_PERMUTATION_LABELS}: its cost "
            'is exponential. Use objective="grouped".'
        )
    return grouped_loss(scores, gold, words, exclusive, MAX_PERMUTATION_LABELS)


class PaperHead(YieldHead):
    def yield_losses(
        self, config: Any, scores: NodeScores, with_prior: NodeScores, gold: np.ndarray, words: np.ndarray
    ) -> Tensor:
        if config.objective == "paper":
            return paper_loss(scores, with_prior, gold, config.exclusive)
        return full_permutation_loss(with_prior, gold, words, config.exclusive)


PAPER = Method(PaperHead, tree_pass, check_yield)
