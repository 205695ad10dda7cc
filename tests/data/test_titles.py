"""A title and a body are both read, and a model reads the columns that it was trained on."""

import json
from functools import partial
from types import SimpleNamespace

import pytest
from reading_aids import CASES, marked, pairs, read_case, read_written
from tiny import write_jsonl

from symneural.data import ReadOptions, read_texts
from symneural.data.options import ModelReadOptions


@pytest.fixture
def read(tmp_path):
    return partial(read_written, tmp_path)


def test_a_title_and_a_body_are_two_paragraphs():
    corpus = read_case("title_and_body.csv")
    assert [row.text for row in corpus.examples][1:3] == [
        "Please add a dark theme\n\nSee the title.",
        "Export loses the last row",
    ]
    assert corpus.notes == ["The text is read from 'title' and 'body' (see --text_column_names)."]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Summary,Issue key,Description,Comment,Comment,Labels\nx,A-1,y,z,z,a\n", ["Summary", "Description"]),
        ("Subject,Description,label\nx,y,a\n", ["Subject", "Description"]),
        ("title,abstract,label\nx,y,a\n", ["title", "abstract"]),
        ("product_title,review_title,review,label\nw,x,y,a\n", ["review_title", "review"]),
        ("title,review,label\nJaws,x,a\nJaws,y,b\n", ["review"]),
        ("text,subject\nw,maths\nx,maths\ny,art\nz,art\n", ["text"]),
        ("title,premise,hypothesis,label\nt,x,y,a\n", ["premise", "hypothesis"]),
    ],
)
def test_which_columns_are_read(read, content, columns):
    assert read("a.csv", content).text_columns == columns


def test_a_title_that_repeats_is_left_with_a_note(read):
    assert "'title' was not read" in read("a.csv", "title,review,label\nJaws,x,a\nJaws,y,b\n").notes[0]


def test_jiras_export_needs_no_flag():
    assert pairs(read_case("jira_repeated_columns.csv"))[0] == ("Login page times out", ("auth", "backend"))


def test_a_title_shifts_no_gold_span(read):
    corpus = read("a.jsonl", json.dumps({"title": "Hi", "text": "play jazz", "label": "a", "spans": [[5, 9, "a"]]}))
    assert marked(corpus) == [("jazz", "a")] and "'title' was not read" in corpus.notes[0]


def test_a_model_with_no_record_of_columns_reads_as_it_was_trained():
    config = SimpleNamespace(text_columns=None, text_column_delimiter=" ", ignore_pattern=None)
    for names, text in [(None, "See the title."), ("title,body", "App crashes when saving See the title.")]:
        options = ModelReadOptions.of(ReadOptions(text_column_names=names), config)
        assert next(read_texts(CASES / "title_and_body.csv", options)).text == text


def test_explain_reads_the_models_columns_and_names_each_spans(cli, trained, tmp_path):
    rows = [
        {"ask": "play jazz", "more": "will it rain", "text": "x", "labels": ["music", "rain"]},
        {"more": "book a table", "labels": ["book"]},
    ]
    data, flags = write_jsonl(tmp_path / "a.jsonl", rows), ["--text_column_names", "ask,more", "--max_steps", 1]
    cli("train", "--train_file", data, "--model_name_or_path", trained, "--output_dir", tmp_path / "out", *flags)
    results = list(map(json.loads, cli("explain", tmp_path / "out", "--input", data, "--format", "jsonl").splitlines()))
    assert [result["text"] for result in results] == ["play jazz\n\nwill it rain", "book a table"]
    spans = [(row, span) for row, result in zip(rows, results, strict=True) for span in result["spans"] if span["text"]]
    assert {span["column"] for _, span in spans} == {"ask", "more"}
    assert all(span["text"] in row[span["column"]] for row, span in spans)
