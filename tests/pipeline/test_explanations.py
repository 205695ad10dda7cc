"""What is inside a span, and the means to check it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny import ODD_TEXTS, TEXTS, VARIANTS, classifier, make_tokenizer
from transformers import pipeline

from modeling_symneural.label_trees.explanation import LabelTree
from symneural.evaluation.faithfulness import faithfulness
from symneural.evaluation.mining import mine_phrases
from symneural.evaluation.span_f1 import SpanF1


@pytest.fixture
def never_boring():
    """( ( it's ( never boring ) ) ( and fun ) ), where the yield stops at the root."""
    text = "it's never boring and fun"
    offsets = [(0, 4), (5, 10), (11, 17), (18, 21), (22, 25)]
    tokens = [[0, 5], [0, 3], [0, 1], [1, 3], [1, 2], [2, 3], [3, 5], [3, 4], [4, 5]]
    good = np.array([0.9, 0.8, 0.1, 0.7, 0.2, 0.05, 0.85, 0.1, 0.95])
    yields = np.stack([np.where(np.arange(9) == 5, 0.9, 0.01), good], 1)
    probabilities = np.concatenate([yields, np.zeros((9, 1)), 1 - yields.sum(1, keepdims=True)], 1)
    decoded = np.array([1] + [-1] * 8)
    return LabelTree(text, offsets, ["bad", "good", "T", "NT"], tokens, probabilities, yields, decoded, [(0, 1)])


def test_cores_are_the_smallest_parts_that_carry_the_label(never_boring):
    [span] = never_boring.spans(details=True)
    assert [(core["text"], core["score"]) for core in span["cores"]] == [("never boring", 0.7), ("fun", 0.95)]


def test_flips_are_where_the_label_turns(never_boring):
    [span] = never_boring.spans(details=True)
    assert [(flip["text"], flip["from"], flip["label"]) for flip in span["flips"]] == [("never boring", "bad", "good")]


def test_ranking_takes_the_stronger_childs_words_first(never_boring):
    [label] = never_boring.labels(np.array([0.1, 0.9]), details=True)
    assert [word["text"] for word in label["ranking"]] == ["fun", "and", "never", "boring", "it's"]


@pytest.mark.parametrize(
    ("single_label", "scores"),
    [
        (False, [0.95, 0.2, 0.1, 0.1, 0.05]),
        (True, [0.94, 0.19, 0.09, 0.09, -0.85]),
    ],
)
def test_evidence_orders_the_words_by_their_own_scores(never_boring, single_label, scores):
    [label] = replace(never_boring, single_label=single_label).labels(np.array([0.1, 0.9]), details=True)
    assert [word["text"] for word in label["evidence"]] == ["fun", "never", "it's", "and", "boring"]
    assert [word["score"] for word in label["evidence"]] == pytest.approx(scores)


@pytest.mark.parametrize("multi_label", [False, True])
def test_subtree_logits_are_the_logits_of_the_phrase_alone(tokenizer, multi_label):
    model = classifier(tokenizer, "tokens", multi_label=multi_label)
    ids = tokenizer("will it rain for me now", return_tensors="pt").input_ids
    splits = torch.randn(ids.shape, generator=torch.Generator().manual_seed(0))
    output = model(ids, given_splits=splits, output_subtree_logits=True)
    for (start, end), logits in zip(output.node_spans[0].tolist(), output.subtree_logits[0], strict=True):
        torch.testing.assert_close(logits, model(ids[:, start:end], given_splits=splits[:, start:end]).logits[0])


@pytest.mark.parametrize("leaves", ["bert", "tokens"])
def test_details_hold_for_any_text(tokenizer, leaves):
    explain = pipeline("span-explanation", model=classifier(tokenizer, leaves, multi_label=False), tokenizer=tokenizer)
    for result in explain(TEXTS, return_details=True, return_tree=True):
        for order in ("ranking", "evidence"):
            ranked = sorted(result["labels"][0][order], key=lambda word: word["start"])
            assert "".join(word["text"] for word in ranked) == result["text"].replace(" ", "")
        for span in result["spans"]:
            assert bool(span["cores"]) == bool(span["text"])
            assert all(span["start"] <= c["start"] <= c["end"] <= span["end"] for c in span["cores"])
        assert all(sum(node["probabilities"].values()) == pytest.approx(1, abs=0.02) for node in result["tree"])


def test_faithfulness_of_a_keyword_model():
    text = "a b c d e f g h i key"
    words = [{"start": start, "end": start + 1} for start in range(0, 18, 2)]

    def scores(ranking, **more):
        results = [{"text": text, "labels": [{"label": "x", "score": 0.9, "ranking": ranking, **more}]}] * 200
        return faithfulness(results, lambda texts: [{"x": 0.9 if "key" in text else 0.1} for text in texts])

    best, worst = scores([{"start": 18, "end": 21}, *words]), scores([*words, {"start": 18, "end": 21}])
    assert best["model"] == pytest.approx({"comprehensiveness": 0.8, "sufficiency": 0})
    assert worst["model"] == pytest.approx({"comprehensiveness": 0, "sufficiency": 0.8})
    both = scores([*words, {"start": 18, "end": 21}], evidence=[{"start": 18, "end": 21}, *words])
    assert both == worst | {"evidence": best["model"]} and "evidence" not in worst
    # The five cuts take 1, 1, 1, 2 and 5 of the ten words.
    assert best["random"] == pytest.approx({"comprehensiveness": 0.16, "sufficiency": 0.64}, abs=0.05)


def test_mining_counts_each_text_once():
    def result(*phrases):
        spans = [{"label": "x", "text": phrase} for phrase in phrases]
        return {"text": " ".join(phrases), "labels": [{"label": "x"}], "spans": spans}

    phrases = mine_phrases(
        [result("Play  jazz", "play jazz"), result("rock"), result("play jazz"), result("pop")], top=2
    )
    assert [(p.phrase, p.count, p.share) for p in phrases] == [("play jazz", 2, 0.5), ("pop", 1, 0.25)]
    assert phrases[0].examples == ["Play  jazz play jazz"]


def test_span_f1_as_an_evaluate_metric(tmp_path):
    found, gold = (
        {"start": 0, "end": 9, "label": "x", "score": 0.9, "text": "play jazz"},
        {"start": 5, "end": 9, "label": "x"},
    )
    metric = SpanF1(cache_dir=str(tmp_path))
    metric.add(prediction=[], reference=[], texts="hello")
    scores = metric.compute(predictions=[[found]], references=[[gold]], texts=["play jazz"])
    assert scores == {"precision": 0.5, "recall": 1.0, "f1": 2 / 3}


@pytest.mark.parametrize("variant", ["reasons", "reasons, several labels", "reasons of format 3"])
@pytest.mark.parametrize("seed", range(3))
def test_reasons_have_cores_and_shares_and_every_label_has_a_span(variant, seed):
    kind, settings = VARIANTS[variant]
    tokenizer = make_tokenizer(kind)
    explain = pipeline(
        "span-explanation", model=classifier(tokenizer, **settings | {"seed": seed}), tokenizer=tokenizer
    )
    results = explain(TEXTS + ODD_TEXTS, return_tree=True, batch_size=4)
    assert any(span["text"] for result in results for span in result["spans"])
    for result in results:
        labels, nodes = [item["label"] for item in result["labels"]], {(x["start"], x["end"]) for x in result["tree"]}
        assert set(labels) == {span["label"] for span in result["spans"]}
        for label in labels:
            spans = [span for span in result["spans"] if span["label"] == label]
            if not spans[0]["text"]:
                assert [(span["start"], span["end"], span["share"], span["cores"]) for span in spans] == [(0, 0, 0, [])]
                continue
            total = sum(span["share"] for span in spans)  # phrases that are too weak to draw have a share too
            assert 0 < total < 1 + 1e-6 if "against" in result else total == pytest.approx(1)
            for span in spans:
                assert (span["start"], span["end"]) in nodes and span["cores"]
                assert all(span["start"] <= core["start"] < core["end"] <= span["end"] for core in span["cores"])
