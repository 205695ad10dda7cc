"""Thresholds for one call, and the labels that were not given."""

import csv
import io
import json

import numpy as np
import pytest
from tiny import ODD_TEXTS, TEXTS, classifier, write_jsonl
from transformers import pipeline

from modeling_symneural.label_trees.explanation import LabelTree


def explainer(tokenizer, leaves="bert", options=None, **settings):
    model = classifier(tokenizer, leaves, **settings)
    return pipeline("span-explanation", model=model, tokenizer=tokenizer, **options or {})


def names(labels):
    return [label["label"] for label in labels]


def speaking_for_good(good):
    """( ( great acting ) ( dull ( fine plot ) ) ), whose root is a span of "bad". `good` is each node's probability."""
    offsets = [(0, 5), (6, 12), (13, 17), (18, 22), (23, 27)]
    tokens = [[0, 5], [0, 2], [0, 1], [1, 2], [2, 5], [2, 3], [3, 5], [3, 4], [4, 5]]
    own = np.stack([1 - np.array(good), good, np.zeros(9), np.zeros(9)], 1)
    decoded, labels = np.array([0] + [-1] * 8), ["bad", "good", "T", "NT"]
    tree = LabelTree("great acting dull fine plot", offsets, labels, tokens, own, own[:, :2], decoded, [(0, 0)])
    [other] = tree.alternatives(np.array([0.8, 0.2]), None)
    assert (other["label"], other["score"]) == ("good", 0.2)
    return [(span["text"], span["score"]) for span in other["spans"]]


def test_the_widest_phrases_of_the_other_label_speak_for_it():
    found = speaking_for_good([0.2, 0.9, 0.99, 0.1, 0.1, 0.0, 0.4, 0.7, 0.1])
    assert found == [("great acting", 0.9), ("fine", 0.7)]


def test_without_such_a_phrase_the_likeliest_does_unless_it_is_as_good_as_impossible():
    assert speaking_for_good([0.2, 0.1, 0.3, 0.1, 0.1, 0.0, 0.4, 0.1, 0.1]) == [("fine plot", 0.4)]
    assert speaking_for_good([0.001] * 9) == []


@pytest.mark.parametrize(
    ("leaves", "head", "multi_label"),
    [("bert", "yield", True), ("tokens", "yield", False), ("words", "mimll", True), ("words", "root", False)],
)
def test_alternatives_are_the_other_labels_in_order(tokenizer, leaves, head, multi_label):
    explain, texts = explainer(tokenizer, leaves, head=head, multi_label=multi_label), TEXTS + ODD_TEXTS
    results = explain(texts, top_k=None, batch_size=4)
    assert json.loads(json.dumps(results)) == results
    assert any(other["spans"] for result in results for other in result["alternatives"])
    for text, result, scores in zip(texts, results, explain.probabilities(texts), strict=True):
        others = result["alternatives"]
        assert sorted(names(result["labels"] + others)) == sorted(scores)
        left = sorted((scores[name] for name in names(others)), reverse=True)
        assert [other["score"] for other in others] == pytest.approx(left, abs=1e-5)
        for span in (span for other in others for span in other["spans"]):
            assert text[span["start"] : span["end"]] == span["text"] != ""
    first = explain(texts, top_k=1, batch_size=4)
    assert first == [result | {"alternatives": result["alternatives"][:1]} for result in results]


def test_options_of_the_pipeline_hold_until_a_call_gives_others(tokenizer):
    explain, text = explainer(tokenizer, options={"top_k": None, "threshold": 1 - 1e-9}), TEXTS[0]
    assert len(explain(text)["alternatives"]) == 3 and "alternatives" not in explain(text, top_k=0)
    result = explain(text, threshold=1e-9)
    assert set(names(result["spans"])) == {"book", "music", "rain"} and result["alternatives"] == []


def test_a_dict_changes_only_the_labels_that_it_names(tokenizer):
    explain = explainer(tokenizer, threshold=1 - 1e-9, label_thresholds={"book": 1e-9})
    assert names(explain(TEXTS[0])["labels"]) == ["book"]
    assert set(names(explain(TEXTS[0], threshold={"rain": 1e-9})["spans"])) == {"book", "rain"}
    assert explain(TEXTS[0], threshold=1 - 1e-9)["labels"] == []


