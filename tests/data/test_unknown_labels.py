"""A label of which a row says neither yes nor no is unknown, and not absent."""

import datasets
import pytest
from reading_aids import CASES, read_case

from symneural.data import ReadOptions, read_corpus, read_data, read_texts

SPACY = [(("docs",), ("bug",)), ((), ("bug",)), (("docs",), ()), (("bug",), ("docs",)), ((), ("docs",)), (("bug",), ())]


def gold(examples):
    return [(example.labels, example.unknown_labels) for example in examples]


def answer(text, label, answer, **more):
    return {"text": text, "label": label, "answer": answer, "_view_id": "classification", **more}


def test_a_category_that_cats_does_not_mention():
    corpus = read_case("spacy_unknown_cats.jsonl")
    assert gold(corpus.examples) == SPACY and corpus.notes[0].startswith("4 row(s) say neither yes nor no")
    assert gold(read_texts(CASES / "spacy_unknown_cats.jsonl", known_labels=["bug", "docs"])) == SPACY


def test_unknown_labels_are_spelled_as_the_models_and_include_its_others():
    corpus = read_corpus(CASES / "spacy_unknown_cats.jsonl", known_labels=["Bug", "Docs", "Idea"])
    assert gold(corpus.examples)[:3] == [(("Docs",), ("Bug", "Idea")), ((), ("Bug", "Idea")), (("Docs",), ("Idea",))]


def test_nulls_and_printed_dicts():
    cats = [{"a": 1, "b": None}, {"a": 0, "b": 1}]
    rows = [{"text": "x", "cats": cell} for cell in cats]
    for source in (datasets.Dataset.from_list(rows), [{"text": "x", "cats": str(cell)} for cell in cats]):
        assert gold(read_data(source).examples) == [(("a",), ("b",)), (("b",), ())]


@pytest.mark.parametrize("cell", [{}, None, {"a": None}])
def test_a_row_that_says_nothing_is_left_out(cell):
    corpus = read_data([{"text": "x", "cats": {"a": 1, "b": 0}}, {"text": "y", "cats": cell}])
    assert gold(corpus.examples) == [(("a",), ())] and "1 row(s) with an empty label" in corpus.notes[-1]


def test_a_file_that_never_says_no_lists_the_labels_that_are_present():
    corpus = read_data([{"text": "x", "cats": cats} for cats in ({"a": 1, "b": 1}, {"c": 1}, {})])
    assert gold(corpus.examples) == [(("a", "b"), ()), (("c",), ()), ((), ())] and "count as absent" in corpus.notes[0]


def test_prodigys_rejections_of_its_only_label():
    corpus = read_case("prodigy_one_label.jsonl")
    assert gold(corpus.examples) == [(("DOCS",), ()), ((), ())] * 3 and corpus.multi_label and not corpus.notes


@pytest.mark.parametrize("hashed", [False, True])
def test_a_rejection_says_only_that_its_own_label_is_absent(hashed):
    answers = [
        ("both", "a", "reject"), ("both", "b", "accept"),
        ("yes", "a", "accept"), ("yes", "b", "ignore"),
        ("no", "b", "reject"),
        ("most", "a", "accept"), ("most", "a", "reject"), ("most", "a", "reject"),
        ("tie", "a", "accept"), ("tie", "a", "reject"),
    ]  # fmt: skip
    tasks = [answer(*row, **({"_input_hash": row[0]} if hashed else {})) for row in answers]
    corpus = read_data(tasks)
    assert [row.text for row in corpus.examples] == ["both", "yes", "no", "most"]
    assert gold(corpus.examples) == [(("b",), ()), (("a",), ("b",)), ((), ("a",)), ((), ("b",))]
    single = read_data(tasks, ReadOptions(skip_unlabelled=True))
    assert [row.text for row in single.examples] == ["both", "yes"] and not single.multi_label


def test_yes_or_no_questions_beside_choices():
    tasks = [{"text": "x", "accept": ["a"], "answer": "accept"}, answer("y", "b", "accept"), answer("z", "a", "reject")]
    assert gold(read_data(tasks).examples) == [(("a",), ()), (("b",), ("a",)), ((), ("b",))]
