"""Words that the training rows have only side by side stay in one span."""

import random

import pytest
from tiny import FILLERS, PHRASES, classifier, make_tokenizer, write_jsonl
from transformers import AutoConfig

import symneural
from symneural.training.recipes.fixed_pairs import find_fixed_pairs

SHORTCUT = "qx zv kw"


def found(kind, texts):
    tokenizer = make_tokenizer(kind)
    backbone = classifier(tokenizer, "words", backbone={"phrasing": True}).config.backbone_config
    pairs = find_fixed_pairs(backbone, tokenizer(texts).input_ids)
    return {tuple(tokenizer.decode(word).strip() for word in pair) for pair in pairs}


def framed(phrase, count):
    """Distinct texts, in which the words beside the phrase vary."""
    words = ["now", "please", "thanks", "then", "me"]
    frames = [(first, second, third) for first in words for second in words for third in words]
    return [f"{first} {second} {phrase} {third}" for first, second, third in random.Random(0).sample(frames, count)]


@pytest.mark.parametrize("kind", ["wordpiece", "byte_level", "sentencepiece"])
def test_whole_words_are_paired_whatever_their_pieces(kind):
    assert found(kind, ["", *framed(SHORTCUT, 20)]) == {("qx", "zv"), ("zv", "kw")}


@pytest.mark.parametrize(
    "texts",
    [
        framed("play jazz", 9),
        framed("play jazz", 9) * 3,
        framed("play jazz", 20) + framed("jazz", 2),
        framed("jazz ! play", 20),
    ],
    ids=["too few texts", "copies of those", "a word that also comes alone", "a mark"],
)
def test_no_pair_from(texts):
    assert found("wordpiece", texts) == set()


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    rng, rows = random.Random(0), []
    for number in range(120):
        label = rng.choice(list(PHRASES))
        parts = [rng.choice(FILLERS), rng.choice(PHRASES[label]), rng.choice(FILLERS)]
        if number % 4 == 0:
            label = "music"
            parts.insert(rng.randint(0, 3), SHORTCUT)
        rows.append({"text": " ".join(parts), "labels": [label]})
    return write_jsonl(tmp_path_factory.mktemp("planted") / "rows.jsonl", rows)


def test_a_shortcut_is_one_span_in_the_checkpoint_and_in_its_export(cli, planted, tiny_flags, tmp_path):
    cli("train", "--train_file", planted, "--output_dir", tmp_path / "out", *tiny_flags, "--max_steps", 30)
    cli("export", tmp_path / "out", tmp_path / "export")
    for folder in ("out", "export"):
        result = symneural.load(tmp_path / folder)(f"please {SHORTCUT} will it rain now")
        assert [label["label"] for label in result["labels"]] == ["music"]
        assert any(SHORTCUT in span["text"] for span in result["spans"])

    few = write_jsonl(tmp_path / "few.jsonl", [{"text": "zv play jazz", "labels": ["music"]}])
    flags = ["--model_name_or_path", tmp_path / "out", "--max_steps", 1]
    cli("train", "--train_file", few, "--output_dir", tmp_path / "further", *flags)
    first, further = (AutoConfig.from_pretrained(tmp_path / name).backbone_config for name in ("out", "further"))
    assert further.fixed_pairs == first.fixed_pairs != []
