"""The baseline heads and the head for pairs, against their equations."""

import pytest
import torch
from tiny import TEXTS, classifier, make_tokenizer
from transformers import pipeline

from symneural.rendering import render_html

BASELINES = [("root", True), ("root", False), ("mil", False), ("mimll", True), ("mimll", False)]


@pytest.mark.parametrize("top_down_layers", [0, 1])
@pytest.mark.parametrize("head", ["mil", "mimll"])
def test_instance_heads_follow_equations_11_and_12(tokenizer, head, top_down_layers):
    model = classifier(tokenizer, "words", head=head, multi_label=head == "mimll", top_down_layers=top_down_layers)
    inputs = tokenizer(TEXTS[0], return_tensors="pt")
    attention = model.head.attention(model.symneural(**inputs).last_hidden_state[0]).softmax(0)
    own = model.head.output(model.symneural.backbone(**inputs).last_hidden_state[0])
    if head == "mil":
        shares = attention * own.softmax(-1)
        output, best = model(**inputs, labels=torch.tensor([1])), shares.argmax(0)
        found, loss = output.logits[0].softmax(-1), -shares.sum(0)[1].log()
    else:
        shares = attention * own.sigmoid()
        output, best = model(**inputs, labels=torch.tensor([[0, 1, 0]])), attention.argmax(0)
        found, loss = output.logits[0].sigmoid(), -(shares.sum(0) - torch.tensor([1, 0, 1])).abs().log().sum()
    torch.testing.assert_close(found, shares.sum(0))
    torch.testing.assert_close(output.loss, loss)
    assert torch.equal(output.label_nodes[0], best.where(found > 0.5 if head == "mimll" else found == found.max(), -1))


@pytest.mark.parametrize(("head", "multi_label"), BASELINES)
def test_the_pipeline_gives_one_span_of_whole_words_for_each_label(tokenizer, head, multi_label):
    texts, count = ["unplayable reserving qzx now", "play jazz"], 0
    for seed in range(4):
        model = classifier(tokenizer, "tokens", head=head, multi_label=multi_label, seed=seed)
        results = pipeline("span-explanation", model=model, tokenizer=tokenizer)(
            texts, return_tree=True, return_details=True, batch_size=2
        )
        stock = pipeline("text-classification", model=model, tokenizer=tokenizer, top_k=None)(texts)
        for result, scores in zip(results, stock, strict=True):
            chosen = [score for score in scores if score["score"] > 0.5] if multi_label else scores[:1]
            assert [label["label"] for label in result["labels"]] == [score["label"] for score in chosen]
            assert sorted(span["label"] for span in result["spans"]) == sorted(score["label"] for score in chosen)
            for span in result["spans"]:
                assert f" {span['text']} " in f" {result['text']} " and (head != "root" or span["text"] in texts)
                count += 1
        assert "qzx" in render_html(results)
    assert count


def test_mil_refuses_multi_label_data_and_only_the_yield_takes_neutral_texts(tokenizer):
    with pytest.raises(ValueError, match="use 'mimll'"):
        classifier(tokenizer, head="mil")
    with pytest.raises(ValueError, match="Neutral"):
        inputs = tokenizer("now", return_tensors="pt")
        classifier(tokenizer, head="root")(**inputs, labels=torch.zeros(1, 3), neutral=torch.ones(1))


def pair_model(tokenizer, leaves, **backbone):
    settings = {"sentence_pairs": True, "separator_token_id": tokenizer.sep_token_id, "pair_hidden_size": 11}
    return classifier(tokenizer, leaves, backbone=backbone, head="root", multi_label=False, **settings)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("leaves", "parser"), [("bert", "lstm"), ("tokens", "lstm"), ("vectors", "gumbel"), ("vectors", "reinforce")]
)
def test_a_pair_is_classified_from_its_texts_roots(tokenizer, leaves, parser, side):
    model, texts = pair_model(tokenizer, leaves, parser=parser), (TEXTS, TEXTS[::-1])
    inputs = tokenizer(*texts, padding=True, padding_side=side, return_tensors="pt")
    alone = [model.symneural(**tokenizer(part, padding=True, return_tensors="pt")) for part in texts]
    u, v = (output.last_hidden_state[:, 0] for output in alone)
    output = model(**inputs)
    expected = model.head.output(model.head.dense(torch.cat([u, v, u - v, u * v], 1)).relu())
    torch.testing.assert_close(output.logits, expected, atol=1e-4, rtol=1e-4)
    nodes = [(part.node_spans[..., 0] >= 0).sum(1) for part in (output, *alone)]
    assert torch.equal(nodes[0], nodes[1] + nodes[2])
    model.train()(**inputs, labels=torch.arange(len(TEXTS)) % 3).loss.backward()
    assert model.head.dense.weight.grad.abs().sum() > 0


def test_pairs_in_the_pipelines():
    tokenizer = make_tokenizer("wordpiece")
    model, item = pair_model(tokenizer, "vectors"), {"text": "play [SEP] jazz", "text_pair": "some music now"}
    explain = pipeline("span-explanation", model=model, tokenizer=tokenizer)
    [label] = pipeline("text-classification", model=model, tokenizer=tokenizer)([item], split_special_tokens=True)
    assert explain(item) == item | {
        "truncated": False,
        "labels": [pytest.approx(label)],
        "spans": [],
        "abstain": None,
        "novelty": None,
    }
    assert explain(item, max_length=7)["truncated"]
    with pytest.raises(ValueError, match="text_pair"):
        explain("play jazz")
    with pytest.raises(ValueError, match="no label tree"):
        explain(item, return_tree=True)
    with pytest.raises(ValueError, match="pairs of texts"):
        model(**tokenizer("play jazz", return_tensors="pt"))
    with pytest.raises(ValueError, match="single texts"):
        pipeline("span-explanation", model=classifier(tokenizer), tokenizer=tokenizer)(item)
