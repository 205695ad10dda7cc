"""Rows go out to each annotation tool, a person moves a span, and the tool's export reads back.

The functions that stand for the tools count and export as those do.
"""

import csv
import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import classifier, request_rows, write_jsonl
from transformers import pipeline

import symneural
from symneural.data import InputError, read_corpus
from symneural.inference.least_sure import sureness
from symneural.rendering.annotation_tools import label_studio_config, prodigy_task, task_file_parts
from symneural.rendering.spans import drawn_spans

TEXTS = ["🎷👩‍🎤 please play jazz now, thanks", "", "for me\n\n 🌧 will it rain"]
MOVED = "now, thanks"  # where the person puts the first text's first span
QUICKLY = {"max_steps": 60, "learning_rate": 1e-2, "rehearse": False, "disable_tqdm": True}


def lines(content):
    return [json.loads(line) for line in content.splitlines()]


def phrases(result):
    return [(span["text"], span["label"]) for span in drawn_spans(result["text"], result["spans"])]


def label_studio_annotations(content):
    """Each task's data with the regions that are submitted. It counts characters."""
    tasks = [(task["data"], task["predictions"][0]["result"]) for task in json.loads(content)]
    start = TEXTS[0].index(MOVED)
    tasks[0][1][0]["value"] |= {"start": start, "end": start + len(MOVED), "text": MOVED}
    return tasks


def label_studio_json(content, folder):
    tasks = [
        {"id": number, "data": data, "annotations": [{"result": regions, "was_cancelled": False}], "predictions": [7]}
        for number, (data, regions) in enumerate(label_studio_annotations(content))
    ]
    (folder / "export.json").write_text(json.dumps(tasks))
    return folder / "export.json"


