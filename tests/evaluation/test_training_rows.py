"""Rows that a model was trained on do not tune it, and do not compare it with another."""

import json
from types import SimpleNamespace

import pytest
from tiny import new_requests, request_rows, write_jsonl

import symneural
from symneural.data import Example
from symneural.evaluation.training_rows import record_training_rows, were_trained_on


def test_rows_are_known_as_the_model_reads_them_over_all_its_runs():
    config = SimpleNamespace(ignore=None, ignore_pattern=None, read_html=False)
    record_training_rows(config, [Example("Play jazz, Kim")])
    assert config.training_hashes == ["3:ex1v"]  # saved models depend on how a hash is made
    config.ignore = ["Kim"]
    record_training_rows(config, [Example(f"text {number} Kim") for number in range(1000)])
    assert all(were_trained_on(config, [Example("play  jazz Kim!"), Example("Text 7"), Example("Kim text 999")]))
    assert not any(were_trained_on(config, [Example(f"text {number}") for number in range(1000, 3000)]))
    assert len("".join(config.training_hashes)) < 6 * 1000


def test_tuning_leaves_them_out_and_says_so(trained, capsys):
    new, old = list(new_requests(30)), list(request_rows(50))
    alone, mixed = (symneural.tune(symneural.load(trained), rows) for rows in (new, old + new))
    assert mixed == alone | {"training_rows": 50}
    assert "50 of the 80 rows have a text that the model was trained on" in capsys.readouterr().err


def test_a_score_says_how_many_of_its_rows_were_trained_on(trained, capsys):
    rows = [*request_rows(5), *new_requests(3)]
    assert symneural.evaluate(symneural.load(trained), rows)["training_rows"] == 5
    assert "5 of the 8 rows have a text that the model was trained on" in capsys.readouterr().err


def test_too_few_other_rows_are_refused(trained, cli_error, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", [*request_rows(50), *new_requests(5)])
    assert "too few are left" in cli_error("tune", trained, "--data", data, "--output_dir", tmp_path / "tuned")
    assert "too few are left" in cli_error("compare", trained, trained, "--data", data)
    assert list(tmp_path.iterdir()) == [data]


def test_a_comparison_leaves_out_the_rows_of_either_model_and_of_its_forebears(trained, cli, tmp_path):
    rows = [row | {"text": f"{row['text']} {number}"} for number, row in enumerate(request_rows(40))]
    flags = {"model_name_or_path": trained, "max_steps": 1, "rehearse": False, "disable_tqdm": True}
    symneural.train(rows[:10], output_dir=tmp_path / "new", **flags)
    data = write_jsonl(tmp_path / "rows.jsonl", [*request_rows(5), *rows])
    cli("export", tmp_path / "new", tmp_path / "export", "--data", data)
    for old, new in ((trained, tmp_path / "new"), (tmp_path / "export", tmp_path / "export")):
        found = json.loads(cli("compare", old, new, "--data", data, "--json"))
        assert (found["rows"], found["training_rows"]) == (30, 15)


def test_a_run_does_not_tune_on_its_own_rows(trained, cli_error, requests_file, tiny_flags, tmp_path):
    assert symneural.load(trained).model.config.label_thresholds is None  # its held-out file is its training file
    data = ["--train_file", requests_file, "--validation_file", requests_file, "--output_dir", tmp_path]
    assert "only 0 of the 160 rows" in cli_error("train", *data, *tiny_flags, "--tune")


@pytest.mark.parametrize("version", ["v3/reasons", "v3/several_reasons"])
def test_rows_of_a_label_that_the_model_lacks_leave_the_temperature(request, version):
    folder = request.config.rootpath / "tests/checkpoints" / version
    texts = [row["text"] for row in request_rows(40)]
    results = symneural.load(folder)(texts)
    own = [{"text": row["text"], "labels": [label["label"] for label in row["labels"]]} for row in results]
    other = [{"text": text, "labels": ["snow"]} for text in texts]
    alone, mixed = (symneural.tune(symneural.load(folder), rows) for rows in (own, own + other))
    assert mixed["logit_temperature"] == pytest.approx(alone["logit_temperature"], abs=2e-3)