def test_pairs_take_both_options(tokenizer):
    explain = explainer(tokenizer, head="root", sentence_pairs=True, separator_token_id=tokenizer.sep_token_id)
    threshold = {"book": 1 - 1e-9, "music": 1e-9, "rain": 1 - 1e-9}
    result = explain({"text": "play jazz", "text_pair": "now"}, threshold=threshold, top_k=None)
    assert names(result["labels"]) == ["music"] and sorted(names(result["alternatives"])) == ["book", "rain"]


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({}, {"top_k": -1}, "top_k must be"),
        ({}, {"top_k": "all"}, "top_k must be"),
        ({}, {"threshold": 30}, "between 0 and 1"),
        ({}, {"threshold": {"Book": 0.3}}, "the labels are: book, music, rain"),
        ({"multi_label": False}, {"threshold": 0.3}, "single-label"),
        ({"decoding": "paper"}, {"threshold": 0.3}, "decoding 'paper'"),
    ],
)
def test_options_that_cannot_apply_are_refused(tokenizer, settings, options, message):
    with pytest.raises(ValueError, match=message):
        explainer(tokenizer, **settings)("play jazz", **options)


@pytest.fixture
def rows(tmp_path):
    """A right row, one with no label, and one whose gold label is missed."""
    texts = {"please play jazz now": ["music"], "thanks": [], "now play jazz thanks": ["music", "rain"]}
    return write_jsonl(tmp_path / "in.jsonl", [{"text": text, "labels": labels} for text, labels in texts.items()])


def test_the_terminal_says_why_not_for_no_label_and_for_a_missed_one(trained, rows, cli):
    def not_given(*flags):
        blocks = cli("explain", trained, "--input", rows, *flags).strip().split("\n\n")
        return [[line for line in block.splitlines() if "not given" in line] for block in blocks]

    right, none, [missed] = not_given()
    assert not right and len(none) == 3 and missed.startswith("  not given: rain (gold)  0.")
    assert [len(lines) for lines in not_given("--top_k", "all")] == [2, 3, 2]


def test_jsonl_and_csv_have_the_pipelines_alternatives(trained, rows, cli):
    flags = ["--top_k", 1, "--threshold", "music=0.999999999999", "--threshold", 0.6]
    threshold = {"book": 0.6, "music": 0.999999999999, "rain": 0.6}
    result = pipeline("span-explanation", model=str(trained))("please play jazz now", top_k=1, threshold=threshold)
    [other] = result["alternatives"]
    assert other["label"] == "music" and other["spans"]
    assert json.loads(cli("explain", trained, result["text"], "--format", "jsonl", *flags)) == result
    [row] = csv.DictReader(io.StringIO(cli("explain", trained, result["text"], "--format", "csv", *flags)))
    words = " | ".join(span["text"] for span in other["spans"])
    assert row["alternatives"].startswith(f"music: {other['score']:.4f} ({words}); ")
    table = csv.DictReader(io.StringIO(cli("explain", trained, "--input", rows, "--format", "csv")))
    right, none, missed = (row["alternatives"] for row in table)
    assert right == "" and none.count("; ") == 2 and missed.startswith("rain: 0.")


def test_labels_that_cannot_be_read_stop_no_run(trained, cli, cli_error, tmp_path):
    (source := tmp_path / "in.csv").write_text("text,book,rain\nplay jazz,0,1\nthanks,0.5,0\nnow,0,1\n")
    blocks = cli("explain", trained, "--input", source).strip().split("\n\n")
    assert [(block.split("\n")[0], "gold" in block) for block in blocks] == [
        ("play jazz", False),
        ("thanks", False),
        ("now", False),
    ]
    assert "0 or 1" in cli_error("explain", trained, "--input", source, "--label_column_name", "book,rain")


def test_wrong_flags_get_one_plain_message(trained, cli_error):
    assert "whole number or 'all'" in cli_error("explain", trained, "x", "--top_k", "some")
    assert "LABEL=NUMBER" in cli_error("explain", trained, "x", "--threshold", "music")
    assert "given for 'jazz'" in cli_error("explain", trained, "x", "--threshold", "jazz=0.3")
