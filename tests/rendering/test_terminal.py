"""Explanations as plain text."""

import io

from made_results import result

from modeling_symneural.label_trees.explanation import NONTERMINAL, TERMINAL
from symneural.rendering.alternatives import kept_alternatives
from symneural.rendering.nodes import Step, outcomes
from symneural.rendering.terminal import TerminalWriter


def written(made, *, tree=False):
    TerminalWriter(output := io.StringIO(), ["Food", "split"]).write(
        {k: v for k, v in made.items() if tree or k != "tree"}
    )
    return output.getvalue().splitlines()[1:-1]


def test_the_tree_is_in_plain_words_and_a_word_shows_its_outcomes_probability():
    assert written(result("a split", {"split": "split"}), tree=True)[1:] == [
        "  (split) 1.00",
        "  │ (no label) 1.00  a",
        "  │ split 0.90  split",
    ]


def test_a_word_sums_the_two_ways_of_giving_nothing():
    odds = {"Food": 0.4, TERMINAL: 0.25, NONTERMINAL: 0.35}
    word = {"label": "Food", "score": 0.4, "parent": None, "visited": False, "probabilities": odds}
    assert outcomes([word]) == [(Step.NOTHING, {Step.NOTHING: 0.6, "Food": 0.4})]


def test_alternatives_show_with_their_words_and_a_missed_gold_label_is_named():
    others = [("Food", 0.43, "soup", "bread"), ("Price\x1b", 0.43, "cheap"), ("Staff", 0.01)]
    assert written(result("cheap soup and bread", others=others, gold=["Food"])) == [
        "  (no label)",
        "  gold: Food",
        "  not given: Food (gold)  0.43  soup | bread",
        "  not given: Price\\x1b  0.43  cheap",
        "  not given: Staff  0.01",
    ]


def test_a_text_with_no_label_and_a_missed_gold_label_always_keep_alternatives():
    def kept(phrases, top_k):
        made = result("text", phrases, others=[(label, 0.1) for label in "abcde"], gold=["e"])
        return "".join(other["label"] for other in kept_alternatives(made, top_k))

    assert [kept({"x": "text"}, 0), kept({"x": "text"}, 1), kept({}, 0), kept({}, 4)] == ["e", "ae", "abce", "abcde"]
