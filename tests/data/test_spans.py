"""Spans point at the right words however a tool counts, and rejected spans are never gold."""

import json

import pytest
from reading_aids import labels, marked, read_case, read_written

from symneural.data import InputError, ReadOptions, read_data

TEXT = "👩‍🎤 play jazz now"  # the first word is 3 characters, 5 UTF-16 units and 1 grapheme
ROW = {"text": "play jazz now", "label": "music"}


@pytest.mark.parametrize(
    ("start", "row", "unit"),
    [
        (9, {}, None),
        (9, {"Comments": "a column of the user's"}, None),
        (11, {"Comments": []}, None),
        (11, {"offsets": "utf-16"}, None),
        (11, {}, "utf-16"),
        (7, {"Comments": []}, "graphemes"),
        (9, {"Comments": []}, "characters"),
    ],
)
def test_what_offsets_count(start, row, unit):
    for spans in ([[start, start + 4, "music"]], [{"start_offset": start, "end_offset": start + 4, "label": "music"}]):
        corpus = read_data([{"text": TEXT, "label": spans} | row], ReadOptions(span_offsets=unit))
        assert marked(corpus) == [("jazz", "music")]
        assert any("--span_offsets" in note for note in corpus.notes) == (start == 11 and not unit)


@pytest.mark.parametrize(
    ("end", "unit", "message"),
    [
        (19, None, "17 characters. If it counts an emoji twice, pass --span_offsets utf-16"),
        (20, None, "17 characters.$"),
        (20, "utf-16", "17 characters.$"),
        (16, "graphemes", "17 characters.$"),
        (9, "bytes", "--span_offsets must be one of"),
    ],
)
def test_offsets_past_the_text(end, unit, message):
    with pytest.raises(InputError, match=message):
        read_data([{"text": TEXT, "label": [[0, end, "music"]]}], ReadOptions(span_offsets=unit))


def test_label_studios_spans_in_texts_with_windows_line_ends():
    assert marked(read_case("labelstudio_crlf.json")) == [("Lyon", "place"), ("Friday", "day"), ("Graz", "place")]


@pytest.mark.parametrize(
    ("text", "start", "end", "quoted", "expected"),
    [
        ("go\r\n\r\ngo go", 7, 9, "go", (9, 11)),  # each line end was counted once
        ("🎷\r\ngo go", 6, 8, "go", (6, 8)),
        ("🎷🎷\r\ngo go", 8, 10, "go", (7, 9)),  # and each emoji twice
        ("a\r\nb\r\nc", 2, 5, "b\\nc", (3, 7)),
        ("a b\nc", 2, 5, "b\\nc", (2, 5)),
        ("play Jazz", 5, 9, "jazz", (5, 9)),
        ("play jazz now", 40, 44, "jazz", (5, 9)),  # the only place
        ("jazz or jazz", 3, 7, "jazz", None),
        ("play rock", 5, 9, "jazz", None),
    ],
)
def test_a_span_is_put_right_by_its_quote_or_refused(text, start, end, quoted, expected):
    rows = [{"text": text, "label": [{"start": start, "end": end, "text": quoted, "labels": ["music"]}]}]
    if expected is None:
        with pytest.raises(InputError, match=f"row 1: the span from {start} to {end} quotes 'jazz', but the text"):
            read_data(rows)
    else:
        assert read_data(rows).examples[0].spans == ((*expected, "music"),)


def test_spans_of_other_labels_are_said_to_be_unread():
    corpus = read_data([{"text": "play jazz", "cats": ["music"], "entities": [[5, 9, "genre"]], "Comments": []}])
    assert corpus.examples[0].spans is None and "'entities' were not read" in corpus.notes[0]


def test_rejected_spans(tmp_path):
    rows = [ROW | {"rejected_spans": [{"start": 10, "end": 13, "label": "Music"}, [0, 4, "call"]]}, ROW]
    corpus = read_written(tmp_path, "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [row.rejected_spans for row in corpus.examples] == [((10, 13, "music"), (0, 4, "call")), ()]
    assert labels(corpus) == [("music",)] * 2 and corpus.examples[0].spans is None


def test_rejected_spans_are_neither_the_labels_nor_the_gold_spans():
    rejected = {"rejected_spans": [[10, 13, "music"]]}
    assert read_data([ROW | rejected]).examples[0].spans is None
    with pytest.raises(InputError, match="which column holds the labels"):
        read_data([{"text": ROW["text"]} | rejected])


@pytest.mark.parametrize(
    ("rejected", "message"), [([8, 13, "music"], "overlaps a gold span"), ([9, 14, "music"], "does not lie within")]
)
def test_rejected_spans_that_cannot_be(rejected, message):
    with pytest.raises(InputError, match=f"row 1: .*{message}"):
        read_data([ROW | {"spans": [[5, 9, "music"]], "rejected_spans": [rejected]}])


def span(start, end, label="music", **more):
    return {"start": start, "end": end, "label": label, **more}


def task(answer, *spans, view="ner", text=ROW["text"]):
    return {"text": text, "_input_hash": len(text), "_view_id": view, "answer": answer, "spans": list(spans)}


def test_prodigys_answers_on_spans():
    merged = task("accept", span(5, 9), span(10, 13, answer="reject"), view="spans_manual")
    [row] = read_data([merged]).examples
    assert (row.labels, row.spans, row.rejected_spans) == (("music",), ((5, 9, "music"),), ((10, 13, "music"),))


@pytest.mark.parametrize("view", ["ner", None])
def test_prodigys_binary_answers_make_one_row_of_a_text(view):
    tasks = [
        task("reject", span(10, 13), view=view),
        task("accept", span(5, 9), view=view),
        task("accept", span(0, 4, "verb"), view=view),
        task("reject", span(0, 9), view=view),  # its ends were wrong
        task("ignore", span(0, 4), view=view),
        task("reject", span(0, 4, "a"), span(5, 9, "b"), view=view),  # either may have been wrong
        task("reject", span(0, 4, "c"), view="ner_manual"),
        task("reject", span(0, 2), view=view, text="hi"),  # nothing says which labels it has
    ]
    corpus = read_data(tasks)
    assert labels(corpus) == [("music", "verb")] and marked(corpus) == [("jazz", "music"), ("play", "verb")]
    assert corpus.examples[0].rejected_spans == ((10, 13, "music"),)
    assert [note[:22] for note in corpus.notes] == ["3 row(s) whose answer ", "4 row(s) that were rej"]


def test_prodigys_highlights_of_patterns_are_no_spans():
    corpus = read_data([task("accept", {"start": 5, "end": 9, "pattern": 1}, view="classification") | ROW])
    assert labels(corpus) == [("music",)] and not corpus.examples[0].spans
