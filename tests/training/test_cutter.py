"""The cutter learns from cut and bracketed texts before it sees a label."""

import math

import pytest
import torch
from transformers import pipeline

from symneural.data import InputError
from symneural.data.bracketed import BracketedText, bundled_texts, read_bracketed
from symneural.training import build_classifier
from symneural.training.models import cutter_fitting
from symneural.training.models.cutter_fitting import gap_sizes

SIZES = {"cutter_size": 16}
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
    [(text, found, cuts)] = read_bracketed(tmp_path / name)
    assert text == "Play some jazz !" and cuts is None
    assert {text[start:end] for start, end in found} - {text} == {"some jazz", "Play some jazz"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("[a b]\n[a [b c]\n", "line 2: a square bracket is left open"), ("a b]", "line 1"), ("a b\n", "no phrases")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "own.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read_bracketed(tmp_path / "own.txt")


def test_bars_are_cuts(tmp_path):
    (tmp_path / "own.txt").write_text("[good food], | but slow\n好吃，|但是贵\nthanks\n", encoding="utf-8")
    expected = [("good food, but slow", [(0, 9)], [11]), ("好吃，但是贵", [], [3]), ("thanks", [], [])]
    assert read_bracketed(tmp_path / "own.txt") == expected


def test_a_gap_scores_the_smallest_phrase_over_it():
    text = BracketedText("it isn't very good, sadly", [(0, 18), (3, 18), (9, 18)])
    units = [(0, 2), (3, 6), (6, 7), (7, 8), (9, 13), (14, 18), (18, 19), (20, 25)]
    assert gap_sizes(text, units) == pytest.approx([math.log(size) for size in (4, 1, 1, 3, 2, 16, 16)])


def test_the_bundled_phrases_have_two_words_or_more():
    texts = bundled_texts()
    assert len(texts) > 1400 and all(len(text[a:b].split()) > 1 for text, found, _ in texts for a, b in found)


def test_a_second_model_takes_the_kept_parser_and_the_same_random_numbers(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cutter_fitting, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr("symneural.training.models.building.bundled_texts", lambda: bundled_texts()[:64])

    def seeded(seed):
        torch.manual_seed(seed)
        return build(encoder_folder)[0].symneural.backbone.parser.state_dict(), torch.rand(1)

    fitted, after_fitting = seeded(0)
    next(tmp_path.iterdir()).write_bytes(b"damaged")
    torch.testing.assert_close(seeded(1)[0], fitted, atol=0, rtol=0)
    monkeypatch.setattr(cutter_fitting, "_fit", None)
    kept, after_loading = seeded(0)
    torch.testing.assert_close(kept, fitted, atol=0, rtol=0)
    assert after_fitting == after_loading


@pytest.mark.parametrize("phrase", ["play some", "some jazz"])
def test_a_users_phrases_teach_the_parser(encoder_folder, tmp_path, monkeypatch, phrase):
    monkeypatch.setattr("symneural.training.models.building.bundled_texts", lambda: bundled_texts()[:32])
    (tmp_path / "own.txt").write_text(f"now [{'play some jazz'.replace(phrase, f'[{phrase}]')}] please\n" * 320)
    model, tokenizer = build(encoder_folder, phrases_file=tmp_path / "own.txt")
    assert {phrase, "play some jazz"} <= phrases(model, tokenizer, "now play some jazz please")


@pytest.mark.parametrize("parts", [["now play", "some jazz"], ["now", "play some jazz"]])
def test_a_users_cuts_teach_the_cutter(encoder_folder, tmp_path, parts):
    (tmp_path / "own.txt").write_text(f"{' | '.join(parts)}\n" * 320)
    model, tokenizer = build(encoder_folder, phrases_file=tmp_path / "own.txt")
    explain = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer)
    assert [phrase["text"] for phrase in explain("now play some jazz", return_details=True)["phrases"]] == parts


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


def test_a_word_with_a_mark_inside_is_never_cut(encoder_folder):
    model, tokenizer = build(encoder_folder)
    model.symneural.backbone.parser.output.bias.data[0] += 99
    explain = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer, return_details=True)
    words = ["play-some-jazz", "3.5", "1,000", "6:45", "a.m", "play", "jazz", "now", "please"]
    found = explain("play-some-jazz 3.5 1,000 6:45 a.m. play - jazz now.please")["phrases"]
    assert [phrase["text"] for phrase in found] == words
    table = model.get_input_embeddings().weight
    assert torch.equal(*(table[tokenizer(text)["input_ids"]] for text in ("play-jazz", "play - jazz")))


def test_an_empty_line_is_always_a_cut(encoder_folder):
    model, tokenizer = build(encoder_folder)
    model.symneural.backbone.parser.output.bias.data[0] -= 99
    explain = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer, return_details=True)
    assert [phrase["text"] for phrase in explain("play\njazz")["phrases"]] == ["play\njazz"]
    assert [phrase["text"] for phrase in explain("play\n\njazz")["phrases"]] == ["play", "jazz"]
