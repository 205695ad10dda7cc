"""Tables that could be read in two ways get the right one, or a refusal whose flag settles it."""

from functools import partial

import pytest
from reading_aids import CASES, column, labels, marked, pairs, read_case, read_written, workbook, zipped

from symneural.data import InputError, read_corpus, read_texts


@pytest.fixture
def read(tmp_path):
    return partial(read_written, tmp_path)


@pytest.mark.parametrize("first", range(4))
def test_a_label_with_a_columns_name_makes_no_header(read, first):
    lines = (CASES / "headerless.csv").read_text().splitlines()
    content = "\n".join(lines[first:] + lines[:first])
    with pytest.raises(InputError, match="--no_header"):
        read("a.csv", content)
    rows = pairs(read("a.csv", content, header=False))
    assert len(rows) == 12 and ("Read me my new texts", ("message",)) in rows


def test_a_full_row_is_a_title_only_above_a_sure_header(read):
    assert pairs(read("a.csv", "Exported by Kim,May\ntext,label\nx,a\ny,b\n")) == [("x", ("a",)), ("y", ("b",))]
    with pytest.raises(InputError, match="--no_header"):
        read("a.csv", "what is this about,topic\nplay some jazz,music\ntell me the subject,topic\n")


def test_numpy_arrays():
    assert labels(read_case("numpy_multihot.csv")) == [("1", "2"), ("0",), ("1",)]
    assert labels(read_case("numpy_ids.csv")) == [("0", "3"), ("2",), ("2", "3", "11")]


@pytest.mark.parametrize(
    "cell",
    [
        "[0. 1. 1.]",
        "[False  True  True]",
        "[False, True, True]",
        "[false, true, true]",
        "[0 1\n 1]",
        "array([0, 1, 1], dtype=int32)",
        "tensor([0., 1., 1.])",
        "(1, 2)",
        "{1, 2}",
        "frozenset({1, 2})",
        "[np.int64(1), np.int64(2)]",
        "[np.False_, np.True_, np.True_]",
        'c("1", "2")',
        "{'0': 0, '1': 1, '2': 1.0}",
    ],
)
def test_printed_collections(read, cell):
    assert labels(read("a.csv", column(cell))) == [("1", "2")]


def test_printed_names_and_names_that_only_look_printed(read):
    cells = {"['a' \"it's\"]": ("a", "it's"), '{a,"b c"}': ("a", "b c"), "set()": (), "(none)": ("(none)",)}
    assert labels(read("a.csv", column(*cells))) == list(cells.values())


def test_one_hot_vectors_of_two_classes(read):
    assert labels(read("a.csv", column("[0 1]", "[1 0]"))) == [("1",), ("0",)]


@pytest.mark.parametrize(("cell", "message"), [("[0 1 ... 0]", "cut short"), ("[0.1 0.9]", "scores, not labels")])
def test_arrays_that_hold_no_labels(read, cell, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", column(cell))


def test_a_detected_encoding_is_named_and_can_be_overruled():
    corpus = read_case("polish.csv")
    assert corpus.examples[0].text.startswith("Zażółć gęślą jaźń") and "Windows-1250, as in 'Zażółć'" in corpus.notes[0]
    corpus = read_case("polish.csv", encoding="cp1252")
    assert corpus.examples[0].text.startswith("Za¿ó³æ") and not corpus.notes
    with pytest.raises(InputError, match="not valid utf-8.*--encoding"):
        read_case("polish.csv", encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("хороший фильм", "cp1251"), ("この映画はとても面白かったです", "cp932"), ("un café “très” serré", "cp1252")],
)
def test_other_encodings(read, text, encoding):
    assert pairs(read("a.csv", f"text,label\n{text},a\n".encode(encoding))) == [(text, ("a",))]


def test_the_whole_file_decides_its_encoding(read):
    plain = "text,label\n" + f"{'a plain row ' * 500},a\n" * 60
    assert not read("a.csv", plain).notes
    assert read("a.csv", f"{plain}a “good” café,b\n".encode("cp1252")).examples[-1].text == "a “good” café"
    assert read("a.csv", f"{plain}un café très bon,b\n").examples[-1].text == "un café très bon"


def test_offsets_index_the_text_as_it_is_in_the_file(read):
    assert marked(read_case("leading_space_spans.csv")) == [("jazz", "music")]
    assert next(read_texts(CASES / "leading_space_spans.csv")).text == " play some jazz now"
    for content in (
        'label,text,spans\nmusic,  play jazz,"[[7, 11, ""music""]]"\n',
        'text, label, spans\n  play jazz, music, "[[7, 11, ""music""]]"\n',
        'text,label,spans\r\n"play\r\n jazz",music,"[[7, 11, ""music""]]"\r\n',
    ):
        assert marked(read("a.csv", content)) == [("jazz", "music")]


def test_flag_columns_do_not_win_over_a_column_of_classes(read):
    with pytest.raises(InputError, match="--label_column_name"):
        read_case("amazon.csv")
    assert labels(read_case("amazon.csv", label_column_name="rating")) == [("5",), ("3",), ("1",)]
    rows = "".join(f"x,page{index},{index % 2},1\n" for index in range(30))
    assert read("a.csv", f"text,url,rude,spam\n{rows}").label_columns == ["rude", "spam"]


