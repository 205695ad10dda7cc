"""`explain`, `evaluate`, `mine` and `demo`, as a user runs them."""

import csv
import io
import json
import shutil
import sys

import pytest
from tiny import classifier, request_rows, write_jsonl
from transformers import AutoModel, pipeline

from symneural.rendering.spans import drawn_spans
from symneural.rendering.tables import write_csv

HOSTILE = "play \x1b[31m[bold]jazz[/] \x1b]0;title\x07 \x9b2J :smile: \u202e"


@pytest.fixture
def hostile_model(tokenizer, tmp_path):
    names = {0: "=cmd()\x1b[5m", 1: "@[red]x[/red]\x1b[5m", 2: "+1\x1b[5m"}
    classifier(tokenizer, multi_label=False, id2label=names).save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_jsonl_is_the_pipelines_result_with_the_other_columns(trained, cli, tmp_path):
    (tmp_path / "in.csv").write_text("id,Text,spans\n007,please play jazz,mine\n2,,x\n")
    cli(
        "explain",
        trained,
        "will it rain",
        "--input",
        tmp_path / "in.csv",
        "--output",
        tmp_path / "out.jsonl",
        "--batch_size",
        1,
    )
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [row.pop("columns", None) for row in rows] == [
        None,
        {"id": "007", "spans": "mine"},
        {"id": "2", "spans": "x"},
    ]
    assert rows == pipeline("span-explanation", model=str(trained))(["will it rain", "please play jazz", ""])


def test_csv_has_the_predictions_and_every_column_of_the_input(trained, cli, tmp_path):
    rows = [{"text": "=please play jazz", "row": -0.123456}, {"text": "thanks, Zoë", "late": ["@a"], "row": None}]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    cli("explain", trained, "will it rain", "--input", source, "--output", tmp_path / "out.CSV")
    written = (tmp_path / "out.CSV").read_text(encoding="utf-8")
    assert written == "\ufeff" + cli("explain", trained, "will it rain", "--input", source, "--format", "csv")
    first, second, third = csv.DictReader(io.StringIO(written[1:]))
    result = pipeline("span-explanation", model=str(trained))("will it rain")
    assert first.pop("predicted_evidence").startswith("rain: ")
    assert (first.pop("novelty") == "") == (result.get("novelty") is None)
    assert first.pop("abstain") == (result.get("abstain") or "")
    assert bool(first.pop("abstain_reason")) == bool(result.get("abstain"))
    assert first == {
        "row": "1",
        "text": "will it rain",
        "predicted_labels": "rain",
        "predicted_scores": f"{result['labels'][0]['score']:.4f}",
        "predicted_spans": "; ".join(f"rain: {span['text']}" for span in drawn_spans("will it rain", result["spans"])),
        "truncated": "0",
        "alternatives": "",
        "predicted_shares": "; ".join(f"{span['share']:.4f}" for span in result["spans"]),
        "predicted_scores_without": "; ".join(f"{span['score_without']:.4f}" for span in result["spans"]),
        "predicted_against": "",
        "alternatives_against": "",
        "row (input)": "",
        "late": "",
    }
    assert (second["text"], second["row (input)"]) == ("'=please play jazz", "-0.123456")
    assert (third["text"], third["late"]) == ("thanks, Zoë", '["@a"]')


@pytest.mark.parametrize("command", ["explain", "mine"])
def test_an_unknown_suffix_is_refused_unless_the_format_is_given(trained, cli, cli_error, tmp_path, command):
    message = cli_error(command, trained, "play jazz", "--output", tmp_path / "out.xlsx")
    assert "no format for .xlsx" in message and "--format" in message and not list(tmp_path.iterdir())
    for name in ("out.txt", "out"):
        cli(command, trained, "play jazz", "--output", tmp_path / name)
        assert (tmp_path / name).read_text() == cli(command, trained, "play jazz")
    cli(command, trained, "play jazz", "--output", tmp_path / "out.dat", "--format", "csv")
    assert '"music"' in (tmp_path / "out.dat").read_text()


