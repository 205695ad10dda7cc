"""What other tools write gives its texts, and as gold only what people confirmed."""

import json
from functools import partial

import pandas as pd
import pytest
from reading_aids import CASES, labels, marked, pairs, read_case, read_written

from symneural.data import InputError, read_corpus, read_data, read_texts

TEXTS = [
    "book a table for two", "play some jazz", "what is the weather", "play rock music", "reserve dinner, please",
    "is it raining",
]  # fmt: skip
LABELS = ["book", "music", "weather", "music", "book", "weather"]
ROWS = [(text, (label,)) for text, label in zip(TEXTS, LABELS, strict=True)]


@pytest.fixture
def read(tmp_path):
    return partial(read_written, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "fasttext.txt",
        "pd_default.json",
        "labelstudio_full.json",
        "labelstudio_ner_min.json",
        "argilla2.json",
        "spacy_cats.jsonl",
        "doccano_ner.jsonl",
    ],
)
def test_texts_and_labels(name):
    assert pairs(read_case(name)) == ROWS
    assert [(row.text, row.labels) for row in read_texts(CASES / name, known_labels=LABELS)] == ROWS


@pytest.mark.parametrize("name", ["labelstudio_ner_min.json", "doccano_ner.jsonl"])
def test_spans_in_the_label_column(name):
    assert marked(read_case(name)) == [(text[:4], label) for text, (label,) in ROWS]


def test_spans_alone_and_spans_counted_by_a_browser():
    entity = {"start_offset": 5, "end_offset": 9, "label": "music"}
    corpus = read_data([{"id": 1, "text": "play jazz", "entities": [entity]}, {"id": 2, "text": "hi", "entities": []}])
    assert labels(corpus) == [("music",), ()] and marked(corpus) == [("jazz", "music")]
    span = {"start": 3, "end": 7, "text": "jazz", "labels": ["music"]}
    assert marked(read_data([{"text": "🎷 jazz", "label": [span]}])) == [("jazz", "music")]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_pandas_layouts(read, orient):
    assert pairs(read("a.json", pd.DataFrame({"text": TEXTS, "label": LABELS}).to_json(orient=orient))) == ROWS


def test_several_fasttext_labels(read):
    corpus = read("train", "__label__a __label__b one, two\nthree __label__c\n")
    assert pairs(corpus) == [("one, two", ("a", "b")), ("three", ("c",))]


def test_a_folder_for_each_class(tmp_path):
    assert pairs(read_case("folders")) == [(f"{name} review {n}", (name,)) for name in ("neg", "pos") for n in (0, 1)]
    (tmp_path / "train/pos").mkdir(parents=True)
    (tmp_path / "train/pos/1.txt").write_text("one\ntwo\n")
    (tmp_path / "train/pos/.DS_Store").write_bytes(bytes(9))
    assert pairs(read_corpus(tmp_path / "train")) == [("one\ntwo", ("pos",))]
    with pytest.raises(InputError, match="train/pos is not a text in a class's folder"):
        read_corpus(tmp_path)


def test_label_studios_choices_in_csv():
    assert labels(read_case("labelstudio_multi.csv"))[:3] == [("book",), ("book", "music"), ("weather",)]


def test_label_studios_flat_exports_have_rows_that_nobody_answered(read):
    content = 'annotation_id,annotator,label,lead_time,text\n1,1,"[[0, 1, ""a""]]",2.5,x\n2,1,,1.0,y\n,,,,z\n'
    corpus = read("a.csv", content)
    assert pairs(corpus) == [("x", ("a",)), ("y", ())] and corpus.notes[0].startswith("1 row(s) that nobody answered")


def annotation(*choices, **flags):
    return {"result": [{"from_name": "kind", "type": "choices", "value": {"choices": list(choices)}}], **flags}