def test_a_decimal_comma_is_not_split_in_silence(read):
    with pytest.raises(InputError, match="row 3: is '3,5' one label.*--label_delimiter"):
        read_case("stars_de.csv")
    assert labels(read_case("stars_de.csv", label_delimiter="none"))[1] == ("3,5",)
    assert labels(read("a.csv", column("3,5", "4,5"), known=["3", "3,5", "4", "5"])) == [("3,5",), ("4,5",)]
    assert labels(read("a.csv", column("3", "3,5", title="labels")))[1] == ("3", "5")
    assert labels(read("a.csv", column("3", "3,5", "1,3,5")))[1] == ("3", "5")


@pytest.mark.parametrize("name", ["float_gap.csv", "float_nan.csv"])
def test_a_missing_number_leaves_the_task_single_label(name):
    corpus = read_case(name)
    assert labels(corpus) == [("1",), ("0",), ("2",), ("1",), ("0",)] and not corpus.multi_label
    assert corpus.notes == ["1 row(s) with an empty label (see --skip_unlabelled) were left out, first row 4."]
    assert labels(read_case(name, skip_unlabelled=False))[2] == ()
    assert [row.labels for row in read_texts(CASES / name, known_labels=["0", "1", "2"])][1:3] == [("0",), None]
    assert len(read_corpus(CASES / name, need_labels=False).examples) == 6


def test_empty_cells_among_names(read):
    assert labels(read("a.csv", column("a", "", "b"))) == [("a",), ("b",)]
    assert labels(read("a.csv", column("a", "", "a;b"))) == [("a",), (), ("a", "b")]
    many = read("a.csv", column("a", "", "", "b"))
    assert labels(many) == [("a",), (), (), ("b",)] and "--skip_unlabelled" in many.notes[0]
    assert labels(read("a.csv", column("a", "", "", "b"), skip_unlabelled=True)) == [("a",), ("b",)]


def test_doubtful_labels_stay_with_a_note(read):
    corpus = read("a.csv", column("EU", "NA", "EU."))
    assert labels(corpus) == [("EU",), ("NA",), ("EU.",)]
    assert "'NA' was read as a label" in corpus.notes[0] and "'EU.' and 'EU'" in corpus.notes[1]


def test_another_quote_character(read):
    content = "label;text\na;'one; two'\nb;three\nb;four\n"
    with pytest.raises(InputError, match='--quote_char "\'"'):
        read("a.csv", content)
    assert pairs(read("a.csv", content, quote_char="'"))[0] == ("one; two", ("a",))
    with pytest.raises(InputError, match='--quote_char "none"'):
        read("a.csv", "text,label\n\"open,a\n'tis,b\n")
    assert pairs(read("a.csv", 'text,label\n"open,a\n', quote_char="none")) == [('"open', ("a",))]


@pytest.mark.parametrize(
    ("name", "content", "absent"),
    [
        ("a.xml", "<sentences/>", "--"),
        ("a.txt", '<?xml version="1.0"?>\n<sentences/>', "--"),
        ("a.txt", "good film\nbad film\n", "--"),
        ("a.jsonl", '{"text": "x"}\n{"text": "y"}', "--"),
        ("a.csv", "text,label\nx,a\ny,b\none, two,a\n", "--"),
        ("a.xlsx", workbook([["text", "label"], ["x", "a"], ["y", "b", "stray"]]), "--"),
        ("a.pdf", b"%PDF-1.4\n\x00\x01", "--"),
        ("a.jsonl", '{"a": "x", "b": "y"}', "--no_header"),
        ("a.csv", "text,stars,shop\nx,5,a\n", "--no_header"),
    ],
)
def test_a_refusal_names_no_flag_that_cannot_help(read, name, content, absent):
    with pytest.raises(InputError) as refusal:
        read(name, content)
    assert absent not in str(refusal.value).partition(name)[2]


def test_cells_beyond_the_named_columns_are_counted(read):
    corpus = read(
        "a.csv", "v1,v2,,\nham,hi,,\nspam,win, now,\nham,ok,,\n", text_column_names="v2", label_column_name="v1"
    )
    assert len(corpus.examples) == 3 and corpus.notes[0].startswith("1 row(s) have cells beyond")


def test_a_zip_archive_of_one_file(read):
    table = "text\tlabel\nx, y\ta\n"
    assert pairs(read("a.zip", zipped({"in/a.tsv": table, "__MACOSX/in/._a.tsv": "\0"}))) == [("x, y", ("a",))]
    with pytest.raises(InputError, match=r"2 files \(kim.tsv, sam.tsv\). Unpack it"):
        read("a.zip", zipped({"kim.tsv": table, "sam.tsv": table}))
    with pytest.raises(InputError, match="not a readable zip archive"):
        read("a.zip", zipped({"a.tsv": table})[:-30])


def test_what_is_not_json_is_quoted(read):
    with pytest.raises(InputError, match="line 1: not valid JSON .Expecting value at '// by Kim'"):
        read("a.jsonl", '// by Kim\n{"text": "x", "label": "a"}\n')


@pytest.mark.parametrize(
    ("name", "above", "line"), [("a.jsonl", "", 1), ("a.txt", "\n", 2), ("a.json", "Here it is:\n\n", 3)]
)
def test_a_markdown_fence_is_named(read, name, above, line):
    with pytest.raises(InputError, match=f"line {line}: the data is inside a Markdown code fence"):
        read(name, above + '```json\n[{"text": "x", "label": "a"}]\n```\n')


def test_the_only_sheet_with_a_table_is_read(read):
    corpus = read("a.xlsx", workbook([["Read me first"]], [["text", "label"], ["x", "a"]]))
    assert pairs(corpus) == [("x", ("a",))] and "--sheet_name" in corpus.notes[0]
