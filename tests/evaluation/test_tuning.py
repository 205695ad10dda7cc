"""Fitting thresholds and a temperature, and storing them."""

import io
import json
import shutil

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import f1_score
from tiny import new_requests, write_jsonl
from transformers import AutoConfig

import symneural
from symneural.data import Example
from symneural.evaluation.calibration import fit_temperature
from symneural.evaluation.thresholds import MIN_ROWS, fit_thresholds
from symneural.evaluation.tuning import tune_pipeline
from symneural.inference import reviewed
from symneural.rendering.terminal import TerminalWriter
from symneural.training import build_classifier, save_model


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("temperature", [0.5, 3.0])
def test_a_known_temperature_is_found(multi_label, temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    gold = rng.random(logits.shape) < expit(logits) if multi_label else rng.multinomial(1, softmax(logits, 1)) == 1
    assert fit_temperature(logits * temperature, gold, multi_label) == pytest.approx(temperature, rel=0.1)


def test_rows_with_no_mistake_do_not_drive_the_temperature_to_zero():
    assert 0.8 < fit_temperature(np.eye(2).repeat(20, 0) * 5, np.eye(2).repeat(20, 0) == 1, False) <= 1


def test_thresholds_raise_both_scores_on_other_rows_and_rare_labels_share_one():
    rng = np.random.default_rng(0)
    logits = rng.normal(np.linspace(-8, -2, 12), 2, (10_500, 12))
    gold = rng.random(logits.shape) < expit(logits)
    fitted = fit_thresholds(logits[:500], gold[:500])
    for average, gain in (("micro", 0.02), ("macro", 0.03)):
        before, after = (f1_score(gold[500:], expit(logits[500:]) > t, average=average) for t in (0.5, fitted.by_label))
        assert after > before + gain
    rare = gold[:500].sum(0) < MIN_ROWS
    assert rare.any() and (fitted.by_label[rare] == fitted.shared).all() and len(set(fitted.by_label[~rare])) > 1


@pytest.fixture
def dev_file(tmp_path):
    return write_jsonl(tmp_path / "dev.jsonl", new_requests(160))


@pytest.fixture
def too_strict(trained, tmp_path):
    """A good model that gives no label."""
    folder = shutil.copytree(trained, tmp_path / "model")
    explain = symneural.load(folder)
    explain.model.config.threshold, explain.model.config.logit_temperature = 0.99, 15.0
    explain.model.config.label_thresholds = None
    save_model(explain.model, explain.tokenizer, folder, outdated=())
    return folder


def test_the_command_stores_what_it_reports_and_keeps_the_rest(too_strict, dev_file, cli):
    before = {path.name: path.read_bytes() for path in too_strict.iterdir()}
    report = json.loads(cli("tune", too_strict, "--data", dev_file, "--json"))
    assert report["scores"]["micro_f1"]["before"] == 0 and report["scores"]["micro_f1"]["after"] > 0.9
    scores = json.loads(cli("evaluate", too_strict, "--data", dev_file, "--json"))
    assert all(scores[name] == pytest.approx(pair["after"], abs=1e-5) for name, pair in report["scores"].items())
    config = AutoConfig.from_pretrained(too_strict)
    assert config.label_thresholds == {name: row["threshold"] for name, row in report["labels"].items()}
    after = {path.name: path.read_bytes() for path in too_strict.iterdir()}
    assert [name for name in before | after if before.get(name) != after.get(name)] == ["config.json"]

    assert "calibration_error" in cli("tune", too_strict, "--data", dev_file)
    again = AutoConfig.from_pretrained(too_strict)
    assert (again.thresholds, again.logit_temperature) == (pytest.approx(config.thresholds), config.logit_temperature)
    further, _ = build_classifier(str(too_strict), ["other", "labels"], multi_label=True)
    assert (further.config.label_thresholds, further.config.logit_temperature) == (None, config.logit_temperature)


def test_another_folder_takes_the_result_and_mistakes_change_nothing(too_strict, dev_file, cli, cli_error, tmp_path):
    config, data = (too_strict / "config.json").read_bytes(), ["--data", dev_file]
    cli("tune", too_strict, *data, "--output_dir", tmp_path / "tuned")
    assert symneural.load(tmp_path / "tuned")("please play jazz now")["labels"][0]["label"] == "music"
    assert "holds another model" in cli_error("tune", too_strict, *data, "--output_dir", tmp_path / "tuned")
    assert "--output_dir" in cli_error("tune", "user/model", *data)
    other = write_jsonl(tmp_path / "other.jsonl", [{"text": "x", "label": "spam"}])
    assert "book, music, rain" in cli_error("tune", too_strict, "--data", other)
    assert (too_strict / "config.json").read_bytes() == config


def test_training_tunes_a_single_label_model_as_the_command_does(cli, cli_error, tiny_flags, tmp_path):
    rows = [{"text": row["text"], "label": len(row["labels"])} for row in new_requests(40)]
    data = write_jsonl(tmp_path / "dev.jsonl", rows)
    file = write_jsonl(tmp_path / "train.jsonl", (row | {"text": row["text"].removesuffix(" please")} for row in rows))
    train = ["train", "--train_file", file, "--output_dir", tmp_path / "out", *tiny_flags, "--max_steps", 3, "--tune"]
    assert "--validation_file" in cli_error(*train)
    cli(*train, "--validation_file", data)
    config = AutoConfig.from_pretrained(tmp_path / "out")
    assert config.logit_temperature != 1 and config.label_thresholds is None
    report = json.loads(cli("tune", tmp_path / "out", "--data", data, "--json"))
    assert report["logit_temperature"] == pytest.approx(config.logit_temperature, abs=2e-3) and "labels" not in report
    metrics = json.loads((tmp_path / "out" / "eval_results.json").read_text())
    assert metrics["tuned_micro_f1"] == metrics["eval_micro_f1"]


def test_unknown_labels_are_no_mistakes_in_tuning_or_for_a_reader(trained):
    explain = symneural.load(trained)
    rows = [Example(row["text"], tuple(row["labels"])) for row in new_requests(80)]
    silent = [Example(row.text, tuple(set(row.labels) - {"music"}), unknown_labels=("music",)) for row in rows]
    report = tune_pipeline(explain, rows + silent * 3, target_precision=0.9)
    familiar = np.mean([result["abstain"] != "unfamiliar" for result in explain([row.text for row in rows])])
    assert report["logit_temperature"] < 1.5 and report["answered"] > 0.9 * familiar > 0.5
    assert report["scores"]["calibration_error"]["after"] < 0.1 and report["labels"]["music"]["threshold"] < 0.7

    [row] = reviewed(explain, [Example("please play jazz now", (), unknown_labels=("music",))], 1)
    TerminalWriter(output := io.StringIO(), explain.model.config.label_names).write(row)
    assert "music" in output.getvalue() and "gold" not in output.getvalue()
