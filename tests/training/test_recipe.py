"""What a run takes from its data."""

import json
import random
import re
import string
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny import FILLERS, PHRASES, classifier, request_rows, write_jsonl
from transformers import AutoConfig, pipeline

from symneural.cli import main
from symneural.data import Corpus, Example
from symneural.training import load_preset
from symneural.training.loop.token_budget import split_batch
from symneural.training.loop.trainers import collate
from symneural.training.models.configuring import load_start
from symneural.training.models.languages import MULTILINGUAL_ENCODER, for_language
from symneural.training.recipes.recipe import Recipe, choose_recipe
from symneural.training.recipes.slot_data import is_slot_data
from symneural.training.rows.labelled_rows import LabelledRows
from symneural.training.rows.task import Task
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


def test_the_head_is_fitted_before_any_training(train, tmp_path):
    config, said, scores = train(rows(30), "--max_steps", 1, "--learning_rate", 0, "--leaf_learning_rate", 0)
    assert config.reads_phrases and config.background_label is None and scores["train_accuracy"] > 0.8
    assert "Recipe 'reasons'" in said and "--recipe values" in said and "3 layer(s)" in said


def test_a_class_that_says_nothing_becomes_the_background_and_dull_text_no_evidence(train, tmp_path):
    rng, data = random.Random(0), []
    for label in ["book", "music", "other"] * 60:
        parts = [*rng.choices(FILLERS, k=rng.randint(1, 3)), *rng.sample(PHRASES.get(label, FILLERS), 1)]
        data.append({"text": "\n\n".join(rng.sample(parts, len(parts))), "labels": [label]})
    config, said, _ = train(data, "--max_steps", 1)
    assert config.background_label == "other" and "'other' is the background" in said
    explain, dull = pipeline("span-explanation", model=str(tmp_path / "out")), "\n\n".join(FILLERS * 10)
    assert [explain(f"{text}\n\n{dull}")["labels"][0]["label"] for text in ("play jazz", "now")] == ["music", "other"]


@pytest.mark.parametrize("frozen", [False, True])
def test_the_encoder_is_tuned_above_the_parser_unless_it_is_frozen(train, tmp_path, encoder_folder, frozen):
    _, said, _ = train(rows(30), "--max_steps", 3, *["--freeze_leaf_encoder", "true"] * frozen)
    before, after = (load_file(folder / "model.safetensors") for folder in (encoder_folder, tmp_path / "out"))
    names = [f"encoder.layer.{layer}.output.dense.weight" for layer in range(3)]
    same = [torch.equal(before[name], after[f"symneural.backbone.leaves.encoder.{name}"]) for name in names]
    assert same == [True, frozen, frozen] and ("frozen" if frozen else "fine-tuned") in said


def test_nothing_is_one_more_class(train, tmp_path):
    flags = ["--nothing_label", "other", "--max_steps", 120, "--learning_rate", 1e-2]
    config, _, scores = train(rows(90, classes=(*PHRASES, "other")), *flags)
    assert config.at_most_one_label and config.multi_label and scores["train_accuracy"] > 0.8
    assert pipeline("span-explanation", model=str(tmp_path / "out"))("please for me now thanks")["spans"] == []


@pytest.mark.parametrize(("per_row", "flags"), [(2, []), (1, ["--recipe", "values"]), (1, ["--exclusive", "exact"])])
def test_slot_data_and_its_flags_get_the_preset_fast(train, per_row, flags):
    config, said, _ = train(rows(40, per_row), "--max_steps", 1, *flags)
    fast = load_preset("fast")
    assert "Recipe 'values'" in said and "--recipe reasons" in said and config.backbone_config.tapped_layers == [2]
    assert all(getattr(config, name) == getattr(fast, name) for name in ("objective", "exclusive", "word_bonus"))
    names = ("parser", "composer", "window_size", "leaf_dropout_prob")
    assert all(getattr(config.backbone_config, name) == getattr(fast.backbone_config, name) for name in names)


def test_a_script_without_spaces_is_no_slot_data(encoder_folder):
    corpus = Corpus(
        "", [Example("这家餐厅的菜非常好吃但是服务员的态度实在是太差了下次不会再来了", ("food", "service"))] * 9, [], []
    )
    recipe = choose_recipe(load_start(str(encoder_folder)), corpus, Task(["food", "service"], True, None), {})
    assert recipe.settings["objective"] == "reasons"


def test_no_flag_is_ignored_in_silence(train, capsys):
    config, said, _ = train(rows(40, 2), "--max_steps", 1, "--objective", "reasons", "--word_prior", 3)
    assert config.gives_reasons and "word_prior has no effect" in said
    with pytest.raises(SystemExit):
        train(rows(40), "--recipe", "reasons", "--objective", "paper", name="b")
    assert "belongs to --recipe values" in capsys.readouterr().err


def test_a_stray_row_does_not_change_the_task_and_a_rare_label_is_named(train):
    data = [*rows(60), *rows(1, labels_per_row=2), {"text": "thanks", "labels": ["odd"]}]
    config, said, _ = train(data, "--max_steps", 1)
    assert not config.multi_label and "leaves out 1 row(s)" in said and "--problem_type" in said
    assert "only one or two rows, too few to learn from: odd" in said
    assert train(data, "--max_steps", 1, "--problem_type", "multi_label_classification", name="b")[0].multi_label


