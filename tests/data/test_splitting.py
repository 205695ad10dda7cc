"""Duplicates, and holding out rows."""

import random
from collections import Counter

import pytest

from symneural.data import Example
from symneural.data.duplicates import overlap, overlap_warning, text_key
from symneural.data.splitting import hold_out, lost_labels


def rows(**counts):
    return [Example(f"{label} number {n}", (label,)) for label, count in counts.items() for n in range(count)]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Where is my card?", " where  is my\ncard ", True),
        ("Ｓtraße, bitte", "STRASSE bitte!", True),
        ("卡在哪里？", "卡在哪里", True),
        ("well :)", "well :(", False),
        ("1.5 euros", "15 euros", False),
        ("???", "!!!", False),
    ],
)
def test_what_counts_as_a_duplicate(first, second, same):
    assert (text_key(Example(first)) == text_key(Example(second))) == same


def test_both_texts_of_a_pair_count():
    pairs = [Example("a b", text_pair="c"), Example("a", text_pair="b c"), Example("a b", text_pair="d")]
    assert len(set(map(text_key, pairs))) == 3


def test_overlap_is_found_and_told():
    train, held_out = [Example("a"), Example("b"), Example("B!")], [Example("c"), Example("b")]
    assert overlap(train, held_out) == {1: [1, 2]}
    assert overlap_warning(train, held_out, "dev.csv").startswith("1 of the 2 rows of dev.csv")
    assert overlap_warning(train, held_out[:1], "dev.csv") is None


def test_each_label_gives_its_share():
    examples = rows(a=700, b=250, c=50)
    train, held = hold_out(examples, 100, seed=0)
    assert Counter(row.labels[0] for row in held) == {"a": 70, "b": 25, "c": 5}
    assert train == [row for row in examples if row not in held]


def test_duplicates_stay_on_one_side_whatever_their_labels():
    examples = rows(a=50, b=50)
    examples += [Example(row.text.upper(), ("b",)) for row in examples[::2]]
    train, held = hold_out(examples, 40, seed=0)
    assert len(held) == 40 and not overlap(train, held)


def test_training_keeps_two_rows_of_each_label_and_those_without_gold():
    examples = [*rows(a=9, b=2, c=1), Example("both", ("a", "c")), Example("unknown")]
    train, _ = hold_out(examples, len(examples), seed=0)
    assert Counter(label for row in train for label in row.labels or "?") == {"a": 2, "b": 2, "c": 2, "?": 1}


def test_a_few_edits_and_a_new_order_move_few_rows():
    examples = rows(a=600, b=300, c=100)
    edited = random.Random(0).sample(examples, 995) + [Example(f"new {n}", ("b",)) for n in range(5)]
    before, after, reseeded = (
        {row.text for row in hold_out(data, 100, seed)[1]} for data, seed in [(examples, 0), (edited, 0), (examples, 1)]
    )
    assert len(before & after) >= 95 and len(before & reseeded) < 30


def test_a_rare_label_may_be_lost_by_chance():
    rows = [Example("x", (label,)) for label in "ab" * 20 + "c" * 40 + "d"]
    assert (lost_labels(rows, 40), lost_labels(rows, 41), lost_labels(rows, None)) == (["c"], [], [])
