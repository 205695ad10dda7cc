"""A file's label cells split in one way, or the message names the flag that says how."""

from functools import partial

import pytest
from reading_aids import CASES, column, labels, read_case, read_written

from symneural.data import InputError, read_texts

LOAN = "Payday loan, title loan, or personal loan"


@pytest.fixture
def read(tmp_path):
    return partial(read_written, tmp_path, "a.csv")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("csharp_tags.csv", {"c": 2, "c#": 3, "linq": 2, "memory": 2}),
        ("angle_tags.csv", {"pandas": 3, "python": 5, "sql": 3}),
        ("comma_in_class.csv", {"Garden": 3, "Kitchen": 3, "Kitchen, bath, or laundry": 3}),
        ("forms_checkboxes.csv", {"Facilities (toilets, lifts, parking)": 3, "Price": 4, "Staff": 2}),
        ("label_slots.csv", {"billing": 2, "delivery": 2, "support": 3}),
    ],
)
def test_exported_labels(name, counts):
    corpus = read_case(name)
    assert corpus.label_counts() == counts
    for known in (list(counts), ["another"]):
        assert [row.labels for row in read_texts(CASES / name, known_labels=known)] == labels(corpus)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["Payday loan", LOAN, LOAN, "Card"], {"Payday loan", LOAN, "Card"}),
        (["a", "b", "a, b", "a, Food, drink", "Food, drink"], {"a", "b", "Food, drink"}),
        (["a", "b", "a, b", "a, rare, rarer"], {"a", "b", "rare", "rarer"}),
        (["a", "a|x|y", "a|x|y"], {"a", "x", "y"}),
        (["|a|", "|a|b|"], {"a", "b"}),
        (["a", "a;b (c (d; e); f)", "x, y;a"], {"a", "b (c (d; e); f)", "x, y"}),
        (["c", "c#", "c# basics", "c#,c"], {"c", "c#", "c# basics"}),
        (["a", "b", "a # b"], {"a", "b"}),
        (["<a><b>", "c"], {"a", "b", "c"}),
        (["1.1", "1.2", "1.1", "1.2"], {"1.1", "1.2"}),
        (["<18", "18-65", ">65"], {"<18", "18-65", ">65"}),
        (["3", "3.5", "4.5"], {"3", "3.5", "4.5"}),
    ],
)
def test_what_splits(read, cells, names):
    assert set(read(column(*cells)).label_counts()) == names


def test_a_models_label_stays_whole_among_others(read):
    assert labels(read(column("a, Food, drink"), known=["a", "Food, drink"])) == [("a", "Food, drink")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["Kitchen", "Kitchen, bath"], "row 3: is 'Kitchen, bath' one label or several"),
        (["a", "b", "a;b", "a,b"], "row 5: 'a,b' joins labels with ',', and other rows do with ';'"),
        (["0", "0.5", "1"], "row 3: the column holds scores"),
        (["83%", "17%", "83%"], "row 2: the column holds scores"),
        (["2.4", "3.8", "4.2"], "row 2: the column holds scores"),
        (["2.333", "4"], "row 2: the column holds scores"),
    ],
)
def test_a_flag_settles_what_is_unclear(read, cells, message):
    with pytest.raises(InputError, match=f"{message}.*--label_delimiter"):
        read(column(*cells))
    assert labels(read(column(*cells), label_delimiter="none")) == [(cell,) for cell in cells]


def test_several_columns_of_labels(read):
    assert labels(read_case("label_slots.csv", label_column_name="label,label2,label3"))[0] == ("billing", "support")
    assert labels(read_case("label_slots.csv", label_column_name="label"))[0] == ("billing",)
    with pytest.raises(InputError, match="must be 0 or 1, not 'x'"):
        read("text,a,b\none,x,x\ntwo,,x\n", label_column_name="a,b")


@pytest.mark.parametrize(
    ("content", "unused"),
    [
        ("text,label,label2\nx,a,a\ny,b,a\n", "label2"),
        ("text,label,category\nx,a,c\ny,b,d\n", "category"),
        ("text,target,opinion\nw,a,c\nx,a,d\ny,b,c\nz,b,d\n", "opinion"),
    ],
)
def test_an_unused_column_that_looks_like_labels_gets_a_note(read, content, unused):
    corpus = read(content)
    assert list(corpus.label_counts()) == ["a", "b"] and f"were not read: {unused}." in corpus.notes[-1]