def test_label_studios_gold_is_the_majority_of_finished_annotations(read, tmp_path):
    people = {
        "most": [annotation("a", "b"), annotation("b", "a"), annotation("c")],
        "truth": [annotation("a"), annotation("a"), annotation("b", ground_truth=True)],
        "tie": [annotation("a"), annotation("b")],
        "skipped": [annotation("a", was_cancelled=True)],
        "new": [],
    }
    tasks = [
        {"data": {"note": text}, "annotations": done, "predictions": [annotation("c")]} for text, done in people.items()
    ]
    corpus = read("a.json", json.dumps(tasks))
    assert pairs(corpus) == [("most", ("a", "b")), ("truth", ("b",))]
    assert "1 row(s) whose answers have no majority" in corpus.notes[0] and "2 row(s) that nobody" in corpus.notes[1]
    assert [row.labels for row in read_texts(tmp_path / "a.json", known_labels=["a"])][2:] == [None] * 3


def test_label_studios_answers_win_over_imported_labels_and_bring_their_spans():
    done = annotation("music")
    done["result"].append({"from_name": "why", "value": {"start": 5, "end": 9, "labels": ["music"]}})
    corpus = read_data([{"data": {"text": "play jazz", "label": "old"}, "annotations": [done]}])
    assert labels(corpus) == [("music",)] and marked(corpus) == [("jazz", "music")]


def test_argillas_suggestions_and_drafts_are_not_gold():
    nested = [
        {"fields": {"text": "x"}, "responses": {"kind": [{"value": ["a", "b"]}]}},
        {"fields": {"text": "y"}, "responses": {}, "suggestions": {"kind": {"value": ["a"]}}},
    ]
    flat = [
        {"text": text, "kind.responses": [["a", "b"]], "kind.responses.users": ["u"], "kind.responses.status": [status]}
        for text, status in (("x", "submitted"), ("y", "draft"))
    ]
    assert pairs(read_data(nested)) == pairs(read_data(flat)) == [("x", ("a", "b"))]


def test_prodigys_rejected_labels_are_never_gold_and_ignored_rows_are_left_out(read):
    assert labels(read_case("prodigy_binary.jsonl")) == [()] * 6
    assert [row.labels for row in read_texts(CASES / "prodigy_binary.jsonl", known_labels=LABELS)] == [()] * 6
    corpus = read("a.csv", "text,label,answer\nx,a,accept\ny,a,reject\nz,b,ignore\n")
    assert pairs(corpus) == [("x", ("a",)), ("y", ())] and corpus.notes[0].startswith("1 row(s) that were rejected")
    with pytest.raises(InputError, match=r"no row has a gold label. 1 row\(s\) that were rejected or ignored"):
        read_data([{"text": "x", "accept": ["a"], "answer": "reject"}])


def test_prodigys_choices_spans_and_repeated_texts():
    task = {"text": "play jazz", "_input_hash": 1, "answer": "accept"}
    assert labels(read_data([task | {"accept": ["a", "b"]}])) == [("a", "b")]
    assert labels(read_data([task | {"label": "a"}, task | {"label": "b"}])) == [("a", "b")]
    spans = [{"start": 5, "end": 9, "label": "a"}, {"start": 0, "end": 4, "label": "b", "answer": "reject"}]
    assert marked(read_data([task | {"spans": spans}])) == [("jazz", "a")]


def test_answers_that_are_the_classes():
    rows = [{"text": "x", "answer": "accept"}, {"text": "y", "answer": "reject"}]
    assert labels(read_data(rows)) == [("accept",), ("reject",)]


def test_argillas_pending_records_are_counted_and_left_out():
    corpus = read_case("argilla_pending.json")
    assert labels(corpus) == [("docs",), ("bug",)] * 2
    assert corpus.notes[0].startswith("2 row(s) that are still pending")
    submitted = {"kind.responses": ["a"], "kind.responses.users": ["u"], "kind.responses.status": ["submitted"]}
    assert pairs(read_data([{"text": "x", "status": "pending"} | submitted])) == [("x", ("a",))]


