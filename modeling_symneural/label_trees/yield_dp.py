"""The probability that a tree's yield holds given labels (Hu, Kong and Tu, 2023, section 3.3 and appendix A.2).

All of the paper's recursions are one, `inside`, over the subsets of a few tracked labels:

    X(node)[S] = stop[S] + P(φ_NT) * sum of X(left)[S1] * X(right)[S2] over the pairs (S1, S2) that make S

With one tracked label it is Eq. 1 or Eq. 3, with none it is Eq. 4, and with the whole gold set it is Eq. 8 and 9.
Absence is carried as a state of its own, so no `1 - x` occurs and everything runs in log space.
What a prediction needs, the logits of a tree, runs on numpy's arrays as well as on tensors.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..structures.arrays import Array, at_least_float32, beside, halves, library, log_softmax, logaddexp, padded
from ..structures.forest import Forest
from ..structures.log_space import IMPOSSIBLE, logsumexp_of_others, segment_logsumexp


@dataclass(frozen=True)
class NodeScores:
    """Log-probabilities of what the yield does at each cell of a forest."""

    forest: Forest
    labels: Array  # [cells, num_labels]: stop with a task label
    silent: Array  # [cells]: stop with nothing
    descend: Array  # [cells]: look at the children
    log_weights: Array | None = None  # [candidates] of a chart

    @classmethod
    def from_logits(
        cls, forest: Forest, logits: Array, is_word: np.ndarray, log_weights: Array | None = None
    ) -> "NodeScores":
        """logits: [cells, num_labels + 2]. At a single word, φ_NT yields nothing, as φ_T does."""
        log_probs, word = log_softmax(at_least_float32(logits)), beside(is_word, logits)
        terminal, nonterminal, where = log_probs[:, -2], log_probs[:, -1], library(logits).where
        silent = where(word, logaddexp(terminal, nonterminal), terminal)
        return cls(forest, log_probs[:, :-2], silent, where(word, IMPOSSIBLE, nonterminal), log_weights)


@lru_cache(maxsize=32)
def _subset_pairs(tracked: int, exclusive: str) -> np.ndarray:
    """[3, pairs]: a subset, and a left and a right subset that make it, all as bit masks and sorted by the first."""
    left, right = np.indices((2**tracked, 2**tracked)).reshape(2, -1)
    # Eq. 3 lets two occurrences cancel, so it is the probability of an odd number of them.
    pairs = np.stack([left ^ right if exclusive == "paper" else left | right, left, right])
    if exclusive == "exact":
        pairs = pairs[:, left & right == 0]
    return pairs[:, np.argsort(pairs[0], kind="stable")]


def inside(scores: NodeScores, untracked: Array, tracked: Array, exclusive: str = "none") -> Array:
    """For several independent groups of labels, the log-probability of each subset of the group at the roots.

    Args:
        untracked: [cells, groups], for stopping in an allowed way that gives no label of the group.
        tracked: [cells, groups, size], for stopping with each label of the group.
        exclusive: whether a tracked label counts if it occurs at all ("none"), an odd number of times ("paper"),
            or exactly once ("exact").

    Returns:
        [batch, groups, 2 ** size], indexed by the bit mask of the labels present.
    """
    forest, size, xp = scores.forest, tracked.shape[-1], library(tracked)
    subset, left, right = beside(_subset_pairs(size, exclusive), tracked)
    # [cells, groups, subsets]
    stop = xp.concatenate([untracked[..., None], tracked], -1)
    if size > 1:
        singletons = beside([0] + [1 << bit for bit in range(size)], tracked)
        stop = tracked.new_full((*untracked.shape, 2**size), IMPOSSIBLE).index_copy(-1, singletons, stop)
    # [candidates]
    descend = scores.descend[beside(forest.parent, tracked)]
    if scores.log_weights is not None:
        descend = descend + scores.log_weights
    stops, descends = forest.by_wave(cells=stop), forest.by_wave(candidates=descend[:, None, None])

    def step(pairs: Array, owner: Array, cells: int) -> Array:
        if size == 1 and exclusive == "none":  # every prediction takes this case, so its few terms are written out
            lacks, has = halves(pairs, -1)
            (left_lacks, right_lacks), (left_has, right_has) = halves(lacks, 1), halves(has, 1)
            present = logaddexp(left_has + logaddexp(right_lacks, right_has), left_lacks + right_has)
            joined = xp.concatenate([(left_lacks + right_lacks)[..., None], present[..., None]], -1)
        else:
            # [subsets, candidates, groups] each
            first, second = pairs.permute(1, 3, 0, 2).contiguous()
            joined = segment_logsumexp(first.index_select(0, left) + second.index_select(0, right), subset, 2**size)
            joined = joined.permute(1, 2, 0)
        return logaddexp(next(stops), segment_logsumexp(joined + next(descends), owner, cells))

    return forest.sweep(stop[: forest.num_leaves], step)[beside(forest.roots, tracked)]


def label_presence(scores: NodeScores, exclusive: str = "none", chosen: Array | None = None) -> Array:
    """Eq. 1, or Eq. 3 with `exclusive`: [batch, labels, 2], the log-probabilities of absence and presence.

    `chosen` [cells, labels] restricts the work to those label ids.
    """
    others = logsumexp_of_others(library(scores.labels).concatenate([scores.labels, scores.silent[:, None]], -1))[
        :, :-1
    ]
    labels = scores.labels
    if chosen is not None:
        others, labels = others.gather(1, chosen), labels.gather(1, chosen)
    return inside(scores, others, labels[..., None], exclusive)


def nothing_outside(scores: NodeScores, allowed: Array) -> Array:
    """1 - Eq. 4: [batch], the log-probability that the yield has no label outside `allowed` [batch, num_labels]."""
    rows = beside(scores.forest.row, allowed)
    labels = scores.labels.masked_fill(~allowed[rows], IMPOSSIBLE)
    stop = library(labels).concatenate([labels, scores.silent[:, None]], -1).logsumexp(-1, keepdim=True)
    return inside(scores, stop, stop.new_empty((len(stop), 1, 0)))[:, 0, 0]


def exact_groups(scores: NodeScores, groups: np.ndarray, exclusive: str = "none") -> Array:
    """Eq. 8 and 9: [batch, groups], the log-probability that the yield has all labels of the group, and none that
    is in no group of its row. groups: [batch, groups, size], label ids padded with -1.
    """
    ids = beside(groups[scores.forest.row], scores.labels)
    # [cells, groups, size]
    tracked = scores.labels.gather(1, ids.flatten(1).clamp(min=0)).view_as(ids).masked_fill(ids < 0, IMPOSSIBLE)
    untracked = scores.silent[:, None]
    if groups.shape[1] > 1:
        totals = padded(tracked, 2, after=1, fill=IMPOSSIBLE).logsumexp(-1)
        untracked = logsumexp_of_others(library(totals).concatenate([totals, untracked], -1))[:, :-1]
    whole = ((groups >= 0) << np.arange(groups.shape[2])).sum(-1, keepdims=True)
    return inside(scores, untracked, tracked, exclusive).gather(-1, beside(whole, ids))[..., 0]


def multi_label_logits(scores: NodeScores) -> Array:
    """[batch, num_labels], whose sigmoid is the probability that the label is in the yield."""
    absent, present = halves(label_presence(scores), -1)
    return present - absent


def single_label_logits(scores: NodeScores) -> Array:
    """[batch, num_labels], the log-probability that the yield is that label alone (Eq. 8 for one label)."""
    silent = library(scores.silent).broadcast_to(scores.silent[:, None], scores.labels.shape)
    return inside(scores, silent, scores.labels[..., None])[..., 1]
