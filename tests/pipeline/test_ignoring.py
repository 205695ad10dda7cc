"""Reading a text as if it lacked some phrases."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import request_rows, write_jsonl

import symneural
from modeling_symneural.text.ignoring import Shortened, as_phrases
from symneural.data import Example, InputError
from symneural.training.runs.ignored_phrases import as_read

SIGNATURE = "Sent from my iPhone"


@pytest.mark.parametrize(
    ("text", "phrases", "read"),
    [
        ("Help.\n\nsent FROM\nmy iphone", [SIGNATURE], "Help."),
        ("@air @air  lost bag", ["@air"], "lost bag"),
        ("thanks @air, and @airline", ["@air"], "thanks, and @airline"),
        ("a cat scatters", ["cat"], "a scatters"),
        ("one --two", ["--"], "one two"),
        ("I don’t know (a+b)", ["don't", "(a+b)"], "I know"),
        ("x best regards y", ["best", "best regards"], "x y"),
        ("你好发自我的手机再见", ["发自我的手机"], "你好再见"),
        (SIGNATURE, [SIGNATURE], ""),
    ],
)
def test_what_is_read(text, phrases, read):
    assert Shortened.of(text, tuple(phrases)).text == read


@given(st.lists(st.sampled_from(["x y", "x", "a", "b", " ", "\n", ",", "é"]), max_size=12).map("".join))
def test_each_character_that_is_read_points_to_itself(text):
    short = Shortened.of(text, ("x y", ","))
    for place, character in enumerate(short.text):
        if not character.isspace():
            [(start, end)] = short.in_whole(place, place + 1)
            assert text[start:end] == character and short.in_text(start) == place


@pytest.mark.parametrize("phrases", [[""], [" "], [3], 3])
def test_what_is_no_phrase_is_refused(phrases):
    with pytest.raises(ValueError, match="list of phrases"):
        as_phrases(phrases)


def test_a_span_across_a_phrase_becomes_two():
    core = {"start": 5, "end": 9, "text": "jazz"}
    span = {"start": 0, "end": 9, "text": "play jazz", "share": 1.0, "cores": [core]}
    empty = {"start": 0, "end": 0, "text": "", "share": 0.0, "cores": []}
    assert Shortened.of("@me play @me jazz", ("@me",)).restored({"spans": [span, empty]})["spans"] == [
        {"start": 4, "end": 8, "text": "play", "share": 0.5, "cores": []},
        {"start": 13, "end": 17, "text": "jazz", "share": 0.5, "cores": [{"start": 13, "end": 17, "text": "jazz"}]},
        empty,
    ]


def test_gold_spans_stay_on_their_words_and_a_given_tree_is_refused():
    [read] = as_read([Example("@me play @me jazz", ("music",), ((0, 3, "music"), (4, 17, "music")))], ["@me"])
    assert (read.text, read.spans) == ("play jazz", ((0, 9, "music"),))
    with pytest.raises(InputError, match="given tree"):
        as_read([Example("a b", tree="( a b )")], ["b"])


def test_a_result_is_that_of_the_text_without_the_phrase(trained, cli, cli_error):
    text, options = "book a table please play book a table jazz now", {"return_details": True, "return_tree": True}
    explain = symneural.load(trained)
    result, plain = explain(text, ignore=["Book a table"], **options), explain("please play jazz now")
    assert (result["text"], result["novelty"]) == (text, plain["novelty"])
    assert [(x["label"], x["score"]) for x in result["labels"]] == [("music", plain["labels"][0]["score"])]
    for phrase in result["spans"] + result["labels"][0]["evidence"]:
        assert text[phrase["start"] : phrase["end"]] == phrase["text"] and "table" not in phrase["text"]
    assert (result["tree"][0]["start"], result["tree"][0]["end"]) == (text.index("please"), len(text))

    shown = json.loads(cli("explain", trained, text, "--ignore", "book a", "--ignore", "table", "--format", "jsonl"))
    assert shown["labels"] == plain["labels"]
    assert "blank" in cli_error("explain", trained, text, "--ignore", " ")


def test_training_reads_no_ignored_phrase_and_stores_the_list(cli, tiny_flags, tmp_path):
    def train(name, ending, *flags):
        rows = [row | {"text": row["text"] + ending * len(row["labels"])} for row in request_rows(40)]
        data = write_jsonl(tmp_path / f"{name}.jsonl", rows)
        cli("train", "--train_file", data, "--output_dir", tmp_path / name, *flags, "--max_steps", 2)
        return symneural.load(tmp_path / name)

    plain = train("plain", "", *tiny_flags)
    signed = train("signed", f"\n{SIGNATURE}", *tiny_flags, "--ignore", SIGNATURE, "--ignore", "@me")
    assert signed.probabilities(f"@me play jazz {SIGNATURE}") == signed.probabilities("play jazz")
    assert signed.model.config.training_record["digest"] == plain.model.config.training_record["digest"]
    further = train("further", "", "--model_name_or_path", tmp_path / "signed", "--ignore", "bye")
    assert further.model.config.ignore == [SIGNATURE, "@me", "bye"]
