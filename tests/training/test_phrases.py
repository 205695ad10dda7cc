"""The parser learns phrases from bracketed texts before it sees a label."""

import math

import pytest
import torch
from symneural.training.models.phrase_fitting import gap_targets
from tiny import make_tokenizer
from transformers import pipeline

from modeling_symneural.legacy.passages import find_stop_tokens, passage_starts
from modeling_symneural.text.words import find_units, token_kinds
from symneural.data import InputError
from symneural.data.bracketed import BracketedText, bundled_texts, read_bracketed
from symneural.training import build_classifier
from symneural.training.models import phrase_fitting

SIZES = {"hidden_size": 32, "intermediate_size": 32, "parser_hidden_size": 8}
CONLLU = """# text = Play some jazz!
1\tPlay\tplay\tVERB\t_\t_\t0\troot\t_\t_
2\tsome\tsome\tDET\t_\t_\t3\tdet\t_\t_
3\tjazz\tjazz\tNOUN\t_\t_\t1\tobj\t_\t_
4\t!\t!\tPUNCT\t_\t_\t1\tpunct\t_\t_
"""


def build(folder, **options):
    return build_classifier(str(folder), ["book", "music"], multi_label=False, **SIZES, **options)


def phrases(model, tokenizer, text):
    nodes = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer)(text, return_tree=True)["tree"]
    return {text[node["start"] : node["end"]] for node in nodes}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.txt", "\ufeff[Play [some jazz]] !\r\n\r\n"),
        ("own.mrg", "( (S (VP (VB Play) (NP (DT some) (NN jazz))) (. !)) )\n"),
        ("own.conllu", CONLLU),
    ],
)
def test_each_format_gives_the_phrases(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    [(text, found)] = read_bracketed(tmp_path / name)
    assert text == "Play some jazz !"
    assert {text[start:end] for start, end in found} - {text} == {"some jazz", "Play some jazz"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("[a b]\n[a [b c]\n", "line 2: a square bracket is left open"), ("a b]", "line 1"), ("a b\n", "no phrases")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "own.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read_bracketed(tmp_path / "own.txt")


def test_a_gap_scores_the_smallest_phrase_over_it():
    text = BracketedText("it isn't very good, sadly", [(0, 18), (3, 18), (9, 18)])
    units = [(0, 2), (3, 6), (6, 7), (7, 8), (9, 13), (14, 18), (18, 19), (20, 25)]
    assert gap_targets(text, units) == pytest.approx([math.log(size) for size in (4, 1, 1, 3, 2, 16, 16)])


def test_the_bundled_phrases_have_two_words_or_more():
    texts = bundled_texts()
    assert len(texts) > 1400 and all(len(text[a:b].split()) > 1 for text, found in texts for a, b in found)


def test_a_second_model_takes_the_kept_parser_and_the_same_random_numbers(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(phrase_fitting, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr("symneural.training.models.building.bundled_texts", lambda: bundled_texts()[:64])

    def seeded(seed):
        torch.manual_seed(seed)
        return build(encoder_folder)[0].symneural.backbone.parser.state_dict(), torch.rand(1)

    fitted, after_fitting = seeded(0)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    torch.testing.assert_close(seeded(1)[0], fitted, atol=0, rtol=0)
    monkeypatch.setattr(phrase_fitting, "_fit", None)
    kept, after_loading = seeded(0)
    torch.testing.assert_close(kept, fitted, atol=0, rtol=0)
    assert after_fitting == after_loading


@pytest.mark.parametrize("phrase", ["play some", "some jazz"])
def test_a_users_phrases_teach_the_parser(encoder_folder, tmp_path, monkeypatch, phrase):
    monkeypatch.setattr("symneural.training.models.building.bundled_texts", lambda: bundled_texts()[:32])
    (tmp_path / "own.txt").write_text(f"now [{'play some jazz'.replace(phrase, f'[{phrase}]')}] please\n" * 320)
    model, tokenizer = build(encoder_folder, phrases_file=tmp_path / "own.txt")
    assert {phrase, "play some jazz"} <= phrases(model, tokenizer, "now play some jazz please")


def test_fine_tuning_leaves_the_trees_as_they_are(encoder_folder):
    model, tokenizer = build(encoder_folder, freeze_leaf_encoder=False)
    inputs = tokenizer(["book a table for me now", "play some jazz please"], padding=True, return_tensors="pt")
    before = model.eval().symneural(**inputs)
    optimizer = torch.optim.SGD(model.train().parameters(), 1.0)
    model(**inputs, labels=torch.tensor([0, 1])).loss.backward()
    optimizer.step()
    after = model.eval().symneural(**inputs)
    assert torch.equal(after.split_scores, before.split_scores)
    layers = model.symneural.backbone.leaves.encoder_layers
    assert [next(layer.parameters()).grad is not None for layer in layers] == [False, True, True]


def test_no_span_crosses_an_empty_line(encoder_folder):
    model, tokenizer = build(encoder_folder, word_bonus=10.0)
    model.head.output.bias.data += 9
    explain = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer)
    assert [span["text"] for span in explain("play\njazz")["spans"]] == ["play\njazz"]
    assert [span["text"] for span in explain("play\n\njazz")["spans"]] == ["play", "jazz"]
    apart, alone = (
        explain(text, return_tree=True, return_details=True)["tree"][-1] for text in ("now\n\njazz", "jazz")
    )
    assert apart["verdict"] == pytest.approx(alone["verdict"], abs=0.05)


def test_the_encoder_starts_afresh_after_a_stop_but_not_in_a_short_passage():
    tokenizer = make_tokenizer("wordpiece")
    ids = tokenizer("play. " + "jazz " * 10 + "now?! " + "rain " * 100 + ". me", return_tensors="np")["input_ids"]
    units = find_units(ids, ids >= 0, token_kinds(tokenizer), whole_words=True)
    assert passage_starts(ids, units, find_stop_tokens(tokenizer)).nonzero()[0].tolist() == [0, 15, 111]
