"""Whatever is written in a format is read back, and whatever is in a file ends in rows or a message."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_aids import marked, pairs, read_written

from modeling_symneural.text.given_trees import parse_brackets, write_brackets
from symneural.data import InputError, ReadOptions, read_data
from symneural.data.treebanks import read_trees

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)

TEXTS = st.text("ab ,;|\t\n\"'[]{}\\#=é猫🎷", min_size=1, max_size=12).filter(str.strip)
LABELS = st.lists(st.sampled_from(["a", "b c", "it's", "C#", "né, e"]), unique=True, max_size=3).map(sorted)
ROWS = st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=5)
WORDS = st.text("abé.-()", min_size=1, max_size=4)
KEYS = ["text", "label", "spans", "start", "end", "data", "annotations", "result", "value", "fields", "responses",
        "answer", "choices", "cats", "columns", "rejected_spans", "_input_hash", "Comments"]  # fmt: skip
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.sampled_from(["", "accept", "[", "[1 2]", "B-a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


def same(corpus, rows):
    return [(text, set(names)) for text, names in pairs(corpus)] == [(text, set(names)) for text, names in rows]


@quick
@given(
    ROWS,
    st.sampled_from(",;|\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([json.dumps, str]),
)
def test_csv(folder, rows, delimiter, encoding, printed):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("text", "labels"), *((text, printed(x)) for text, x in rows)])
    # In a TSV file, quoted tabs and line breaks can also be read as bare quotes in more rows.
    quote = '"' if delimiter == "\t" else None
    assert same(read_written(folder, "a.csv", out.getvalue().encode(encoding), quote_char=quote), rows)


@quick
@given(ROWS, st.booleans())
def test_json_and_records(folder, rows, escaped):
    records = [{"text": text, "labels": names} for text, names in rows]
    lines = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records)
    assert same(read_written(folder, "a.jsonl", lines), rows)
    assert same(read_written(folder, "a.json", json.dumps(records, indent=1)), rows)
    assert same(read_data(records), rows)


@quick
@given(
    st.lists(
        st.tuples(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from([None, "x", "y"])), min_size=1, max_size=5
    )
)
def test_bio(folder, phrases):
    lines = [
        f"{word}\t{'O' if label is None else ('I-' if index else 'B-') + label}\n"
        for words, label in phrases
        for index, word in enumerate(words)
    ]
    expected = [(" ".join(words), label) for words, label in phrases if label]
    assert marked(read_written(folder, "a.bio", "".join(lines))) == expected


@settings(quick, max_examples=150)
@given(
    st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3), max_size=3),
    st.text('ab,;\t\n\r"[ ', max_size=20),
)
def test_nothing_ends_in_another_error(folder, records, cells):
    lines = "\n".join(json.dumps({"text": "x"} | record) for record in records)
    for name, content in {
        "a.jsonl": lines,
        "a.json": json.dumps(records),
        "a.csv": f"text,label\n{cells}",
        "a": cells,
    }.items():
        with suppress(InputError):
            assert read_written(folder, name, content).labelled


SPANS = st.fixed_dictionaries(
    {"start": st.integers(0, 2), "end": st.integers(1, 4)},
    optional={"label": st.sampled_from("ab"), "answer": st.sampled_from(["accept", "reject"])},
)
TASKS = st.fixed_dictionaries(
    {"text": st.just("x y z"), "_input_hash": st.integers(0, 1), "answer": st.sampled_from(["accept", "reject"])},
    optional={
        "spans": st.none() | st.lists(SPANS, max_size=2),
        "label": st.none() | st.sampled_from("ab"),
        "_view_id": st.sampled_from(["ner", "ner_manual"]),
    },
)


@settings(quick, max_examples=150)
@given(st.lists(TASKS, max_size=4))
def test_prodigys_answers_in_any_mix(tasks):
    accepted = [task for task in tasks if task["answer"] == "accept"]
    denials = [task for task in tasks if task["answer"] == "reject" and task.get("label")]
    allowed = {
        span.get("label") for task in tasks for span in task.get("spans") or () if span.get("answer") == "accept"
    }
    allowed |= {item.get("label") for task in accepted for item in [task, *(task.get("spans") or ())]}
    with suppress(InputError):
        corpus = read_data([{"_task_hash": 1} | task for task in tasks], ReadOptions(label_column_name="spans"))
        assert corpus.label_counts().keys() <= allowed and len(corpus.examples) <= len(accepted) + len(denials)


@st.composite
def trees(draw):
    """Words, and spans that do not cross."""
    words = draw(st.lists(WORDS, min_size=2, max_size=8))

    def spans(start, end):
        if end - start < 2:
            return set()
        split = draw(st.integers(start + 1, end - 1))
        return spans(start, split) | spans(split, end) | ({(start, end)} if draw(st.booleans()) else set())

    return words, spans(0, len(words)) | {(0, len(words))}


@quick
@given(trees())
def test_brackets(folder, tree):
    words, spans = tree
    written = write_brackets(words, spans)
    read = parse_brackets(written, labelled=False)
    assert read.spans == spans
    assert [word.replace("-LRB-", "(").replace("-RRB-", ")") for word in read.words] == words
    (folder / "trees.txt").write_text(written, encoding="utf-8")
    assert read_trees(folder / "trees.txt", node_labels=False) == [read]