def test_piped_input_gives_a_line_for_each_line(trained, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"please, play jazz\n\nwill it rain\n")))
    texts = [json.loads(line)["text"] for line in cli("explain", trained, "--format", "jsonl").splitlines()]
    assert texts == ["please, play jazz", "", "will it rain"]


def test_text_is_coloured_only_in_a_terminal(trained, cli, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    plain = cli("explain", trained, "play jazz", "thanks", "--tree", "--details")
    assert "\x1b" not in plain and "φ" not in plain
    assert "  music  " in plain and "(no label) " in plain
    assert "  top words for music: " in plain and "  phrase: play jazz (music +" in plain
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)
    assert "\x1b[" in cli("explain", trained, "please play jazz now")
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("explain", trained, "please play jazz now")


@pytest.mark.parametrize(
    "command",
    [
        ["explain", "--tree", "--details"],
        ["explain", "--format", "jsonl"],
        ["explain", "--format", "csv"],
        ["mine"],
        ["mine", "--format", "csv"],
        ["parse"],
    ],
)
def test_no_command_passes_on_escape_codes_or_obeys_markup(hostile_model, cli, command):
    printed = cli(command[0], hostile_model, HOSTILE, *command[1:])
    assert not set(printed) & set("\x1b\x07\x9b\u202e") and "[bold]" in printed and ":smile:" in printed


def test_evaluate_keeps_label_names_as_text(hostile_model, cli, tmp_path):
    printed = cli(
        "evaluate",
        hostile_model,
        "--data",
        write_jsonl(tmp_path / "a.jsonl", [{"text": "x", "label": "@[red]x[/red]\x1b[5m"}]),
    )
    assert "@[red]x[/red]\\x1b[5m" in printed and "\x1b" not in printed


def test_csv_cells_are_never_formulas():
    write_csv(["a"], [["=1+1"], [" @x"], ["-2"], ["\t+3"], ["fine; =no"], [-2]], output := io.StringIO())
    assert output.getvalue().splitlines() == ['"a"', '"\'=1+1"', '"\' @x"', '"\'-2"', '"\'\t+3"', '"fine; =no"', "-2"]


@pytest.mark.parametrize("flags", [[], ["--cores"]])
def test_mine_finds_each_labels_phrases(trained, requests_file, cli, tmp_path, flags):
    cli("mine", trained, "--input", requests_file, "--output", tmp_path / "out.csv", "--top", 1, *flags)
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert [row["label"] for row in rows] == ["book", "music", "rain"]
    assert set(rows[2]["phrase"].split()) <= {"will", "it", "rain"} and rows[2]["phrase"] in rows[2]["example"]


def test_evaluate_reports_everything_and_beats_the_random_ranking(trained, requests_file, cli):
    scores = json.loads(cli("evaluate", trained, "--data", requests_file, "--json", "--faithfulness", 20))
    assert scores["per_label"].keys() == {"book", "music", "rain"} and scores["span_by_length"]
    assert all(0.5 < scores[name] <= 1 for name in ("accuracy", "macro_f1", "matthews_correlation", "span_recall"))
    control = scores["faithfulness"]["random"]
    for ours in (scores["faithfulness"]["model"], scores["faithfulness"]["evidence"]):
        assert ours["comprehensiveness"] > control["comprehensiveness"] and ours["sufficiency"] < control["sufficiency"]
    assert scores["kept_without_spans"] < min(scores["kept_by_spans_alone"], scores["kept_without_random_words"])
    assert 0 < scores["words_in_spans"] < 1 and 0 <= scores["calibration_error"] < 0.2 and "confusions" not in scores
    assert "span_by_length" in cli("evaluate", trained, "--data", requests_file)


