"""The sum over phrases against an enumeration of label trees, and the cuts against an enumeration of all cuts."""

import itertools
import math

import numpy as np
import pytest
import torch
from tiny import everyday

from modeling_symneural import PhraseReaderConfig, SymNeuralConfig
from modeling_symneural.methods.reasons.cutting import LONGEST, cut_phrases, find_words
from modeling_symneural.methods.reasons.effects import find_effects
from modeling_symneural.methods.reasons.evidence import label_logits, text_totals

MULTI = {"problem_type": "multi_label_classification"}
TASKS = [{}, {"background_label": "b"}, MULTI, MULTI | {"at_most_one_label": True}]


def config_for(task):
    labels = dict(enumerate("abc"))
    return SymNeuralConfig(backbone_config=PhraseReaderConfig(), objective="reasons", id2label=labels, **task)


def choices(count):
    return [np.array(chosen, dtype=bool) for chosen in itertools.product([0, 1], repeat=count) if any(chosen)]


def enumerated(config, evidence):
    """Each label's probability. A label tree stops at some of the phrases, and weighs the product of their odds."""
    trees = [np.exp(evidence[chosen].sum(0)) for chosen in choices(len(evidence))]
    weights = (sum(trees) if trees else np.full(3, math.exp(-50))) ** config.evidence_scale
    if config.background_label:
        weights[1] = 1
    if config.multi_label:
        return weights / (1 + (weights.sum() if config.at_most_one_label else weights))
    return weights / weights.sum()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("convert", [np.asarray, torch.as_tensor])
def test_the_logits_are_those_of_all_label_trees(task, convert):
    config, row = config_for(task), np.array([0, 0, 0, 0, 2, 3, 3])
    evidence = np.random.default_rng(0).normal(-1, 4, (len(row), 3))
    logits = torch.as_tensor(label_logits(config, text_totals(convert(evidence), row, 4)))
    found = logits.sigmoid() if config.multi_label else logits.softmax(1)
    np.testing.assert_allclose(found, [enumerated(config, evidence[row == text]) for text in range(4)], atol=1e-8)


@pytest.mark.parametrize("task", TASKS)
def test_effects_are_those_of_leaving_each_phrase_out(task):
    config, counts = config_for(task), [4, 1, 2]
    evidence = np.random.default_rng(1).normal(-1, 5, (3, 4, 3))
    evidence[2, :2, 0] = 60, -30  # the weak phrase must not be lost beside the strong one
    effects = find_effects(config, evidence, np.arange(4) < np.array(counts)[:, None])
    for text, count in enumerate(counts):
        own = evidence[text, :count]
        without = [enumerated(config, np.delete(own, phrase, 0)) for phrase in range(count)]
        np.testing.assert_allclose(effects.without[text, :count], without, rtol=1e-6)
        np.testing.assert_allclose(effects.alone[text, :count], [enumerated(config, x[None]) for x in own], rtol=1e-6)
        assert not effects.supports[text, count:].any() and not effects.opposes[text, count:].any()
    odds = [np.log(p / (1 - p)) for p in (enumerated(config, evidence[0]), effects.without[0])]
    rises = (odds[0] - odds[1]).clip(min=0)
    np.testing.assert_allclose((effects.shares[0] * (rises > 0)), rises / rises.sum(0).clip(min=1e-99), atol=1e-6)


def phrases_of(tokenizer, text, logits, **settings):
    config, encoded = everyday(tokenizer, **settings).config.backbone_config, tokenizer(text, return_tensors="np")
    batch = find_words(config, encoded["input_ids"], encoded["attention_mask"] > 0)
    phrases = cut_phrases(config, batch, lambda *_: np.stack([logits, np.zeros(len(logits))], 1))
    return phrases, [tokenizer.decode(encoded["input_ids"][0, start:end]) for start, end in phrases.spans]


@pytest.mark.parametrize("seed", range(20))
def test_the_cuts_are_the_best_that_leave_no_phrase_too_long(tokenizer, monkeypatch, seed):
    monkeypatch.setitem(LONGEST, "phrase", 3)
    logits = np.random.default_rng(seed).normal(-1.5, 2, 10)
    options = [cuts for cuts in choices(10) if cuts[0] and np.diff([*cuts.nonzero()[0], 10]).max() <= 3]
    best = max(options, key=lambda cuts: logits[cuts].sum())
    assert phrases_of(tokenizer, "now " * 10, logits)[0].cuts.tolist() == best.tolist()


def test_marks_that_only_part_phrases_are_not_read(tokenizer):
    logits = np.array([0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 0]) - 0.5
    assert phrases_of(tokenizer, ", play, now!? . rain. :) ..", logits)[1] == ["play", "now!?", "rain", ": )"]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("phrase", ["play", "jazz", "now", "rain"]),
        ("sentence", ["play jazz", "now rain"]),
        ("text", ["play jazz. now rain"]),
    ],
)
def test_units(tokenizer, unit, expected):
    assert phrases_of(tokenizer, "play jazz. now rain", np.array([1.0, 1, -1, 1, 1]), unit=unit)[1] == expected


@pytest.mark.parametrize("kind", ["gold_spans", "rejected_spans"])
def test_the_loss_for_spans_is_that_of_the_trees_that_agree(tokenizer, kind):
    model, inputs = everyday(tokenizer, cut_at="."), tokenizer("play jazz. book a table. now", return_tensors="pt")
    labels, scale = torch.tensor([1]), model.config.evidence_scale
    plain = model(**inputs, labels=labels)
    marked = model(**inputs, labels=labels, **{kind: torch.tensor([[[2, 3, 1]]])})  # "jazz"
    phrases, words = plain.phrase_evidence[0, :, 1].double(), plain.word_evidence[0, [0, 1, 3, 4, 5, 7], 1].double()
    weights = {tuple(chosen): phrases[chosen].sum().exp() for chosen in choices(3)}
    agree = [(True, False, False)] if kind == "gold_spans" else [chosen for chosen in weights if not chosen[0]]
    of_words = words.softmax(0)[1] if kind == "gold_spans" else words.softmax(0)[[0, 2, 3, 4, 5]].sum()
    expected = -scale * (sum(map(weights.get, agree)) / sum(weights.values()) * of_words).log()
    assert (marked.loss - plain.loss).item() == pytest.approx(expected.item(), abs=1e-3)
