"""Training losses for gold label sets, most from the recursions of `yield_dp`. Each returns one loss for each row."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..label_trees.yield_dp import NodeScores, exact_groups, label_presence, nothing_outside
from ..structures.log_space import IMPOSSIBLE


def group_labels(gold: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Cut each row's gold labels into groups of that row's size: [batch, groups, size], padded with -1."""
    row, label = np.nonzero(gold)
    group, place = np.divmod(np.cumsum(gold, axis=1)[row, label] - 1, sizes[row])
    groups = np.full((len(gold), group.max(initial=0) + 1, place.max(initial=0) + 1), -1)
    groups[row, group, place] = label
    return groups


def plain_losses(logits: Tensor, gold: np.ndarray, independent: bool, unknown: np.ndarray | None = None) -> Tensor:
    """[batch]: the cross-entropy of a softmax, or with `independent` labels that of a sigmoid for each.

    Under a softmax, a row with no gold label has one of its `unknown` ones, so their sum is what counts.
    """
    targets = torch.as_tensor(gold, dtype=logits.dtype, device=logits.device)
    if independent:
        known = None if unknown is None else torch.as_tensor(~unknown).to(logits)
        return F.binary_cross_entropy_with_logits(logits, targets, known, reduction="none").sum(1)
    losses = F.cross_entropy(logits, targets, reduction="none")
    if unknown is None or not (open_rows := unknown.any(1) & ~gold.any(1)).any():
        return losses
    some = logits.log_softmax(1).masked_fill(torch.as_tensor(~unknown, device=logits.device), IMPOSSIBLE).logsumexp(1)
    return torch.where(torch.as_tensor(open_rows, device=logits.device), -some, losses)


def neutral_loss(node_logits: Tensor, rows: np.ndarray) -> Tensor:
    """Section 4.4: push all nodes to φ_NT. It is a cross-entropy, which unlike the paper's squared error does not
    flatten out on the nodes that are most wrong. node_logits: [cells, num_labels + 2]; rows: [cells].
    """
    counts = torch.as_tensor(np.bincount(rows), dtype=node_logits.dtype, device=node_logits.device)
    losses = -node_logits.log_softmax(-1)[:, -1]
    return torch.zeros_like(counts).index_add_(0, torch.as_tensor(rows, device=counts.device), losses) / counts


def presence_loss(scores: NodeScores, wanted: np.ndarray, unknown: np.ndarray | None = None) -> Tensor:
    """The binary cross-entropy of a multi-label model's `logits` against probabilities, summed over the labels."""
    absent, present = label_presence(scores).unbind(-1)
    shares = np.stack([wanted, 1 - wanted]) * (1 if unknown is None else ~unknown)
    yes, no = torch.as_tensor(shares, dtype=present.dtype, device=present.device)
    return -(yes * present + no * absent).sum(-1)


def leaving_open(scores: NodeScores, unknown: np.ndarray | None) -> NodeScores:
    """Scores under which a row's unknown labels [batch, num_labels] count as silence, and so may occur or not."""
    if unknown is None:
        return scores
    is_open = torch.as_tensor(unknown[scores.forest.row], device=scores.labels.device)
    silent = torch.logaddexp(scores.silent, scores.labels.masked_fill(~is_open, IMPOSSIBLE).logsumexp(1))
    return replace(scores, labels=scores.labels.masked_fill(is_open, IMPOSSIBLE), silent=silent)


def grouped_loss(scores: NodeScores, gold: np.ndarray, words: np.ndarray, exclusive: str, group_size: int) -> Tensor:
    """Eq. 8 for a gold set of up to `group_size` labels.

    A larger set is cut into groups, taken as independent given that nothing outside the set is present. Eq. 5 can
    meet each of its terms with a different label tree; here one tree has to meet all the terms of a group.

    No tree gives a text more labels than it has words ([batch]). Such a row has one group for each label.
    """
    groups = group_labels(gold, np.where(gold.sum(1) > words, 1, group_size))
    log_probs = exact_groups(scores, groups, exclusive)
    if groups.shape[1] == 1:
        return -log_probs[:, 0]
    allowed = nothing_outside(scores, torch.as_tensor(gold, device=log_probs.device))
    used = torch.as_tensor(groups[..., 0] >= 0, device=log_probs.device)
    return -allowed - ((log_probs - allowed[:, None]) * used).sum(-1)
