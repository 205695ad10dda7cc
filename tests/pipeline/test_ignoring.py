"""Reading a text as if it lacked some phrases."""

import json
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import assert_results_close, make_tokenizer, request_rows, write_jsonl
from transformers import pipeline

import symneural
from modeling_symneural.classifier.tokenization_symneural import SymNeuralTokenizer
from modeling_symneural.text.ignoring import Shortened
from modeling_symneural.text.unread import Unread, as_patterns, as_phrases
from symneural.cli import main
from symneural.data import Corpus, Example, InputError
from symneural.data.duplicates import overlap
from symneural.training.rows.task import Task
from symneural.training.runs.held_out import split_off
from symneural.training.runs.ignored_phrases import as_read

SIGNATURE = "Sent from my iPhone"
QUOTES = "^(>|On .* wrote:).*|^-+ ?Original Message(?s:.*)"
CASES = Path(__file__).parents[1] / "data/cases"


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
        ("Don, I don't know don’t Don", ["Don"], ", I don't know don’t"),
        ("e-mail or mail at 6:45", ["mail", "45"], "e-mail or at 6:45"),
        ("Crash\n\n@air see log", ["@air"], "Crash\n\nsee log"),
        (SIGNATURE, [SIGNATURE], ""),
    ],
)
def test_what_is_read(text, phrases, read):
    assert Shortened.of(text, Unread(tuple(phrases))).text == read


@given(st.lists(st.sampled_from(["x y", "x", "a", "b", " ", "\n", ",", "é"]), max_size=12).map("".join))
def test_each_character_that_is_read_points_to_itself(text):
    short = Shortened.of(text, Unread(("x y", ",")))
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
    assert Shortened.of("@me play @me jazz", Unread(("@me",))).restored({"spans": [span, empty]})["spans"] == [
        {"start": 4, "end": 8, "text": "play", "share": 0.5, "cores": []},
        {"start": 13, "end": 17, "text": "jazz", "share": 0.5, "cores": [{"start": 13, "end": 17, "text": "jazz"}]},
        empty,
    ]


def test_phrases_against_a_label_and_all_phrases_point_into_the_whole_text():
    entry = {"start": 0, "end": 9, "text": "play jazz"}
    result = {"against": [entry | {"against": "rain", "score_without": 0.2}], "phrases": [entry | {"evidence": [0.5]}]}
    moved = Shortened.of("@me play @me jazz", Unread(("@me",))).restored(result)
    assert [(part["text"], part["against"]) for part in moved["against"]] == [("play @me jazz", "rain")]
    assert moved["phrases"] == [{"start": 4, "end": 17, "text": "play @me jazz", "evidence": [0.5]}]


def test_gold_spans_stay_on_their_words_and_a_given_tree_is_refused():
    [read] = as_read([Example("@me play @me jazz", ("music",), ((0, 3, "music"), (4, 17, "music")))], Unread(("@me",)))
    assert (read.text, read.spans) == ("play jazz", ((0, 9, "music"),))
    with pytest.raises(InputError, match="given tree"):
        as_read([Example("a b", tree="( a b )")], Unread(("b",)))


def test_a_result_is_that_of_the_text_without_the_phrase(trained, cli, cli_error):
    text, options = "book a table please play book a table jazz now", {"return_details": True, "return_tree": True}
    explain = symneural.load(trained)
    result, plain = explain(text, ignore=["Book a table"], **options), explain("please play jazz now")
    assert (result["text"], result["novelty"]) == (text, plain["novelty"])
    assert [(x["label"], x["score"]) for x in result["labels"]] == [("music", plain["labels"][0]["score"])]
    for phrase in [core for span in result["spans"] for core in span["cores"]] + result["labels"][0]["evidence"]:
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


def test_every_way_to_call_a_model_reads_the_same(cli, tiny_flags, requests_file, tmp_path):
    flags = ["--ignore", "book a table", "--ignore_pattern", QUOTES, "--max_steps", 2]
    cli("train", "--train_file", requests_file, "--output_dir", tmp_path, *tiny_flags, *flags)
    text = "<p>Book a table play&#32;jazz</p>\n> will it rain"
    wanted, stock = symneural.load(tmp_path).probabilities("play jazz"), pipeline("text-classification", str(tmp_path))
    assert symneural.load(tmp_path).probabilities(text) == wanted
    assert {label["label"]: label["score"] for label in stock(text, top_k=None)} == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("kind", ["wordpiece", "byte_level", "sentencepiece"])
def test_the_tokenizer_leaves_the_same_unread_and_keeps_its_offsets(kind):
    unread, source = Unread(("@me",), (r"#\d+",), read_html=True), make_tokenizer(kind)
    tokenizer = SymNeuralTokenizer.of(source, unread)
    texts = ["@me", "@me <b>play</b> #12 jazz", "some &amp;amp; <br>music @me", "plain"]
    assert tokenizer(texts)["input_ids"] == source([Shortened.of(text, unread).text for text in texts])["input_ids"]
    assert tokenizer.encode(texts[1]) == source.encode("play jazz")
    assert tokenizer(texts[1], return_offsets_mapping=True)["offset_mapping"][-2][1] == len(texts[1])


def test_rows_that_differ_only_in_what_is_ignored_stay_on_one_side():
    rows = [Example(f"text {row % 20} #{row}", ("ab"[row % 2],)) for row in range(100)]
    corpus, unread = Corpus("rows", rows, ["text"], ["label"]), Unread((), (r"#\d+",))
    train, held = split_off(corpus, Task(["a", "b"], False, None), 0.2, False, unread)
    assert len(held.examples) == 20 and sorted(train.examples + held.examples, key=rows.index) == rows
    assert not overlap(as_read(train.examples, unread), as_read(held.examples, unread))


def test_quoted_replies_get_a_note_whose_pattern_leaves_them_unread(trained, capsys):
    def explain(*flags):
        main(["explain", str(trained), "--input", str(CASES / "quoted_reply.csv"), "--format", "jsonl", *flags])
        out, notes = capsys.readouterr()
        return [json.loads(line)["labels"] for line in out.splitlines()], notes

    assert (
        f"1 of 2 texts quote an earlier message, which is read as part of them. --ignore_pattern '{QUOTES}'"
        in explain()[1]
    )
    (plain, quoting), notes = explain("--ignore_pattern", QUOTES)
    assert_results_close(quoting, plain)
    assert "quote" not in notes


def test_that_pattern_leaves_outlooks_quote_unread():
    text = "Will it rain?\r\n\r\n-----Original Message-----\r\nFrom: Support\r\nYour taxi is booked."
    assert Shortened.of(text, Unread((), (QUOTES,))).text == "Will it rain?"


def test_a_bad_pattern_is_refused_before_any_work(cli_error):
    assert "not a regular expression" in cli_error("explain", "no-model", "x", "--ignore_pattern", "(a")
    assert "not a regular expression" in cli_error("train", "--output_dir", "none", "--ignore_pattern", "(a")


def test_a_pattern_has_a_time_limit(monkeypatch):
    monkeypatch.setattr("modeling_symneural.text.unread._SECONDS", 0.05)
    with pytest.raises(ValueError, match="takes too long"):
        as_patterns("(a|aa)+$")
    start = time.process_time()
    with pytest.raises(ValueError, match="takes too long on the text 'ticket a"):
        Unread().plus(ignore_pattern="ticket (a|aa)+$").ignored("ticket " + "a" * 80 + "!")
    assert time.process_time() - start < 2
