"""A label that is unknown for a row is neither right nor wrong there."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from symneural.data import Example
from symneural.evaluation.scores import confusions, label_scores, score_results


def result(*labels):
    spans = [{"label": label, "start": 0, "end": 4} for label in labels]
    return {"text": "text", "truncated": False, "labels": [{"label": label} for label in labels], "spans": spans}


def test_the_scores_are_those_of_the_known_pairs():
    found, gold, unknown = np.random.default_rng(0).random((3, 60, 4)) < 0.4
    gold, known = gold & ~unknown, ~unknown
    scores = label_scores(*([list(map(str, np.flatnonzero(row))) for row in side] for side in (found, gold, unknown)))
    assert scores["micro_f1"] == pytest.approx(f1_score(gold[known], found[known]))
    assert scores["matthews_correlation"] == pytest.approx(matthews_corrcoef(gold[known], found[known]))
    assert scores["accuracy"] == pytest.approx(((found == gold) | unknown).all(1).mean())
    by_label = [f1_score(gold[known[:, label], label], found[known[:, label], label]) for label in range(4)]
    assert scores["macro_f1"] == pytest.approx(np.mean(by_label))


def test_neither_an_unknown_label_nor_its_span_is_a_mistake():
    example = Example("text", ("a",), ((0, 4, "a"),), unknown_labels=("b",))
    scores = score_results([result("a", "b")], [example])
    assert (scores["accuracy"], scores["micro_f1"], scores["span_f1"], list(scores["per_label"])) == (1, 1, 1, ["a"])
    assert score_results([result("a", "c")], [example])["accuracy"] == 0


def test_in_a_single_label_task_a_rows_label_rules_out_the_others():
    examples = [Example("text", ("a",), unknown_labels=("b",)), Example("text", ("b",))]
    assert score_results([result("b"), result("b")], examples)["per_label"]["b"]["precision"] == 0.5


def test_a_row_that_only_denies_a_label_may_not_be_of_the_class_for_no_label():
    examples = [Example("text", (), unknown_labels=("b", "other"))] * 3
    results = [result("b"), result(), result("a")]
    scores = score_results(results, examples, "other")
    assert scores["accuracy"] == pytest.approx(2 / 3) and list(scores["per_label"]) == ["a"]
    assert confusions(results, examples, "other") is None
