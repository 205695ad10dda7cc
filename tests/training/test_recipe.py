"""What a run takes from its data."""

import json
import random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny import FILLERS, PHRASES, write_jsonl
from transformers import AutoConfig, pipeline

from symneural.cli import main
from symneural.data import Example
from symneural.training import load_preset
from symneural.training.loop.token_budget import split_batch
from symneural.training.loop.trainers import collate
from symneural.training.recipes.recipe import Recipe
from symneural.training.runs.scoring import chance_f1, collapse_warning


def rows(count, labels_per_row=1, classes=tuple(PHRASES)):
    rng = random.Random(0)
    for _ in range(count):
        labels = rng.sample(classes, labels_per_row)
        phrases = " ".join(rng.choice(PHRASES.get(label, FILLERS)) for label in labels)
        yield {"text": f"{rng.choice(FILLERS)} {phrases} {rng.choice(FILLERS)} {rng.choice(FILLERS)}", "labels": labels}


@pytest.fixture
def train(tiny_flags, tmp_path, capsys):
    def run(data, *flags, name="out"):
        file, folder = write_jsonl(tmp_path / f"{name}.jsonl", data), tmp_path / name
        capsys.readouterr()
        flags = [*tiny_flags, "--save_strategy", "no", *map(str, flags)]
        main(["train", "--train_file", str(file), "--output_dir", str(folder), *flags])
        scores = json.loads((folder / "all_results.json").read_text())
        return AutoConfig.from_pretrained(folder), capsys.readouterr().err, scores

    return run


def test_few_rows_start_from_a_regression_and_need_no_training(train, tmp_path):
    config, said, scores = train(rows(60), "--max_steps", 1, "--learning_rate", 0)
    assert config.additive and config.backbone_config.tapped_layers == [1, 2, 3]
    assert "starting from a regression" in said and "layer(s) 1, 2, 3" in said
    assert scores["train_accuracy"] > 0.9 and scores["train_word_coverage"] < 0.45
    result = pipeline("span-explanation", model=str(tmp_path / "out"))("thanks play jazz for me")
    assert result["spans"] and all(span["text"] in "play jazz" for span in result["spans"])


def test_nothing_is_one_more_class(train, tmp_path):
    flags = ["--nothing_label", "other", "--max_steps", 60, "--learning_rate", 1e-2]
    config, _, scores = train(rows(90, classes=(*PHRASES, "other")), *flags)
    assert config.additive and config.multi_label and scores["train_accuracy"] > 0.9
    assert pipeline("span-explanation", model=str(tmp_path / "out"))("please for me now thanks")["spans"] == []


def test_slot_data_gets_the_preset_fast(train):
    config, said, _ = train(rows(40, labels_per_row=2), "--max_steps", 1)
    fast = load_preset("fast")
    assert "slot data" in said and config.backbone_config.tapped_layers == [2]
    assert all(getattr(config, name) == getattr(fast, name) for name in ("objective", "exclusive", "word_bonus"))
    assert not config.backbone_config.phrasing and config.backbone_config.window_size == 4


def test_flags_have_the_last_word(train):
    config, said, _ = train(rows(40), "--max_steps", 1, "--length_prior", 2, "--leaf_layers", 1)
    assert (config.objective, config.backbone_config.tapped_layers) == ("grouped", [1]) and "length_prior" in said
    config, *_ = train(rows(40, 2), "--max_steps", 1, "--objective", "conditional", "--word_bonus", 0.25, name="b")
    assert (config.objective, config.exclusive, config.word_bonus) == ("conditional", "none", 0.25)


def test_a_hard_set_of_several_labels_gets_a_lower_threshold(train):
    data, flags = list(rows(40, 2)), ["--objective", "conditional", "--word_bonus", 0]
    untrained, *_ = train(data, *flags, "--max_steps", 1, "--learning_rate", 0)
    trained, *_ = train(data, *flags, "--max_steps", 40, "--learning_rate", 1e-2, name="b")
    assert 0.35 <= untrained.threshold < trained.threshold <= 0.5
    own = "hidden_size=32,intermediate_size=32,parser_hidden_size=8,threshold=0.7"
    assert train(data, *flags, "--max_steps", 1, "--config_overrides", own, name="c")[0].threshold == 0.7


def test_an_additive_model_is_trained_further(train, tmp_path):
    first, *_ = train(rows(60), "--max_steps", 1)
    further = ["--model_name_or_path", tmp_path / "out", "--max_steps", 1]
    config, *_ = train(rows(6), *further, "--learning_rate", 0, name="b")
    assert (config.word_bonus, config.evidence_scale) == (first.word_bonus, first.evidence_scale)
    before, after = (pipeline("span-explanation", model=str(tmp_path / name))("play jazz") for name in ("out", "b"))
    assert before == after
    assert not train(rows(20, labels_per_row=2), *further, name="c")[0].additive


def test_balanced_weights_give_a_rare_label_its_due(train, tmp_path):
    data = [{"text": "play jazz", "labels": ["rare" if row % 8 == 0 else "common"]} for row in range(32)]
    flags = ["--max_steps", 40, "--learning_rate", 1e-2]
    train(data, *flags, name="plain"), train(data, *flags, "--class_weights", "balanced", name="balanced")
    plain, balanced = (
        pipeline("span-explanation", model=str(tmp_path / name)).probabilities("play jazz")["rare"]
        for name in ("plain", "balanced")
    )
    assert plain == pytest.approx(1 / 8, abs=0.08) and balanced == pytest.approx(1 / 2, abs=0.1)


def test_a_batch_in_parts_gives_the_same_update(train, tmp_path):
    exact = "hidden_size=32,intermediate_size=32,parser_hidden_size=8,merge_noise=0,leaf_dropout_prob=0"
    flags = ["--config_overrides", exact, "--optim", "sgd", "--learning_rate", 0.5, "--warmup_steps", 0]
    flags += ["--max_steps", 2, "--word_bonus", 0]
    train(rows(40), *flags, name="whole"), train(rows(40), *flags, "--max_tokens_per_pass", 50, name="parts")
    whole, parts = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "parts"))
    torch.testing.assert_close(whole, parts, atol=1e-4, rtol=1e-3)


def test_parts_keep_to_the_budget_whoever_is_in_the_batch():
    lengths = [3, 900, 40, 5, 200, 199, 7]
    batch = collate([{"input_ids": [1] * length, "labels": torch.tensor(length)} for length in lengths])
    parts = split_batch(batch, 400)
    assert all(part["input_ids"].numel() <= 400 or len(part["labels"]) == 1 for part in parts)
    assert all(torch.equal(part["attention_mask"].sum(1), part["labels"]) for part in parts)
    assert sorted(np.concatenate([part["labels"] for part in parts])) == sorted(lengths)


def test_long_texts_get_fewer_epochs():
    recipe = Recipe(updates=300, epochs=(1, 8))
    assert [recipe.epochs_for(1400, 32, tokens) for tokens in (20_000, 450_000, 5_000_000)] == [7, 3, 1]


def test_a_hard_set_is_no_collapse_and_a_default_is_not_advised():
    chance = chance_f1([Example("", labels) for labels in [("a",), (), *((label,) for label in "abcdefgh")]])
    assert chance == pytest.approx(4 / 19)
    for name in ("default", "fast"):
        config = load_preset(name)
        assert collapse_warning({"micro_f1": 0.5, "word_coverage": 0.2}, True, config, chance) is None
        warning = collapse_warning({"micro_f1": 0.25, "word_coverage": 0.2}, True, config, chance)
        assert "collapsed" in warning and "--objective" not in warning
