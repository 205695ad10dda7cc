"""`symneural.train`, `load`, `evaluate`, `tune` and `show`, and the example notebook."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import datasets
import pandas as pd
import polars as pl
import pytest
from tiny import classifier, new_requests, request_rows, write_jsonl
from transformers import pipeline
from transformers.utils import logging

import symneural

ROOT = Path(__file__).parents[2]
ROWS = list(request_rows(24))
FORMS = {"list": list, "frame": pd.DataFrame, "polars": pl.DataFrame, "dataset": datasets.Dataset.from_list}


@pytest.fixture
def tiny(encoder_folder):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "parser_hidden_size": 8}
    return {"model_name_or_path": encoder_folder, "config_overrides": sizes, "max_steps": 2}


@pytest.fixture(scope="module")
def explain(trained):
    return symneural.load(trained)


def assert_same_model(first, second):
    texts = [row["text"] for row in ROWS]
    assert first.probabilities(texts) == [pytest.approx(row, abs=1e-6) for row in second.probabilities(texts)]
    assert first.model.config.thresholds == second.model.config.thresholds


def test_every_form_of_data_trains_the_commands_model(cli, tiny, tiny_flags, tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    cli("train", "--train_file", path, "--output_dir", tmp_path / "command", *tiny_flags, "--max_steps", 2)
    expected = symneural.load(tmp_path / "command")
    for data in (path, *(form(ROWS) for form in FORMS.values())):
        assert_same_model(symneural.train(data, **tiny), expected)


def test_training_prints_a_bar_and_a_summary_and_leaves_no_files(tiny, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    logging.enable_progress_bar()
    symneural.train(ROWS, list(new_requests(len(ROWS))), test_data=ROWS, tune=True, **tiny)
    out, err = capfd.readouterr()
    lines = [line.rpartition("\r")[2] for line in err.strip().split("\n")]
    assert out == "" and [line.partition(":")[0] for line in lines if not line.startswith(("  ", "Warning"))] == [
        "data",
        "eval_data",
        "test_data",
        "19 training row(s) have spans, which are not used. --train_on_spans learns from them.",
        "Recipe 'reasons', the default",
        "Training",
        f"Micro-F1 on {len(ROWS)} held-out rows",
        "Training rows (a sample)",
        "Held-out rows",
        "The same, tuned on them",
        "Test rows",
    ]
    assert "2/2" in err and logging.is_progress_bar_enabled() and not list(tmp_path.glob("tmp*"))


def test_a_saved_model_is_the_returned_one_and_is_not_overwritten(tiny, tmp_path):
    frame = pd.DataFrame({"a": ["play", "will it"] * 4, "b": ["jazz", "rain"] * 4, "c": [1, 0] * 4})
    options = {"text_column_names": ["a", "b"], "label_column_name": "c", "output_dir": tmp_path, **tiny}
    assert_same_model(symneural.train(frame, **options), symneural.load(tmp_path))
    with pytest.raises(ValueError, match="already holds a model"):
        symneural.train(frame, **options)


def test_wrong_keywords_are_named(explain):
    with pytest.raises(TypeError, match="Did you mean 'num_train_epochs'"):
        symneural.train(ROWS, num_epochs=3)
    with pytest.raises(ValueError, match="problem_type must be one of"):
        symneural.train(ROWS, problem_type="multi_label")
    with pytest.raises(ValueError, match="hub_model_id"):
        symneural.train(ROWS, push_to_hub=True)
    with pytest.raises(TypeError, match="Did you mean 'label_column_name'"):
        symneural.evaluate(explain, ROWS, label_column="labels")
    with pytest.raises(ValueError, match="number of rows"):
        symneural.evaluate(explain, ROWS, faithfulness=True)


def test_evaluate_gives_what_the_command_prints(explain, trained, cli, tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    printed = json.loads(cli("evaluate", trained, "--data", path, "--json"))
    for data in (path, *(form(ROWS) for form in FORMS.values())):
        assert symneural.evaluate(explain, data) == printed


def test_show_gives_the_commands_report(explain, trained, cli, tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", ROWS)
    page = symneural.show(explain, str(path), title="rows.jsonl")
    assert page == cli("explain", trained, "--input", path, "--format", "html")
    assert page._repr_html_().startswith("<iframe")


def golds(page):
    return [json.loads(gold) for gold in re.findall(r'"gold":(null|\[.*?\])', page)]


def test_show_takes_texts_in_any_form_and_gold_only_from_a_column_of_labels(explain):
    texts = ["play jazz", "thanks " * 100]
    assert symneural.show(explain, texts[1]) == symneural.show(explain, texts[1:])
    assert symneural.show(explain, pd.Series(texts)) == symneural.show(explain, texts)
    assert golds(symneural.show(explain, pd.DataFrame({"text": texts, "author": ["Kim", "Jo"]}))) == [None, None]
    for form in FORMS.values():
        assert golds(symneural.show(explain, form(ROWS))) == [sorted(row["labels"]) for row in ROWS]


def test_show_takes_pairs(tokenizer):
    model = classifier(tokenizer, head="root", sentence_pairs=True, separator_token_id=tokenizer.sep_token_id)
    explain = pipeline("span-explanation", model=model, tokenizer=tokenizer)
    assert "will it rain" in symneural.show(explain, [{"text": "play jazz", "text_pair": "will it rain"}])


def test_the_api_loads_no_slow_library_until_it_is_called():
    code = "import sys, symneural; symneural.train; print({'torch', 'transformers', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_example_notebook_runs(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "examples" / "quickstart.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
        if "parameters" in cell["metadata"].get("tags", ()):
            names["options"] |= tiny
    saved = symneural.load("requests-model")
    assert names["scores"]["rows"] == 40 and saved.model.config.label_thresholds
    assert_same_model(saved, names["explain"])