def test_label_studios_paths_are_no_texts():
    for read in (read_corpus, lambda path: list(read_texts(path))):
        with pytest.raises(InputError, match=r"row 1: the export holds paths, not texts, such as '/data/upload/3/"):
            read(CASES / "labelstudio_uploads.json")


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("/data/local-files/?d=notes/a.txt", True),
        ("/storage-data/uploaded/?filepath=upload/3/a.txt", True),
        ("s3://bucket/my notes/a.txt", True),
        ("https://example.com/a.txt?signature=1", True),
        ("https://example.com/win-a-prize", False),
        ("/data/upload/ gives an error", False),
    ],
)
def test_the_addresses_that_label_studio_keeps_in_place_of_texts(flat, text, refused):
    data = [{"text": "fine", "image": "/data/upload/3/a.png"}, {"text": text}]
    more = {"label": "a", "annotator": 1, "annotation_id": 1, "lead_time": 1}
    rows = [row | more if flat else {"data": row, "annotations": [annotation("a")]} for row in data]
    if refused:
        with pytest.raises(InputError, match="row 2: the export holds paths"):
            read_data(rows)
    else:
        assert pairs(read_data(rows)) == [("fine", ("a",)), (text, ("a",))]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("labelstudio_taxonomy_min.json", [("product/docs",), ("product/bug",)] * 3),
        ("labelstudio_rating.csv", [("1",), ("2",), ("3",)] * 2),
    ],
)
def test_label_studios_flat_taxonomies_and_ratings(name, expected):
    assert labels(read_case(name)) == expected
    assert [row.labels for row in read_texts(CASES / name, known_labels=expected[0])] == expected


@pytest.mark.parametrize(
    ("value", "cell", "expected"),
    [
        ({"taxonomy": [["a", "b"], ["c"]]}, [{"taxonomy": [["a", "b"], ["c"]]}], ("a/b", "c")),
        ({"rating": 4}, [{"rating": 4}], ("4",)),
        ({"choices": ["a"]}, "a", ("a",)),
        ({"choices": [["a", "b"], ["c"]]}, {"choices": [["a", "b"], ["c"]]}, ("a/b", "c")),
    ],
)
def test_label_studios_three_exports_agree_whatever_the_control_is_called(read, value, cell, expected):
    full = {"data": {"text": "x"}, "annotations": [{"result": [{"from_name": "kind", "value": value}]}]}
    flat = {"text": "x", "id": 1, "annotator": 1, "annotation_id": 1, "created_at": "2024", "lead_time": 2.5}
    table = pd.DataFrame([flat | {"kind": cell if isinstance(cell, str) else json.dumps(cell)}]).to_csv(index=False)
    for corpus in (read_data([full]), read_data([flat | {"kind": cell}]), read("a.csv", table)):
        assert pairs(corpus) == [("x", expected)]


def test_labels_with_brackets_stay_whole():
    assert labels(read_case("bracket_labels.csv")) == [("[Docs] wrong page [EU]",), ("[App] crash [US]",)] * 3
    cells = ["{a} or {b}", "[[Docs] page, [App] crash]", '{a,"b} c"}', "[a, b]"]
    expected = [("{a} or {b}",), ("[App] crash", "[Docs] page"), ("a", "b} c"), ("a", "b")]
    assert labels(read_data([{"text": "x", "label": cell} for cell in cells])) == expected


def test_two_plain_labels():
    assert labels(read_case("two_labels.csv")) == [("pos",), ("neg",)] * 2
    assert labels(read_case("two_other_labels.csv")) == [("spam",), ("ham",)] * 2


def test_a_flat_export_with_more_data_and_respelled_columns(read):
    header = "Annotation Id,ANNOTATOR,Lead Time,source,kind,text\n"
    corpus = read("a.csv", header + '1,1,2,web,"[{""taxonomy"": [["" a "", ""b""]]}]",x\n,,,mail,,y\n')
    assert pairs(corpus) == [("x", ("a/b",))] and corpus.notes[0].startswith("1 row(s) that nobody answered")


def test_a_question_whose_name_is_spelled_in_two_ways():
    records = [{"fields": {"text": "x"}, "responses": {name: [{"value": "a"}]}} for name in ("kind", "Kind ")]
    assert labels(read_data(records)) == [("a",)] * 2
