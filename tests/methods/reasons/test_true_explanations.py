"""An explanation is the computation: edit the text, run the model again, and find what was promised."""

import itertools
import random

import pytest
import torch
from tiny import WORDS, everyday, make_tokenizer
from transformers import pipeline

from symneural.training.models.everyday_tokenizer import everyday_tokenizer

RNG = random.Random(0)
PARTS = [[" ".join(RNG.sample(WORDS, RNG.randint(1, 4))) for _ in range(RNG.randint(1, 5))] for _ in range(25)]
TEXTS = [". ".join(parts) + "." for parts in PARTS]
TASKS = {
    "one label": ("wordpiece", {}),
    "a background": ("sentencepiece", {"background_label": "rain", "logit_temperature": 1.7}),
    "several labels": ("wordpiece", {"multi_label": True}),
    "at most one": ("wordpiece", {"multi_label": True, "at_most_one_label": True, "threshold": 0.3}),
}


@pytest.fixture(scope="module", params=TASKS)
def explain(request):
    kind, settings = TASKS[request.param]
    model = everyday(make_tokenizer(kind), cut_at=".", **settings)
    return pipeline("span-explanation", model=model, tokenizer=make_tokenizer(kind), device="cpu", batch_size=8)


def test_deleting_a_phrase_gives_its_score_without(explain):
    seen = set()
    for result in explain(TEXTS, top_k=None):
        scores = {entry["label"]: entry["score"] for entry in result["labels"] + result["alternatives"]}
        for holder, side in itertools.product([result, *result["alternatives"]], ("spans", "against")):
            for span in filter(lambda span: span["text"], holder[side]):
                text, label = result["text"], span.get("against", span["label"])
                after = explain.probabilities(text[: span["start"]] + text[span["end"] :])[label]
                assert after == pytest.approx(span["score_without"], abs=1e-4)
                assert (after <= scores[label] + 1e-6) if side == "spans" else (after >= scores[label] - 1e-6)
                assert explain.probabilities(span["text"])[span["label"]] == pytest.approx(span["score"], abs=1e-4)
                seen.add(side)
    config = explain.model.config
    assert seen == ({"spans"} if config.multi_label and not config.at_most_one_label else {"spans", "against"})


def test_a_phrase_has_the_same_evidence_in_any_text(explain):
    for parts, result in zip(PARTS, explain(TEXTS, return_details=True), strict=True):
        assert [phrase["text"] for phrase in result["phrases"]] == parts
        for phrase in result["phrases"]:
            [alone] = explain(phrase["text"], return_details=True)["phrases"]
            assert phrase["evidence"] == pytest.approx(alone["evidence"], abs=1e-3)


def test_phrases_are_nodes_and_the_label_tree_has_the_spans(explain):
    for result in explain(TEXTS, return_tree=True, return_details=True):
        nodes = {(node["start"], node["end"]): node for node in result["tree"]}
        for phrase in result["phrases"]:
            place = phrase["start"], phrase["end"]
            labels = [span["label"] for span in result["spans"] if (span["start"], span["end"]) == place]
            assert nodes[place]["visited"] and nodes[place]["label"] in (labels or ["φ_T"])
        for span in filter(lambda span: span["text"], result["spans"]):
            assert all(span["start"] <= core["start"] < core["end"] <= span["end"] for core in span["cores"])


def test_a_label_that_wins_on_its_prior_has_no_span(tokenizer):
    model = everyday(tokenizer, cut_at=".", background_label="rain")
    model.head.output.bias.data -= 40
    result = pipeline("span-explanation", model=model, tokenizer=tokenizer)("play jazz. " * 50)
    [span] = result["spans"]
    assert (span["label"], span["text"], span["score_without"]) == ("rain", "", result["labels"][0]["score"])
    assert result["against"] == []


def test_a_phrase_that_repeats_is_read_once(tokenizer):
    model, rows = everyday(tokenizer, cut_at="."), []
    model.symneural.backbone.leaves.encoder.register_forward_hook(lambda _, __, output: rows.append(len(output[0])))
    model(**tokenizer(["play jazz. now. play jazz", "now. play jazz."], padding=True, return_tensors="pt"))
    assert sum(rows) == 2


def test_embeddings_in_place_of_ids_give_the_same_logits_and_a_gradient_for_each_token(tokenizer):
    model, inputs = everyday(tokenizer, cut_at="."), tokenizer("play jazz. play jazz", return_tensors="pt")
    embeddings = model.get_input_embeddings()(inputs.input_ids).requires_grad_()
    logits = model(**inputs, inputs_embeds=embeddings).logits
    torch.testing.assert_close(logits, model(**inputs).logits)
    logits[0, 0].backward()
    assert embeddings.grad[0].any(1).tolist() == [False, True, True, False, True, True, False]


def test_a_byte_level_vocabulary_writes_a_first_word_as_any_other():
    tokenizer = everyday_tokenizer(make_tokenizer("byte_level"), for_phrases=True)
    alone, later = tokenizer("a jazz", return_offsets_mapping=True), tokenizer("now a jazz")["input_ids"]
    assert alone["input_ids"][1:] == later[1 - len(alone["input_ids"]) :] and alone["offset_mapping"][1] == (0, 1)
