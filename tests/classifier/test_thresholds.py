"""Thresholds for each label, and the temperature."""

import numpy as np
import pytest
import torch
from tiny import TEXTS, classifier
from transformers import AutoModelForSequenceClassification, pipeline

from modeling_symneural import SymNeuralConfig
from modeling_symneural.label_trees.decoding import chosen_labels

LONG_TEXTS = [text for text in TEXTS if len(text.split()) >= 3]  # a text has at most as many labels as words


def given_labels(output):
    if output.label_nodes is not None:
        return output.label_nodes >= 0
    return torch.stack([(output.node_labels == label).any(1) for label in range(output.logits.shape[1])], 1)


def test_each_label_has_its_own_threshold():
    probabilities = np.array([[0.6, 0.3, 0.4], [0.1, 0.1, 0.9]])
    logits = np.log(probabilities / (1 - probabilities))
    assert chosen_labels(logits, [0.7, 0.2, 0.35]) == [[2, 1], [2]]
    assert chosen_labels(logits, None) == [[0], [2]]


@pytest.mark.parametrize("head", ["yield", "root", "mimll"])
def test_thresholds_apply_to_the_tempered_logits(tokenizer, head):
    model = classifier(tokenizer, head=head)
    inputs = tokenizer(LONG_TEXTS, padding=True, return_tensors="pt")
    plain = model(**inputs).logits.detach()
    # Between the first text's probabilities with and without the temperature, so that the two would decide otherwise.
    cuts = (plain[0] / 2).sigmoid()
    model.config.logit_temperature = 4.0
    by_name = dict(zip(model.config.label_names, cuts.tolist(), strict=True))
    for_one_call = model(**inputs, threshold=by_name)
    assert model.config.label_thresholds is None
    model.config.label_thresholds = by_name
    for output in (for_one_call, model(**inputs)):
        assert torch.equal(output.logits, plain / 4)
        assert torch.equal(given_labels(output), output.logits.sigmoid() > cuts)
    assert given_labels(model(**inputs, threshold=1e-12)).all()


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_saved_temperature_reaches_both_pipelines(tokenizer, tmp_path, multi_label):
    model = classifier(tokenizer, multi_label=multi_label, logit_temperature=2.5, label_thresholds={"rain": 0.2})
    model.save_pretrained(tmp_path)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert (model.config.logit_temperature, model.config.thresholds) == (2.5, [0.5, 0.5, 0.2])
    stock = pipeline("text-classification", model=model, tokenizer=tokenizer, top_k=None)(LONG_TEXTS)
    ours = pipeline("span-explanation", model=model, tokenizer=tokenizer).probabilities(LONG_TEXTS)
    for plain, scores in zip(stock, ours, strict=True):
        assert {label["label"]: label["score"] for label in plain} == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"label_thresholds": {"other": 0.3}}, "given for 'other'"),
        ({"label_thresholds": {"LABEL_0": 1}}, "between 0 and 1"),
        ({"label_thresholds": 0.3}, "must be a dict"),
        ({"logit_temperature": 0}, "above 0"),
    ],
)
def test_senseless_settings_are_refused(setting, message):
    with pytest.raises(ValueError, match=message):
        SymNeuralConfig(**setting)
