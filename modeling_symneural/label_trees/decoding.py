"""Choose each text's labels, and one label tree that yields them.

A label tree is given as a label for each node that the yield visits: a task label or φ_T where it stops, φ_NT where
it goes on, and `UNVISITED` elsewhere. Everything here runs on the host, one text at a time and without recursion.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..structures.encoding import Encoding

UNVISITED = -1
MAX_TRACKED_LABELS = 4  # the exact search costs 4 ** labels for each node

Choice = tuple[float, int]  # a log-probability, and the label to stop with


def thresholds_by_label(names: Sequence[str], threshold: float | Mapping[str, float]) -> dict[str, float]:
    """Check a user's thresholds. A number stands for all labels, and a dict for those that it names."""
    given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    for name, value in given.items():
        if name not in names:
            raise ValueError(f"A threshold is given for {name!r}, but the labels are: {', '.join(names)}.")
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise ValueError(f"A threshold must lie between 0 and 1, not {value!r}.")
    return {name: float(value) for name, value in given.items()}


def chosen_labels(logits: np.ndarray, thresholds: Sequence[float] | None) -> list[list[int]]:
    """Each row's label ids, the most probable first: those above their thresholds, or without any the best one.

    logits: [batch, num_labels].
    """
    if thresholds is None:
        return logits.argmax(1)[:, None].tolist()
    order = np.argsort(-logits, 1, "stable")
    cuts = np.array([math.log(value / (1 - value)) for value in thresholds], dtype=logits.dtype)
    return [row[above[row]].tolist() for row, above in zip(order, logits > cuts, strict=True)]


@dataclass(frozen=True)
class ScoredTree:
    """One text's tree in pre-order, so that a node's left child is the next node."""

    log_probs: np.ndarray  # [nodes, num_labels + 2]
    right: list[int]  # each node's right child; 0 for a word, or a part of one
    size: list[int]  # the nodes of each subtree

    @property
    def terminal(self) -> int:
        return self.log_probs.shape[1] - 2

    @property
    def nonterminal(self) -> int:
        return self.log_probs.shape[1] - 1

    def words(self) -> list[int]:
        nodes, node = [], 0
        while node < len(self.right):
            if not self.right[node]:
                nodes.append(node)
            node += 1 if self.right[node] else self.size[node]
        return nodes


def scored_trees(tree: Encoding, log_probs: np.ndarray) -> Iterator[ScoredTree]:
    """log_probs: [cells, num_labels + 2]."""
    forest = tree.forest
    for cells in forest.rows_in_preorder():
        size = [2 * leaves - 1 for leaves in (forest.end[cells] - forest.start[cells]).tolist()]
        # In pre-order a right child comes after the node and its left subtree.
        right = [node + 1 + size[node + 1] if words > 1 else 0 for node, words in enumerate(tree.words[cells].tolist())]
        yield ScoredTree(log_probs[cells], right, size)


def paper_yield(tree: ScoredTree) -> list[int]:
    """Algorithm 1: give each node its most probable label, and walk down from the root through φ_NT."""
    best = tree.log_probs.argmax(-1).tolist()
    labels, pending = [UNVISITED] * len(best), [0]
    while pending:
        node = pending.pop()
        labels[node] = best[node]
        if best[node] == tree.nonterminal and tree.right[node]:
            pending += (node + 1, tree.right[node])
    return labels


def _free_choices(tree: ScoredTree, free: Sequence[int]) -> list[Choice]:
    """Each node's best way to stop with nothing, or with one of the `free` labels."""
    options = np.array([tree.terminal, *free])
    scores = tree.log_probs[:, options]
    # At a word, φ_T and φ_NT both yield nothing and count as one outcome.
    np.logaddexp(scores[:, 0], tree.log_probs[:, tree.nonterminal], out=scores[:, 0], where=np.equal(tree.right, 0))
    return list(zip(scores.max(-1).tolist(), options[scores.argmax(-1)].tolist(), strict=True))


def _viterbi(tree: ScoredTree, choices: Sequence[Choice], tracked: Sequence[int]) -> list[int]:
    """Eq. 8 with max for sum: the best label tree with every tracked label, that otherwise stops by `choices`."""
    go_on = tree.nonterminal
    descend = tree.log_probs[:, go_on].tolist()
    emit = tree.log_probs[:, list(tracked)].tolist()
    # For each node and subset of the tracked labels: the score, the node's label and the children's subsets.
    best: list[dict[int, tuple[float, int, int, int]]] = [{0: (score, label, 0, 0)} for score, label in choices]
    for bit, label in enumerate(tracked):
        for options, scores in zip(best, emit, strict=True):
            options[1 << bit] = (scores[bit], label, 0, 0)
    for node in reversed(range(len(choices))):
        if second := tree.right[node]:
            options = best[node]
            for left, left_best in best[node + 1].items():
                for right, right_best in best[second].items():
                    score, both = descend[node] + left_best[0] + right_best[0], left | right
                    if both not in options or score > options[both][0]:
                        options[both] = (score, go_on, left, right)

    labels, pending = [UNVISITED] * len(choices), [(0, (1 << len(tracked)) - 1)]
    while pending:
        node, subset = pending.pop()
        _, labels[node], left, right = best[node][subset]
        if labels[node] == go_on:
            pending += ((node + 1, left), (tree.right[node], right))
    return labels


def _pinned_choices(tree: ScoredTree, wanted: Sequence[int]) -> list[Choice]:
    """Tie each wanted label to a word of its own, most probable pairs first: only that label may cover the word."""
    words = tree.words()
    scores = tree.log_probs[np.ix_(words, wanted)]
    pins: list[list[int]] = [[] for _ in tree.right]
    for _ in wanted:
        word, label = divmod(int(scores.argmax()), len(wanted))
        pins[words[word]] = [wanted[label]]
        scores[word, :] = scores[:, label] = -math.inf
    choices = _free_choices(tree, wanted)
    for node in reversed(range(len(choices))):
        if tree.right[node]:
            pins[node] = (pins[node + 1] + pins[tree.right[node]])[:2]
        if pins[node]:
            pin = pins[node][0]
            choices[node] = (float(tree.log_probs[node, pin]) if len(pins[node]) == 1 else -math.inf, pin)
    return choices


def best_label_tree(tree: ScoredTree, wanted: Sequence[int]) -> list[int]:
    """The most probable label tree whose yield is exactly `wanted`, which lists the most probable label first.

    It searches with the wanted labels merely allowed, then again while tracking those that did not show up. A result
    with all of them is the exact optimum. If too many need tracking, each label is tied to a word instead, which
    gives the right set but perhaps not the best tree. A text keeps at most as many labels as it has words.
    """
    wanted = wanted[: len(tree.words())]
    tracked: list[int] = []
    while len(tracked) <= MAX_TRACKED_LABELS:
        labels = _viterbi(tree, _free_choices(tree, [label for label in wanted if label not in tracked]), tracked)
        missing = sorted(set(wanted) - set(labels))
        if not missing:
            return labels
        tracked += missing
    return _viterbi(tree, _pinned_choices(tree, wanted), [])
