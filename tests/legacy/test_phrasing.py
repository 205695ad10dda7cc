"""Sentences are read apart, and a negation stays with its word."""

import numpy as np
import pytest
import torch
from tiny import TEXTS, classifier
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import BertTokenizer, PreTrainedTokenizerFast, pipeline

from modeling_symneural.backbones.backbone import read_batch

SENTENCES = {
    "It was good. The staff was not. Bad!": ["It was good.", "The staff was not.", "Bad!"],
    "Mr. Smith paid 3.50 at example.com today": ["Mr. Smith paid 3.50 at example.com today"],
    "Wow! It was good?! The staff was bad": ["Wow! It was good?!", "The staff was bad"],
}
GROUPS = {
    "It was not at all good today": ["not at all good"],
    "The staff isn't very bad": ["isn't very bad"],
    "never bad, not, good": ["never bad"],
}


@pytest.fixture(scope="module", params=["wordpiece", "byte_level"])
def english(request):
    texts = [*SENTENCES, *GROUPS]
    if request.param == "wordpiece":
        words = {word for text in texts for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(text.lower())}
        return BertTokenizer(vocab={t: i for i, t in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(words)])})
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(special_tokens=["<pad>"]))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")


def everyday(tokenizer, leaves="bert", **settings):
    backbone = {"phrasing": True, "leaf_taps": 3}
    return classifier(
        tokenizer, leaves, backbone=backbone, objective="conditional", **{"multi_label": False} | settings
    )


def runs(tokenizer, text, starts_of):
    model, encoded = everyday(tokenizer), tokenizer(text, return_offsets_mapping=True)
    ids = torch.tensor([encoded["input_ids"]])
    batch = read_batch(model.config.backbone_config, model.get_input_embeddings(), ids, None, None)
    firsts = batch.units.spans[starts_of(batch.phrasing), 0]
    cuts = [*(encoded["offset_mapping"][token][0] for token in firsts), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts, cuts[1:], strict=False)]


@pytest.mark.parametrize("text", SENTENCES)
def test_sentences(english, text):
    assert runs(english, text, lambda phrasing: phrasing.starts_sentence) == SENTENCES[text]


@pytest.mark.parametrize("text", GROUPS)
def test_a_negation_is_bound_to_its_word(english, text):
    assert [run for run in runs(english, text, lambda phrasing: ~phrasing.bound) if " " in run] == GROUPS[text]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("leaves", ["bert", "tokens"])
@pytest.mark.parametrize("seed", range(3))
def test_no_span_leaves_its_sentence_or_splits_a_negation(english, leaves, multi_label, seed):
    model = everyday(english, leaves, multi_label=multi_label, seed=seed, word_bonus=4.0 * seed, threshold=0.01)
    explain = pipeline("span-explanation", model=model, tokenizer=english)
    for text, parts in (SENTENCES | GROUPS).items():
        spans = explain(text)["spans"]
        assert spans
        for span in spans:
            touched = [
                part
                for part in parts
                if span["start"] < text.index(part) + len(part) and text.index(part) < span["end"]
            ]
            assert len(touched) == 1 if text in SENTENCES else all(part in span["text"] for part in touched)


def test_a_sentence_has_the_same_nodes_alone_and_in_a_review(english):
    model, sentence = everyday(english), "The staff was bad"

    def nodes(text):
        inputs = english([text, "good"], padding=True, return_tensors="pt")
        output = model(**inputs, output_subtree_logits=True)
        return output.subtree_logits[0, -7:]

    prefix = "" if isinstance(english, BertTokenizer) else " "
    torch.testing.assert_close(nodes(f"It was good. It was very good! {sentence}"), nodes(prefix + sentence))


def test_a_chart_has_one_cell_for_each_pair_of_sentences_that_it_joins(tokenizer):
    model = everyday(tokenizer).train()
    inputs = tokenizer(["play some jazz now. " * 9, "", "will it rain"], padding=True, return_tensors="pt")
    chart = model.symneural.encode(inputs.input_ids, inputs.attention_mask, chart=True).chart
    crossing = np.flatnonzero(chart.crosses_sentences)
    assert len(crossing) == 8 == np.isin(chart.forest.parent, crossing).sum()
    assert set(chart.words[crossing]) == {10, 20, 40, 45}


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_text_gives_the_same_in_any_batch(tokenizer, multi_label):
    model, texts = everyday(tokenizer, multi_label=multi_label), [*TEXTS, "play jazz now. Book a table! now " * 6]
    for side in ("left", "right"):
        together = model(**tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")).logits
        alone = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits for text in texts])
        torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_loss_over_the_logits_trains_the_parser(tokenizer, multi_label):
    model, inputs = everyday(tokenizer, multi_label=multi_label), tokenizer(TEXTS, padding=True, return_tensors="pt")
    expected = model(**inputs).logits
    model.training = True  # not its children, whose dropout and noise would differ
    logits = model(**inputs).logits
    torch.testing.assert_close(logits, expected)
    logits[:, 0].sum().backward()
    assert model.symneural.backbone.parser.scorer[0].weight.grad.abs().sum() > 0
