"""Tables in memory are read as files are."""

import datasets
import numpy as np
import pandas as pd
import pytest
from reading_aids import CASES, labels, pairs, read_case

from symneural.data import InputError, ReadOptions, read_data, read_texts

RECORDS = [{"review": "good", "labels": ["a", "b"]}, {"review": "bad", "labels": []}]


@pytest.mark.parametrize(
    "source",
    [
        RECORDS,
        [{"review": np.str_("good"), "labels": {"a", "b"}}, {"review": "bad", "labels": ()}],
        pd.DataFrame(RECORDS, index=[7, 7]),
        pd.DataFrame({"review": ["good", "bad"], "labels": [np.array(["a", "b"]), np.array([])]}),
        pd.DataFrame({"review": ["good", "bad"], "labels": ["['a', 'b']", pd.NA]}),
        pd.DataFrame({"review": ["good", "bad"], "a": [True, False], "b": np.array([1, 0], dtype="float32")}),
        datasets.Dataset.from_list(RECORDS),
        datasets.Dataset.from_list(RECORDS).with_format("pandas"),
        datasets.Dataset.from_list(RECORDS).to_iterable_dataset(),
    ],
)
def test_the_same_rows_from_any_source(source):
    assert pairs(read_data(source)) == [("good", ("a", "b")), ("bad", ())]


def test_a_path_and_its_frame_agree():
    path = CASES / "float_gap.csv"
    assert pairs(read_data(path)) == pairs(read_data(pd.read_csv(path))) == pairs(read_case(path.name))


@pytest.mark.parametrize("dtype", ["float32", "Int64", "object", "category", "int64[pyarrow]"])
def test_numbers_with_a_gap(dtype):
    corpus = read_data(pd.DataFrame({"text": list("xyz"), "label": pd.Series([10, None, 2], dtype=dtype)}))
    assert pairs(corpus) == [("x", ("10",)), ("z", ("2",))] and list(corpus.label_counts()) == ["2", "10"]
    assert "first row 2" in corpus.notes[0]


def test_categories_keep_their_order():
    classes = pd.Categorical(["high", "low"], categories=["low", "unused", "high"])
    assert list(read_data(pd.DataFrame({"text": ["x", "y"], "label": classes})).label_counts()) == ["low", "high"]


def test_multi_hot_arrays_and_missing_texts():
    frame = pd.DataFrame({"text": ["x", np.nan], "labels": list(np.array([[0, 1, 1], [1, 0, 0]], dtype=bool))})
    assert pairs(read_data(frame)) == [("x", ("1", "2")), ("", ("0",))]


def test_options_and_known_labels_apply():
    options = ReadOptions(text_column_names="0", label_column_name="1")
    assert pairs(read_data(pd.DataFrame([("x", "POS")]), options, known_labels=["pos"])) == [("x", ("pos",))]
    assert labels(read_data(np.array(["x", "y"]), need_labels=False)) == [None, None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no rows"),
        (pd.DataFrame(columns=["text", "label"]), "no rows"),
        (pd.DataFrame([("x", "y")], columns=["text", "text"]), "two columns"),
        (["x"], "no labels"),
        ([("x", "a")], "row 1: expected an object"),
        (3, "not int"),
        (datasets.DatasetDict(train=datasets.Dataset.from_list(RECORDS)), "splits train"),
    ],
)
def test_what_is_no_table_gets_a_message(source, message):
    with pytest.raises(InputError, match=f"^eval_data.*{message}"):
        read_data(source, name="eval_data")


def test_a_period_in_a_parquet_file_is_a_month_and_no_count(tmp_path):
    months = pd.PeriodIndex(["2024-01", None, "2024-02"], freq="M")
    pd.DataFrame({"text": ["x", "y", "z"], "month": months}).to_parquet(tmp_path / "a.parquet")
    assert [row.columns["month"] for row in read_texts(tmp_path / "a.parquet")] == ["2024-01", None, "2024-02"]