def test_a_class_that_means_nothing_found(cli, tiny_flags, tmp_path):
    rows = [{"text": r["text"], "label": "wet" if "rain" in r["labels"] else "Fine"} for r in request_rows(100)]
    data = write_jsonl(tmp_path / "a.jsonl", rows)
    flags = ["--nothing_label", "fine", "--max_steps", 50, "--learning_rate", 1e-2, "--per_device_train_batch_size", 16]
    cli("train", "--train_file", data, "--output_dir", tmp_path / "out", *tiny_flags, *flags)
    scores = json.loads(cli("evaluate", tmp_path / "out", "--data", data, "--json"))
    assert scores["accuracy"] > 0.9 and scores["per_label"].keys() == {"Fine", "wet"}
    swapped = write_jsonl(tmp_path / "b.jsonl", [{"text": "please play jazz now", "label": "wet"}] * 2)
    confused = json.loads(cli("evaluate", tmp_path / "out", "--data", swapped, "--json"))["confusions"]
    assert confused == [{"gold": "wet", "predicted": "Fine", "count": 2}]
    assert ["1", "wet", "Fine", "2"] in map(
        str.split, cli("evaluate", tmp_path / "out", "--data", swapped).splitlines()
    )
    assert "nothing found: Fine" in cli("explain", tmp_path / "out", "please play jazz now")


def test_neutral_texts_are_pushed_to_phi_nt(cli, tiny_flags, tmp_path):
    data = write_jsonl(
        tmp_path / "a.jsonl", [{"text": "play jazz", "label": "a"}, {"text": "will it rain", "label": "b"}] * 4
    )
    (tmp_path / "neutral.txt").write_text("thanks for the seats\n" * 8)
    lowest = []
    for name, flags in (("with", ["--neutral_file", tmp_path / "neutral.txt"]), ("without", [])):
        schedule = ["--learning_rate", 1e-2, "--max_steps", 90, "--objective", "grouped"]
        cli("train", "--train_file", data, "--output_dir", tmp_path / name, *tiny_flags, *schedule, *flags)
        result = pipeline("span-explanation", model=str(tmp_path / name))(
            "thanks for the seats", return_tree=True, return_details=True
        )
        # At a single word, the result counts φ_NT under φ_T.
        names = ["φ_NT" if " " in result["text"][node["start"] : node["end"]] else "φ_T" for node in result["tree"]]
        lowest.append(min(node["probabilities"].get(name, 0) for node, name in zip(result["tree"], names, strict=True)))
    assert lowest[0] > 0.95 > lowest[1]


def test_a_failed_run_leaves_the_old_output(trained, cli_error, tmp_path):
    (tmp_path / "in.csv").write_text("text,id\n" + "a,1\n" * 300 + "b,2,3\n")
    (tmp_path / "out.txt").write_text("old")
    assert "row 302" in cli_error("explain", trained, "--input", tmp_path / "in.csv", "--output", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "old" and len(list(tmp_path.iterdir())) == 2
    assert "overwrite the input" in cli_error(
        "explain", trained, "--input", tmp_path / "in.csv", "--output", tmp_path / "in.csv"
    )


def test_wrong_models_and_flags_get_one_plain_message(trained, encoder_folder, cli_error, tmp_path):
    assert "invalid choice: 'explian'" in cli_error("explian")
    assert "no config.json" in cli_error("explain", tmp_path, "x")
    assert "not a symneural classifier" in cli_error("explain", encoder_folder, "x")
    assert "at least 1" in cli_error("explain", trained, "x", "--batch_size", 0)
    assert "--device" in cli_error("explain", trained, "x", "--device", "abacus")
    assert "pretrained backbone" in cli_error("parse", trained, "x", "--trees_from", "chart")
    AutoModel.from_pretrained(trained).save_pretrained(tmp_path / "headless")
    assert "not a whole model" in cli_error("explain", tmp_path / "headless", "x")
    copy = shutil.copytree(trained, tmp_path / "copy")
    for path in copy.glob("tokenizer*"):
        path.unlink()
    assert "tokenizer" in cli_error("explain", copy, "x")
    (copy / "model.safetensors").write_bytes(b"cut")
    assert "damaged" in cli_error("explain", copy, "x")
