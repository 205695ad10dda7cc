"""A text with entities and tags reads as its plain text, and results point into the text as it was given."""

import html
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import symneural
from modeling_symneural.text.ignoring import Shortened
from modeling_symneural.text.unread import Unread
from symneural.data import read_texts

CASE = Path(__file__).parents[1] / "data/cases/html_entities.csv"


def read(text):
    return Shortened.of(text, Unread(read_html=True))


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("caf&eacute; &#x27;x&#39; &amp;amp; &lt;b&gt;", "café 'x' & <b>"),
        ("one<br>\ntwo<br /><br />three", "one\ntwo\n\nthree"),
        ('<a title="a > b" href=x>un</a><B>real</B><o:p></o:p>', "unreal"),
        ("<!DOCTYPE html><style>p {color: red}</style><!-- <p>no</p> --><p>yes", "yes"),
        ("<td>a</td><td>b</td>", "a  b"),
    ],
)
def test_markup(text, plain):
    assert read(text).text == plain


@pytest.mark.parametrize(
    "text",
    ["a < b > c", "I <3 it >.<", "a <b and c> d", "List<String>", "<kim@x.org> <https://x.org/?a=1>", "R&D; x&copy=2"],
)
def test_what_only_looks_like_markup_stays(text):
    assert read(text).text == text


@given(st.lists(st.sampled_from([*"ab &;<>'\"é", "amp", "lt", "&amp;", "&#39;"])).map("".join))
def test_escaping_changes_nothing(text):
    if "<" not in text:
        assert read(html.escape(text)).text.strip() == read(text).text.strip()


@pytest.mark.parametrize("piece", ["<a ", "<!--", "<style>", "&amp;", "<![x", "a='", "= ", "/ "])
def test_broken_markup_takes_no_long(piece):
    start = time.process_time()
    read(f"<a {piece * 20_000}>")
    assert time.process_time() - start < 2


def test_a_span_keeps_whole_entities_and_the_tags_inside_it():
    text = "<p>a <b>bad</b> caf&eacute;</p>"
    [span] = read(text).restored({"spans": [{"start": 0, "end": 10, "text": "", "score_without": 0.1}]})["spans"]
    assert span == {"start": 3, "end": 27, "text": "a <b>bad</b> caf&eacute;", "score_without": 0.1}


def test_a_model_gives_the_plain_texts_labels(trained):
    texts, explain = [row.text for row in read_texts(CASE)], symneural.load(trained)
    for text, plain in [(texts[1], texts[0]), (texts[3], texts[2]), (texts[4], "Will it rain tomorrow?")]:
        result = explain(text)
        assert result["labels"] == explain(plain)["labels"] and result["text"] == text
        assert all(text[span["start"] : span["end"]] == span["text"] for span in result["spans"])
