import itertools
import math

import numpy as np
import pytest
from brute_force import Case

from modeling_symneural.label_trees.decoding import UNVISITED, best_label_tree, paper_yield, scored_trees
from modeling_symneural.structures.encoding import Encoding


def only_tree(case):
    forest = case.forest
    encoding = Encoding(forest, None, None, forest.end - forest.start, forest.start, None)
    return next(scored_trees(encoding, case.logits.log_softmax(-1).numpy()))


def stops(case, tree, labels):
    return [
        (cell, label) for cell, label in zip(case.forest.preorder, labels, strict=True) if 0 <= label < tree.terminal
    ]


def assert_is_a_label_tree(tree, labels):
    visited = {0}
    for node, label in enumerate(labels):
        assert (label != UNVISITED) == (node in visited)
        if label == tree.nonterminal and tree.right[node]:
            visited |= {node + 1, tree.right[node]}


@pytest.mark.parametrize("seed", range(12))
def test_the_best_tree_for_each_label_set_is_the_enumerated_one(seed):
    case = Case(seed, False, lengths=(5,))
    tree, outcomes = only_tree(case), case.outcomes(0)
    for wanted in (list(chosen) for size in range(4) for chosen in itertools.combinations(range(3), size)):
        labels = best_label_tree(tree, wanted)
        assert_is_a_label_tree(tree, labels)
        best = max(outcome for outcome in outcomes if {label for _, label in outcome[1]} == set(wanted))
        assert stops(case, tree, labels) == best[1]


@pytest.mark.parametrize("seed", range(5))
def test_many_unlikely_labels_all_get_a_span(seed):
    case = Case(seed, False, num_labels=30, lengths=(25,))
    case.logits[:, -2] += 6
    tree = only_tree(case)
    labels = best_label_tree(tree, list(range(20)))
    assert_is_a_label_tree(tree, labels)
    assert {label for _, label in stops(case, tree, labels)} == set(range(20))


def test_with_more_labels_than_words_the_most_probable_stay():
    case = Case(0, False, lengths=(2,))
    tree = only_tree(case)
    assert {label for _, label in stops(case, tree, best_label_tree(tree, [2, 0, 1]))} == {2, 0}


def test_algorithm_1_stops_at_the_first_terminal_label():
    case = Case(0, False, lengths=(3,))
    tree = only_tree(case)
    inner = next(node for node in range(1, 5) if tree.right[node])
    word = 4 if inner == 1 else 1
    tree.log_probs[:] = -math.inf
    tree.log_probs[np.arange(5), [tree.nonterminal if node in (0, word) else node % 3 for node in range(5)]] = 0
    expected = [UNVISITED] * 5
    expected[0], expected[word], expected[inner] = tree.nonterminal, tree.nonterminal, inner % 3
    assert paper_yield(tree) == expected
