"""`audit`, in Python and as a command. A random encoder serves, as each toy label has words of its own."""

import json
import random

import pandas as pd
import pytest
from tiny import FILLERS, PHRASES, request_rows, write_jsonl

import symneural
from symneural.auditing.doubts import _folds
from symneural.auditing.findings import _repeats
from symneural.data import Example

FIRST, SECOND, *_ = PHRASES


def requests():
    rng = random.Random(0)
    return [
        {"text": f"{rng.choice(FILLERS)} {rng.choice(phrases)} {rng.choice(FILLERS)}", "label": label}
        for label, phrases in PHRASES.items()
        for _ in range(60)
    ]


@pytest.fixture
def audit(encoder_folder):
    return lambda *data, **options: symneural.audit(*data, model_name_or_path=encoder_folder, **options)


@pytest.mark.parametrize("labels", [list(PHRASES), [FIRST, SECOND]], ids=["several", "two"])
def test_a_wrong_label_comes_first_with_the_words_against_it(audit, labels):
    rows = [row for row in requests() if row["label"] in labels]
    rows[3]["label"] = SECOND
    issues = audit(rows)["label_issues"]
    first = issues[0]
    assert (first["index"], first["text"], first["label"], first["suggested"]) == (3, rows[3]["text"], SECOND, FIRST)
    assert [issue["score"] for issue in issues] == sorted((issue["score"] for issue in issues), reverse=True)
    word = first["words"][0]
    assert word["text"] == first["text"][word["start"] : word["end"]] and word["text"] in " ".join(PHRASES[FIRST])


def test_with_several_labels_a_doubt_is_of_one_too_many_or_one_too_few(audit):
    rows = [{"text": row["text"], "labels": row["labels"]} for row in request_rows(400)]
    extra, missing = [index for index, row in enumerate(rows) if row["labels"] == [FIRST]][:2]
    rows[extra]["labels"], rows[missing]["labels"] = [FIRST, SECOND], []
    doubts = {issue["index"]: (issue["label"], issue["suggested"]) for issue in audit(rows)["label_issues"][:10]}
    assert (doubts[extra], doubts[missing]) == ((SECOND, None), (None, FIRST))


def test_a_label_too_rare_to_learn_is_listed_and_not_doubted(audit):
    found = audit([*requests(), {"text": "something else", "label": "rare"}])
    assert found["rare_labels"] == [{"label": "rare", "count": 1}]
    assert "rare" not in [issue["label"] for issue in found["label_issues"]]


def test_copies_share_a_fold_and_each_label_is_spread_over_all():
    examples = [Example(f"text {number}", (str(number % 4),)) for number in range(20)]
    folds = _folds([*examples, Example("Text 7!", ("3",))])
    assert folds[20] == folds[7] and all(len(set(folds[label:20:4])) == 5 for label in range(4))


def test_duplicates_contradictions_and_overlap(audit):
    rows = [("Play jazz", "a"), ("call Kim", "b"), ("play jazz!", "a"), ("Call Kim", "a"), ("stop", "b")]
    found = audit([{"text": text, "label": label} for text, label in rows], ["new", "STOP."])
    assert found["duplicates"] == [{"text": "Play jazz", "indices": [0, 2], "labels": [["a"], ["a"]]}]
    assert found["contradictions"] == [{"text": "call Kim", "indices": [1, 3], "labels": [["b"], ["a"]]}]
    assert found["overlap"] == [{"text": "STOP.", "test_index": 1, "indices": [4]}]


def test_an_index_is_the_rows_place_in_the_file_whatever_was_skipped(audit, tmp_path):
    lines = [f"{row['text']},{row['label']}" for row in requests()]
    lines[:6] = ["not yet labelled,", ",", "text,label", f"odd,{FIRST}", f"Odd!,{FIRST}", f"book a table,{SECOND}"]
    (path := tmp_path / "rows.csv").write_text("\n".join(["text,label", "", *lines]))
    found, texts = audit(path, path), pd.read_csv(path)["text"]
    assert [3, 4] in [entry["indices"] for entry in found["duplicates"]]
    assert 5 in [issue["index"] for issue in found["label_issues"]]
    assert all(texts[issue["index"]] == issue["text"] for issue in found["label_issues"])
    assert {"text": "Odd!", "test_index": 4, "indices": [3, 4]} in found["overlap"]


def test_an_unknown_label_contradicts_nothing_unless_each_row_has_one_label():
    copies = [Example("x", ("a",), unknown_labels=("b",)), Example("x", ("b",), unknown_labels=("a",))]
    assert not _repeats(copies, multi_label=True)["contradictions"]
    assert _repeats(copies, multi_label=False)["contradictions"]


@pytest.mark.parametrize("labels", ["a", "aaaaaa", "ababab"])
def test_data_with_nothing_to_learn_has_no_doubts(audit, labels):
    assert audit([{"text": "the same", "label": label} for label in labels])["label_issues"] == []


def test_pairs_are_audited_but_for_their_labels(audit, capsys):
    rows = [{"premise": "a b", "hypothesis": second, "label": "yes"} for second in ("c", "d", "c")]
    found = audit(rows)
    assert [entry["indices"] for entry in found["duplicates"]] == [[0, 2]]
    assert "pairs are not checked" in capsys.readouterr().err


def test_the_command_prints_the_functions_findings(audit, cli, encoder_folder, tmp_path):
    rows = requests()
    rows[3] = {"text": rows[3]["text"] + "\x1b", "label": SECOND}
    path = write_jsonl(tmp_path / "rows.jsonl", rows)
    command = ["audit", "--data", path, "--test_file", path, "--model_name_or_path", encoder_folder]
    assert json.loads(cli(*command, "--json")) == audit(path, path)
    shown = cli(*command, "--top", 2)
    assert f"also in the data: {len(rows)}, of which the first 2 follow" in shown
    assert "\\x1b" in shown and "\x1b" not in shown


def test_mistakes_end_in_one_message(cli_error, requests_file, tmp_path):
    (tmp_path / "texts.csv").write_text("text\nhello\n")
    assert "no labels" in cli_error("audit", "--data", tmp_path / "texts.csv")
    assert "not a model folder" in cli_error("audit", "--data", requests_file, "--model_name_or_path", tmp_path)
