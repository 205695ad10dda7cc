"""From flags to a run: the help, rows that are already read, a checkpoint's labels, and metrics."""

import copy
import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny import request_rows, write_jsonl
from transformers import AutoConfig, AutoModelForSequenceClassification, pipeline

from symneural.cli import main
from symneural.data import Example, read_corpus
from symneural.training import CLASSIFICATION_ARGUMENTS, build_classifier, fit_classifier, parse_arguments
from symneural.training.arguments import ClassifierArguments
from symneural.training.rows.task import Task
from symneural.training.runs.scoring import scorer


def flags_in_help(capsys, *argv):
    with pytest.raises(SystemExit) as stop:
        main(argv)
    page = capsys.readouterr().out
    assert stop.value.code == 0
    return set(re.findall(r"^  --(\w+)", page, re.MULTILINE)), page


@pytest.mark.parametrize(("command", "own"), [("train", "label_column_name"), ("pretrain", "max_batch_tokens")])
def test_the_help_is_short_and_help_all_has_the_rest(capsys, command, own):
    few, page = flags_in_help(capsys, command, "--help")
    assert {"train_file", "output_dir", own} <= few and len(few) < 48 and "--help_all" in page
    assert few | {"adam_beta1"} < flags_in_help(capsys, command, "--help_all")[0]


def test_every_flag_that_promises_a_setting_changes_it():
    promised = {item.name for item in fields(ClassifierArguments) if "as in the preset" in item.metadata["help"]}
    assert promised == set(ClassifierArguments.settings)
    flags = ClassifierArguments("threshold=0.3,head=mil", head="root", chart_sum=False)
    assert flags.overrides() == {"threshold": 0.3, "head": "root", "chart_sum": False}


def test_rows_that_are_already_read_train_the_same_model(cli, requests_file, tiny_flags, tmp_path):
    flags = [*tiny_flags, "--max_steps", "2", "--max_train_samples", "40", "--shuffle_train_dataset", "--output_dir"]
    cli("train", "--train_file", requests_file, "--validation_file", requests_file, *flags, tmp_path / "file")
    corpus = read_corpus(requests_file)
    before = copy.deepcopy(corpus)
    arguments = parse_arguments(CLASSIFICATION_ARGUMENTS, [*flags, str(tmp_path / "rows")])
    model, _, metrics = fit_classifier(*arguments, {"train": corpus, "eval": corpus})
    torch.testing.assert_close(model.state_dict(), load_file(tmp_path / "file" / "model.safetensors"), atol=0, rtol=0)
    assert corpus == before and metrics["eval_rows"] == 160 and not model.training


@pytest.mark.parametrize(
    ("rows", "flags", "labels", "multi_label", "said"),
    [
        (["music", "music"], [], ["book", "music", "rain"], True, []),
        (["music", "snow"], [], ["book", "music", "rain", "snow"], True, ["added: snow."]),
        (["music", "rain"], ["--keep_labels", "false"], ["music", "rain"], False, ["dropped: book.", "single-label"]),
    ],
)
def test_a_classifier_that_is_trained_further(trained, capsys, tmp_path, rows, flags, labels, multi_label, said):
    file = write_jsonl(tmp_path / "new.jsonl", ({"text": "play jazz", "label": label} for label in rows))
    start = ["--model_name_or_path", str(trained), "--max_steps", "2", "--disable_tqdm", "true"]
    main(["train", "--train_file", str(file), "--output_dir", str(tmp_path / "out"), *start, *flags])
    notices, explain = capsys.readouterr().err, pipeline("span-explanation", model=str(tmp_path / "out"))
    assert (explain.model.config.label_names, explain.model.config.multi_label) == (labels, multi_label)
    assert all(part in notices for part in said) and ("dropped" in notices) == ("book" not in labels)
    if not said:
        assert {label["label"] for label in explain("please book a table now")["labels"]} == {"book"}


def test_an_ordinary_classifier_is_said_to_lose_its_head(encoder_folder, tokenizer, requests_file, capsys, tmp_path):
    AutoModelForSequenceClassification.from_config(AutoConfig.from_pretrained(encoder_folder)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    start = ["--model_name_or_path", str(tmp_path), "--max_steps", "1", "--leaf_layers", "1"]
    main(["train", "--train_file", str(requests_file), "--output_dir", str(tmp_path / "out"), *start])
    assert re.search("head and its labels are not used. 1 of its 3 layers .* --leaf_layers 3", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("task", "found", "gold", "expected"),
    [
        (Task(list("abc"), True, None), ["ab", "c", "c"], ["a", "bc", "ab"], (2 / 4, 2 / 5)),
        (Task(["a"], True, None), ["a", "a", "", ""], ["a", "", "", ""], (1 / 2, 1)),
        (Task(list("ab"), False, None), list("bbba"), list("bazb"), (1 / 3, 1 / 2)),
    ],
)
def test_precision_and_recall(task, found, gold, expected):
    results = [{"text": "x", "truncated": False, "spans": [], "labels": [{"label": n} for n in row]} for row in found]
    scores = scorer("precision", task)(results, [Example("x", tuple(row)) for row in gold])
    assert (scores["precision"], scores["recall"]) == pytest.approx(expected)


ONE_CLASS_METRIC = """
import datasets
import evaluate

class Hits(evaluate.Metric):
    def _info(self):
        ids = datasets.Features({"predictions": datasets.Value("int32"), "references": datasets.Value("int32")})
        return evaluate.MetricInfo(description="", citation="", features=ids)

    def _compute(self, predictions, references):
        return {"hits": sum(map(int.__eq__, predictions, references))}
"""


def test_a_metric_is_tried_before_training(cli_error, tiny_flags, tmp_path):
    file = write_jsonl(tmp_path / "a.jsonl", ({"text": r["text"], "labels": r["labels"]} for r in request_rows(20)))
    (tmp_path / "hits.py").write_text(ONE_CLASS_METRIC)
    argv = ["train", "--train_file", file, "--validation_file", file, "--output_dir", tmp_path / "out", *tiny_flags]
    assert "cannot score the labels" in cli_error(*argv, "--metric_name", tmp_path / "hits.py")
    assert "gold spans" in cli_error(*argv, "--metric_name", "span_f1")
    assert "not among the held-out scores" in cli_error(*argv, "--metric_for_best_model", "eval_bleu")
    assert not (tmp_path / "out").exists()


def test_early_stopping(cli, requests_file, tiny_flags, tmp_path):
    data = ["--train_file", requests_file, "--validation_file", requests_file, "--max_train_samples", 8]
    still = ["--learning_rate", 0, "--parser_learning_rate", 0, "--num_train_epochs", 9, "--metric_name", "precision"]
    cli("train", *data, "--output_dir", tmp_path, *tiny_flags, *still, "--early_stopping_patience", 2)
    state = json.loads((tmp_path / "trainer_state.json").read_text())
    assert (state["best_global_step"], state["global_step"]) == (1, 3)
    assert state["best_model_checkpoint"] == str(tmp_path / "checkpoint-1")
    assert state["best_metric"] == json.loads((tmp_path / "all_results.json").read_text())["eval_precision"]


def test_the_manuals_own_loop(encoder_folder, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/integrate.md").read_text(encoding="utf-8")
    snippet = page.partition("## Your own loop")[2].partition("```python")[2].partition("```")[0]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "symneural.training.build_classifier", lambda _, *a, **k: build_classifier(str(encoder_folder), *a, **k)
    )
    exec(snippet, {})
    assert pipeline("span-explanation", model="my-model").model.config.label_names == ["book", "music"]