def test_held_out_rows_give_the_thresholds_and_training_further_keeps_them(train, tmp_path):
    data = list(request_rows(700))
    config, said, scores = train(data, "--max_steps", 20)
    assert 40 <= scores["eval_rows"] <= 70 and config.training_record["rows"] == 700 - scores["eval_rows"]
    assert config.label_thresholds.keys() == PHRASES.keys() and config.logit_temperature != 1
    assert f"TF-IDF gets {scores['tf_idf_micro_f1']:.1%}" in said

    further, said, _ = train(data[:20], "--model_name_or_path", tmp_path / "out", "--max_steps", 1, name="b")
    assert (further.label_thresholds, further.logit_temperature) == (config.label_thresholds, config.logit_temperature)
    assert "keeps its thresholds" in said
    config, _, scores = train(data, "--max_steps", 1, "--validation_split", 0, name="c")
    assert "eval_rows" not in scores and config.label_thresholds is None


def test_a_validation_split_keeps_duplicates_on_one_side(train):
    data = [
        {"text": f"{row['text']} {number % 30}", "labels": row["labels"]}
        for number, row in enumerate(list(rows(30)) * 4)
    ]
    config, said, scores = train(data, "--max_steps", 1, "--validation_split", 0.25)
    assert scores["eval_rows"] in (28, 32) and "Warning" not in re.sub(
        ".*_size has no effect.*", "", said.partition("Recipe")[0]
    )


def test_an_unknown_label_gets_no_gradient(tokenizer):
    examples = [Example("play jazz", ("music",), unknown_labels=("rain",))]
    batch = collate(
        [LabelledRows(examples, tokenizer, dict(zip(PHRASES, range(3), strict=True)), 99, multi_label=True)[0]]
    )
    for settings in ({"leaves": "phrases"}, {"objective": "reasons"}, {"head": "root"}):
        model = classifier(tokenizer, **settings)
        model(**batch).loss.backward()
        assert (model.head.output.bias.grad != 0).tolist() == [True, True, False]
    model = classifier(tokenizer, length_prior=0.0)
    either = [model(**batch | {"labels": torch.tensor([[0, 1, rain]])}).loss for rain in (0, 1)]
    assert model(**batch).loss < min(either)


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
    exact = "cut_noise=0"
    flags = ["--config_overrides", exact, "--optim", "sgd", "--learning_rate", 0.5, "--warmup_steps", 0]
    flags += ["--max_steps", 2]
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
    recipe = Recipe(updates=300, epochs=(1, 8), most_tokens=900_000)
    assert [recipe.epochs_for(1400, 32, tokens) for tokens in (20_000, 450_000, 5_000_000)] == [6.82, 2, 1]


def test_a_hard_set_is_no_collapse_and_a_default_is_not_advised():
    chance = chance_f1([Example("", labels) for labels in [("a",), (), *((label,) for label in "abcdefgh")]])
    assert chance == pytest.approx(4 / 19)
    for name in ("default", "fast"):
        config = load_preset(name)
        assert collapse_warning({"micro_f1": 0.5, "word_coverage": 0.2}, True, config, chance) is None
        warning = collapse_warning({"micro_f1": 0.25, "word_coverage": 0.2}, True, config, chance)
        assert "collapsed" in warning and "--objective" not in warning


def test_classes_side_by_side_and_tags_that_no_words_tell_are_no_slot_data():
    rng, slots = random.Random(0), [Example(row["text"], tuple(row["labels"])) for row in rows(200, 2)]
    moods = [replace(row, text=f"{row.text} {mood}", labels=(*row.labels, mood)) for row in slots for mood in "xy"]
    tags = [replace(row, labels=tuple(rng.sample("abcdefgh", 2))) for row in slots]
    assert [is_slot_data(data) for data in (slots, moods, tags)] == [True, False, False]


@pytest.mark.parametrize(
    ("texts", "foreign"),
    [
        (["refund", "wifi down", "my card was declined", "lol no", "the staff were lovely", "call me at 5"], False),
        (["el pedido llegó tarde", "quiero cancelar mi cuenta", "la comida estaba muy buena"], True),
        (["где мой заказ", "верните деньги, пожалуйста"], True),
    ],
)
def test_the_default_takes_the_multilingual_encoder_where_the_texts_need_it(texts, foreign):
    chosen = for_language(load_start("default"), texts * 20).config.backbone_config
    assert (chosen.source_model == MULTILINGUAL_ENCODER) == foreign and chosen.encoder_depth == (12 if foreign else 6)
    assert for_language(named := load_start("deep"), texts * 20) is named


def test_classes_of_one_row_do_not_flatten_the_scores(train, tmp_path):
    singles = [{"text": f"{letter} {letter}", "labels": [letter]} for letter in string.ascii_lowercase]
    train([*rows(30), *singles], "--max_steps", 1)
    explain = pipeline("span-explanation", model=str(tmp_path / "out"))
    assert np.mean([found["labels"][0]["score"] for found in explain([row["text"] for row in rows(30)])]) > 0.6


@pytest.mark.usefixtures("all_penalties")
def test_a_model_from_few_noisy_rows_is_no_surer_than_it_is_right(train, tmp_path):
    def noisy(count, seed):
        rng = random.Random(seed)
        for row in rows(count):
            text = f"{row['text']} {' '.join(rng.choices('0123456789', k=4))}"
            yield {"text": text, "labels": row["labels"] if rng.random() < 0.4 else [rng.choice(list(PHRASES))]}

    train(noisy(90, 0), "--max_steps", 60, "--learning_rate", 1e-2, "--leaf_learning_rate", 1e-2)
    new = list(noisy(400, 1))
    tops = [
        x["labels"][0]
        for x in pipeline("span-explanation", model=str(tmp_path / "out"))([x["text"] for x in new], batch_size=64)
    ]
    right = np.mean([[top["label"]] == row["labels"] for top, row in zip(tops, new, strict=True)])
    assert np.mean([top["score"] for top in tops]) < right + 0.15
