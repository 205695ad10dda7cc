"""Further header rows and repeated names, as survey tools and trackers write them."""

import csv
import io
import json

import pandas as pd
import pytest
from reading_aids import CASES, labels, pairs, read_case, read_written, workbook

from symneural.data import InputError, ReadOptions, read_data, read_texts

FIRST = ("Play some quiet piano music", ("music",))


@pytest.mark.parametrize(
    ("name", "note"),
    [("qualtrics_three_headers.csv", "2 more header row(s) of Qualtrics"), ("surveymonkey_two_headers.csv", "1 more")],
)
def test_further_headers_are_skipped(name, note):
    for corpus in (read_case(name), read_data(pd.read_csv(CASES / name))):
        assert len(corpus.examples) == 6 and pairs(corpus)[0] == FIRST and corpus.notes[0].startswith(note)


def test_explain_has_a_result_for_each_answer(trained, cli):
    lines = cli("explain", trained, "--input", CASES / "qualtrics_three_headers.csv", "--format", "jsonl").splitlines()
    assert [json.loads(line)["columns"]["ResponseId"] for line in lines] == [f"R_{n}" for n in range(1, 7)]


def test_a_qualtrics_workbook_has_two_headers(tmp_path):
    rows = list(csv.reader(io.StringIO((CASES / "qualtrics_three_headers.csv").read_text())))
    book = workbook(rows[:2] + rows[3:])
    assert pairs(read_written(tmp_path, "a.xlsx", book, text_column_names="Q1", label_column_name="Q2"))[0] == FIRST


def test_a_questions_checkboxes_are_its_labels():
    path = CASES / "surveymonkey_checkboxes.csv"
    for corpus in (read_data(path), read_data(pd.read_csv(path))):
        assert corpus.label_counts() == {"Parking": 2, "Price": 3, "Staff": 3} and len(corpus.notes) == 1


def test_checkboxes_in_a_workbook_or_with_a_retyped_cell(tmp_path):
    content = (CASES / "surveymonkey_checkboxes.csv").read_text()
    book = workbook([[cell or None for cell in row] for row in csv.reader(io.StringIO(content))])
    for name, written in [("a.xlsx", book), ("a.csv", content.replace("much,Price", "much,price "))]:
        assert read_written(tmp_path, name, written).label_counts() == {"Parking": 2, "Price": 3, "Staff": 3}


def test_a_column_that_never_holds_its_choice_gets_a_note(tmp_path):
    content = (CASES / "surveymonkey_checkboxes.csv").read_text().replace("Staff,Parking", "Staff,Remarks")
    assert "no checkboxes: Topics - Remarks" in read_written(tmp_path, "a.csv", content).notes[0]


def test_a_survey_with_more_answers_than_titles(tmp_path):
    content = (
        "Respondent ID,Collector ID,Why?,What was it about?,,,\n"
        ",,Open-Ended Response,Price,Staff,Parking,Other (please specify)\n"
        "1,9,dear and rude,Price,Staff,Parking,\n2,9,dear and full,Price,Staff,Parking,\n3,9,rude,,Staff,,\n"
    )
    assert pairs(read_written(tmp_path, "a.csv", content))[2] == ("rude", ("Staff",))


def test_repeated_names_matter_only_if_they_are_used():
    options = {"text_column_names": "Summary"}
    joined = [("auth", "backend"), ("frontend",), ("backend",), ("backend", "frontend")]
    assert labels(read_case("jira_repeated_columns.csv", **options)) == joined
    assert labels(read_case("jira_repeated_columns.csv", **options, label_column_name="Issue Type"))[0] == ("Bug",)
    first = next(read_texts(CASES / "jira_repeated_columns.csv", ReadOptions(**options)))
    assert (first.columns["Sprint"], first.columns["Sprint (2)"]) == ("Sprint 1", "Sprint 2")
    with pytest.raises(InputError, match="two columns are called 'Sprint'"):
        read_case("jira_repeated_columns.csv", text_column_names="Sprint")