def label_studio_csv(content, folder):
    with (folder / "export.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["annotator", "columns", "label", "text"])
        for data, regions in label_studio_annotations(content):
            writer.writerow([1, json.dumps(data["columns"]), json.dumps([r["value"] for r in regions]), data["text"]])
    return folder / "export.csv"


def prodigy(content, folder):
    """A span takes its offsets from the tokens that were marked."""
    tasks = lines(content)
    first, *_, last = tasks[0]["tokens"][-3:]
    moved = {"start": first["start"], "end": last["end"], "token_start": first["id"], "token_end": last["id"]}
    tasks[0]["spans"][0] |= moved
    added = {"_task_hash": 0, "_view_id": "spans_manual", "answer": "accept"}
    return write_jsonl(folder / "export.jsonl", (task | added | {"_input_hash": n} for n, task in enumerate(tasks)))


def doccano(content, folder):
    """It counts UTF-16 units, and exports a zip archive."""
    tasks = [{"id": number} | task | {"Comments": []} for number, task in enumerate(lines(content))]
    start = TEXTS[0].encode("utf-16-le").index(MOVED.encode("utf-16-le")) // 2
    tasks[0]["label"][0][:2] = start, start + len(MOVED)
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        archive.writestr("admin.jsonl", "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in tasks))
    return folder / "export.zip"


@pytest.fixture(scope="module")
def explain(trained):
    return pipeline("span-explanation", model=str(trained))


@pytest.mark.parametrize(
    ("tool", "edit"),
    [
        ("label-studio", label_studio_json),
        ("label-studio", label_studio_csv),
        ("prodigy", prodigy),
        ("doccano", doccano),
    ],
)
def test_a_span_is_corrected_in_a_tool(trained, explain, cli, tmp_path, tool, edit):
    source = write_jsonl(tmp_path / "in.jsonl", ({"text": text, "label": "old", "spans": 0} for text in TEXTS))
    cli("explain", trained, "--input", source, "--format", tool, "--output", tmp_path / "tasks.json")
    export = edit((tmp_path / "tasks.json").read_text(encoding="ascii"), tmp_path)
    corpus = read_corpus(export)

    results = explain([TEXTS[0], TEXTS[2]])
    expected = list(map(phrases, results))
    assert all(expected) and expected[0][0][0] != MOVED
    expected[0][0] = MOVED, expected[0][0][1]
    assert [row.text for row in corpus.examples] == [TEXTS[0], TEXTS[2]]
    assert [[(row.text[start:end], label) for start, end, label in row.spans] for row in corpus.examples] == expected
    assert [set(row.labels) for row in corpus.examples] == [{label for _, label in spans} for spans in expected]

    better = symneural.train(export, model_name_or_path=trained, train_on_spans=True, **QUICKLY)
    for result, row in zip(better([TEXTS[0], TEXTS[2]]), corpus.examples, strict=True):
        assert {label for _, label in phrases(result)} == set(row.labels)
        for start, end, label in row.spans:  # a span is a whole phrase, so it may have more words than the mark
            assert any(x["label"] == label and x["start"] < end and start < x["end"] for x in result["spans"])


def accepted(tool, results, folder):
    """The tool's export, after a person has accepted every suggestion. "csv" is Label Studio's."""
    content = "".join(task_file_parts("label-studio" if tool == "csv" else tool, results))
    if tool in ("prodigy", "doccano"):
        added = {"_view_id": "spans_manual", "answer": "accept"} if tool == "prodigy" else {"Comments": []}
        return write_jsonl(folder / "export.jsonl", (task | added for task in lines(content)))
    tasks = json.loads(content)
    if tool == "label-studio":
        return write_jsonl(folder / "export.jsonl", (task | {"annotations": task["predictions"]} for task in tasks))
    with (folder / "export.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["annotator", "annotation_id", "lead_time", *tasks[0]["data"], "label"])
        for task in tasks:
            regions = [region["value"] for region in task["predictions"][0]["result"]]
            writer.writerow([1, 1, 1, *task["data"].values(), json.dumps(regions) if regions else ""])
    return folder / "export.csv"


@pytest.mark.parametrize("tool", ["label-studio", "csv", "prodigy", "doccano"])
def test_accepted_suggestions_read_back_as_the_model_gave_them(tool, tmp_path):
    given = {
        " 🎷 well then ": [(0, 0, "a")],
        "play jazz": [(0, 9, "b")],
        "play jazz now": [(0, 0, "a"), (0, 0, "c"), (5, 9, "b")],
        "thanks": [],
    }
    results = [
        {
            "text": text,
            "labels": [{"label": label, "score": 1} for *_, label in spans],
            "spans": [{"label": x, "score": 1, "start": a, "end": b, "text": text[a:b]} for a, b, x in spans],
        }
        for text, spans in given.items()
    ]
    rows = read_corpus(accepted(tool, results, tmp_path)).examples
    assert {row.text: list(row.spans) for row in rows} == given
    assert [row.labels for row in rows] == [("a",), ("b",), ("a", "b", "c"), ()]


def test_training_on_a_models_own_suggestions_changes_next_to_nothing(tmp_path):
    folder = Path(__file__).parents[1] / "checkpoints/v3/reasons"
    old, texts = symneural.load(folder), list(dict.fromkeys(row["text"] for row in request_rows(200)))
    results = old(texts[:30])
    for result in results[::2]:  # as for a label with no clear evidence
        result["spans"] = [result["labels"][0] | {"start": 0, "end": 0, "text": ""}]
    export = accepted("label-studio", results, tmp_path)
    flags = {"train_on_spans": True, "unlabelled_data": texts[30:60], "max_steps": 10, "disable_tqdm": True}
    new = symneural.train(export, model_name_or_path=folder, **flags)
    assert not new.model.config.multi_label and new.model.config.training_record["rows"] == 30
    sure = [row["text"] for row in old(texts[60:]) if row["labels"][0]["score"] > 0.75]
    before, after = ([row["labels"][0]["label"] for row in model(sure)] for model in (old, new))
    assert len(sure) > 30 and after == before


def test_label_studios_config_fits_its_tasks(trained, explain, cli, tmp_path):
    cli("explain", trained, TEXTS[0], "--format", "label-studio", "--output", tmp_path / "tasks.json")
    view = ElementTree.parse(tmp_path / "tasks.config.xml").getroot()
    assert [label.get("value") for label in view.iter("Label")] == explain.model.config.label_names
    [task] = json.loads((tmp_path / "tasks.json").read_text())
    region = task["predictions"][0]["result"][0]
    assert view.find("Labels").attrib == {"name": region["from_name"], "toName": region["to_name"]}
    assert view.find("Text").attrib == {"name": region["to_name"], "value": "$text"} and "text" in task["data"]
    assert view.find("Header").get("value").removeprefix("$") in task["data"]
    with pytest.raises(InputError, match="nobody answered"):
        read_corpus(tmp_path / "tasks.json")


def test_with_no_file_the_config_stays_out_of_the_tasks(trained, cli):
    assert json.loads(cli("explain", trained, " ", "--format", "label-studio")) == []


def test_label_names_stay_text_in_the_config():
    name = '"/><Style>R&B é'
    assert [label.get("value") for label in ElementTree.fromstring(label_studio_config([name]))[0]] == [name]
    with pytest.raises(InputError, match="control character"):
        label_studio_config(["a\x1b"])


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.text("a1 ,.'\n\u00a0猫🎷\u200d", max_size=12))
def test_prodigys_tokens_spell_the_text(text):
    spans = [
        {"start": i, "end": i + 1, "label": str(i), "text": "猫"} for i, letter in enumerate(text) if letter == "猫"
    ]
    task = prodigy_task({"text": text, "labels": [], "spans": spans})
    tokens = task["tokens"]
    assert "".join(token["text"] + " " * token["ws"] for token in tokens) == text
    assert all(text[token["start"] : token["end"]] == token["text"] for token in tokens)
    assert all(token["text"].isspace() or " " not in token["text"] for token in tokens)
    for span in task["spans"]:
        assert (tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"]) == (span["start"], span["end"])


def test_what_a_tool_cannot_show_is_refused(tokenizer, cli_error, tmp_path):
    classifier(tokenizer, multi_label=False, head="root", sentence_pairs=True).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert "pairs has no spans" in cli_error("explain", tmp_path, "a", "b", "--format", "doccano")
    assert "no place for --tree" in cli_error("explain", tmp_path, "a", "--format", "prodigy", "--tree")


def test_sureness_counts_the_labels_that_were_nearly_given():
    assert sureness([0.5, 0.3, 0.2], multi_label=False) == 0.5
    assert sureness([1.0, 0.25, 0.5], multi_label=True) == 0.375


def test_least_sure_picks_distinct_texts_in_order(trained, explain, cli, tmp_path):
    texts = ["", *(row["text"] for row in request_rows(20)), "play rain", "book jazz"]
    source = write_jsonl(tmp_path / "in.jsonl", ({"text": text} for text in texts + [text.upper() for text in texts]))
    sure = {text: sureness(explain.probabilities(text).values(), multi_label=True) for text in texts[1:]}

    def picked(count):
        return lines(cli("explain", trained, "--input", source, "--format", "jsonl", "--least_sure", count))

    rows = picked(3)
    assert [row["text"] for row in rows] == sorted(sure, key=sure.get)[:3]
    for row in rows:
        columns = {"sureness": sure[row["text"]], "input_row": texts.index(row["text"]) + 1}
        assert row["columns"] == pytest.approx(columns, abs=1e-3)
    assert len(picked(1000)) == len(sure)
