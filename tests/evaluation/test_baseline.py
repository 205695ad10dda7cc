"""The TF-IDF baseline."""

import pytest

from symneural.data import Example
from symneural.evaluation import baseline
from symneural.evaluation.baseline import tf_idf_baseline

pytestmark = pytest.mark.filterwarnings("error")


def rows(label_sets, numbers):
    return [Example(f"{' '.join(labels)} please {number}", labels) for labels in label_sets for number in numbers]


@pytest.mark.parametrize(
    "label_sets",
    [[("music",), ("alarm",), ("天气",)], [("music",), ("alarm",), ("alarm", "music"), ()], [("music",), ()]],
)
def test_it_learns_labels_that_words_give_away(label_sets):
    scores = tf_idf_baseline(rows(label_sets, range(10)), rows(label_sets, [11, 12]))
    assert scores == {"accuracy": 1, "micro_f1": 1, "macro_f1": 1, "train_rows": 10 * len(label_sets)}


def test_the_scores_are_those_of_the_held_out_rows():
    held_out = [Example("music", ("music",)), Example("music", ("alarm",)), Example("please", ())]
    scores = tf_idf_baseline(rows([("music",), ("alarm",), ()], range(10)), held_out, nothing_label="other")
    assert scores["micro_f1"] == pytest.approx(2 / 3)


def test_it_reads_a_sample_of_large_data_that_is_sorted_by_label(monkeypatch):
    monkeypatch.setattr(baseline, "_MOST_CHARACTERS", 300)
    label_sets = [("music",), ("alarm",)]
    scores = tf_idf_baseline(rows(label_sets, range(200)), rows(label_sets, [500]))
    assert scores["train_rows"] < 25 and scores["accuracy"] == 1


@pytest.mark.parametrize("train", [[], rows([("music",)], range(5)), [Example("", ("a",)), Example(" ", ("b",))]])
def test_with_nothing_to_learn_there_is_no_score(train):
    assert tf_idf_baseline(train, rows([("music",)], [9])) == {}
