"""Phrases that give a label away."""

import random

import pytest

from symneural.auditing.shortcuts import Words, find_shortcuts
from symneural.data import Example

TOPICS = {"billing": ["invoice", "refund", "charge"], "delivery": ["parcel", "courier"], "login": ["password", "code"]}
OTHER_WORDS = [first + second for first in "bdfgklmnp" for second in ("a", "et", "in", "or", "us")]


def tickets(edit=lambda text: text, labels=("billing",)):
    """Every second row of `labels` is edited."""
    rng, rows = random.Random(0), []
    for label, keywords in TOPICS.items():
        for number in range(80):
            text = " ".join(rng.sample([rng.choice(keywords), *rng.sample(OTHER_WORDS, 6)], 7)) + rng.choice(".?!")
            rows.append(Example(edit(text) if label in labels and number % 2 else text, (label,)))
    return rows


def test_keywords_are_no_shortcuts():
    assert find_shortcuts(tickets()) == []


@pytest.mark.parametrize(
    ("form", "phrase", "kind"),
    [
        ("{text} {phrase}", "Sent from my iPhone", "ending"),
        ("{text}\n{phrase}.", "Regards, Bob", "ending"),
        ("{text}{phrase}", "发自我的手机", "ending"),
        ("{phrase} {text}", "@acme", "opening"),
        ("{text} {phrase} {text}", "This message is confidential. If it is not meant for you, delete it", "template"),
        ("{text} {phrase} {text}", "#promo", "tag"),
    ],
)
def test_a_pasted_phrase_is_named_once_and_whole(form, phrase, kind):
    rows = tickets(lambda text: form.format(text=text, phrase=phrase))
    expected = {"phrase": phrase, "label": "billing", "kind": kind, "count": 40, "precision": 1, "recall": 0.5}
    assert find_shortcuts(rows) == [expected | {"example": rows[1].text}]


@pytest.fixture
def steps(monkeypatch):
    """How many places the search has looked at."""
    counts, by_word = [], Words.by_word
    monkeypatch.setattr(Words, "by_word", lambda own, at, offset: counts.append(len(at)) or by_word(own, at, offset))
    return counts


@pytest.mark.parametrize(
    ("template", "found"),
    [
        (" ".join(f"clause{number}" for number in range(300)) + " no refund", True),
        ("refund " + " ".join(chr(0x2600 + number) for number in range(100)), False),
        ("no " * 299 + "no", True),
    ],
    ids=["with a keyword", "that is no shortcut", "that repeats itself"],
)
def test_a_long_template_is_read_once(steps, template, found):
    rows = tickets(lambda text: f"{text} {template} {text}")
    assert [shortcut["phrase"] for shortcut in find_shortcuts(rows)] == [template] * found
    assert sum(steps) < 10 * sum(len(row.text.split()) for row in rows)


def test_a_short_signature_needs_no_punctuation_before_it():
    assert [shortcut["phrase"] for shortcut in find_shortcuts(tickets(lambda text: f"{text[:-1]} xoxo"))] == ["xoxo"]


def test_a_signature_under_all_labels_gives_none_away():
    assert find_shortcuts(tickets(lambda text: f"{text} Sent from my iPhone", TOPICS)) == []


def test_a_usual_wording_of_the_topic_is_no_shortcut():
    assert find_shortcuts(tickets(lambda text: f"{text} I want a refund {text}")) == []


def test_copies_of_one_text_are_no_shortcut():
    assert find_shortcuts([*tickets(), *[Example("Thank you for your help", ("login",))] * 40, Example("", ())]) == []
