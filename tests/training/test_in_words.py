"""Descriptions of the labels, labels in levels, and weights from a column."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from tiny import FILLERS, PHRASES, assert_results_close, everyday

import symneural
from symneural.data import InputError, ReadOptions, read_corpus, read_texts
from symneural.data.descriptions import read_descriptions
from symneural.data.options import ModelReadOptions
from symneural.data.weights import weight_of

pytestmark = pytest.mark.filterwarnings("ignore::symneural.ModelWarning")

PATHS = {"book": ("Out", "book"), "music": ("Home", "music"), "rain": ("Out", "rain")}
ROWS = [
    {"text": f"{filler} {phrase}", "area": PATHS[label][0], "intent": label}
    for label, phrases in PHRASES.items()
    for phrase in phrases
    for filler in FILLERS
]


@pytest.fixture(scope="module")
def train(encoder_folder):
    return lambda *data, **flags: symneural.train(*data, **{"model_name_or_path": encoder_folder} | flags)


@pytest.fixture(scope="module")
def described(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("described")
    train(label_descriptions=PHRASES, output_dir=folder)
    return folder


def written(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
    return tmp_path / "rows.csv"


def test_descriptions_alone_make_an_ordinary_model(described):
    explain = symneural.load(described)
    results = explain(["book a table", "play jazz", "will it rain"])
    assert [result["labels"][0]["label"] for result in results] == list(PHRASES)
    assert "descriptions alone" in (described / "README.md").read_text(encoding="utf-8")
    assert explain.model.config.text_columns is None and not hasattr(explain.model.config, "training_hashes")


def test_its_first_rows_refine_it_and_a_label_needs_none(train, described, tmp_path):
    rows = [{"text": row["text"], "label": row["intent"].upper()} for row in ROWS if row["intent"] != "rain"]
    explain = train(rows, model_name_or_path=described, max_steps=1, output_dir=tmp_path)
    assert explain.model.config.label_names == list(PHRASES)
    assert symneural.evaluate(explain, rows)["accuracy"] > 0.9
    assert explain("will it rain")["labels"][0]["label"] == "rain"
    assert "descriptions of 3 labels" in (tmp_path / "README.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="has learned from rows"):
        train(model_name_or_path=tmp_path, label_descriptions=PHRASES)


def test_descriptions_are_read_from_any_table(tmp_path):
    wanted = {"lost_card": ["lost card"], "Fees": ["a charge, or two", "cost"]}
    text = 'Label;Description\nlost_card;\nfees;"a charge, or two"\n;\nFEES;cost\n'
    assert read_descriptions(written(tmp_path, text), ["Fees"]) == wanted
    assert read_descriptions(pd.read_csv(tmp_path / "rows.csv", sep=";"), ["Fees"]) == wanted
    assert read_descriptions(["a, b", "lostCard"]) == {"a, b": ["a, b"], "lostCard": ["lost Card"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,about\na,b\n", "needs a header"),
        ("billing\nrefund\n", "needs a header"),
        ("label,description\na,b\n,c\n", "row 3: the description 'c' has no label"),
        ("label,description\n0,\n1,good\n", "'0' is no word"),
    ],
)
def test_unclear_descriptions_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_descriptions(written(tmp_path, text))


def test_levels_are_read_as_paths(tmp_path):
    file = written(tmp_path, 'words,top,low\na,Billing,"Fees, other"\nb,billing,\nc,,\nd,Spam,\n')
    options = ReadOptions(label_levels="top,low")
    assert [row.labels for row in read_corpus(file, options).examples] == [
        ("Billing > Fees, other",),
        ("Billing",),
        ("Spam",),
    ]
    first, _, unlabelled, _ = read_texts(file, options, known_labels=["BILLING > Fees, other"])
    assert first.labels == ("BILLING > Fees, other",) and list(first.columns) == ["top", "low"]
    assert unlabelled.labels is None
    with pytest.raises(InputError, match="row 2: it has 'Fees', but no 'top'"):
        read_corpus(written(tmp_path, "text,top,low\na,,Fees\n"), options)


def test_a_row_with_only_a_parent_trains_the_sum_of_its_children(tokenizer):
    model, inputs = everyday(tokenizer), {"input_ids": torch.tensor([tokenizer("play jazz")["input_ids"]])}
    output = model(**inputs, labels=torch.tensor([[-100, 0, -100]]))
    assert output.loss.item() == pytest.approx(-output.logits.softmax(1)[0, [0, 2]].sum().log().item(), abs=1e-5)


def test_levels_add_up_and_are_scored_each(train, tmp_path, cli):
    rows = [*ROWS, {"text": "thanks now", "area": "Out", "intent": None}]
    explain = train(rows, label_levels=["area", "intent"], max_steps=1, output_dir=tmp_path / "model")
    assert explain.model.config.label_names == ["Home > music", "Out > book", "Out > rain"]
    scores, result = explain.probabilities("book a table"), explain("book a table")
    parent = {"label": "Out", "score": scores["Out > book"] + scores["Out > rain"]}
    assert_results_close(result["path"], [parent, {"label": "book", "score": scores["Out > book"]}])

    found = symneural.evaluate(explain, rows)
    assert [found["levels"][name]["rows"] for name in ("area", "intent")] == [len(rows), len(ROWS)]
    assert found["levels"]["intent"]["accuracy"] == found["accuracy"] and "Out" not in found["per_label"]
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    assert "intent" in cli("evaluate", tmp_path / "model", "--data", tmp_path / "rows.csv")
    assert "path: Out" in cli("explain", tmp_path / "model", "--input", tmp_path / "rows.csv")

    explain.model.config.unsure_threshold = np.mean([level["score"] for level in result["path"]])
    assert [level["sure"] for level in explain("book a table")["path"]] == [True, False]
    with pytest.raises(InputError, match="one label for each text"):
        train(rows, label_levels="area,intent", problem_type="multi_label_classification")


def test_weights_are_read_as_ratios(tmp_path):
    def read(*cells):
        text = "words;kind;w\n" + "".join(f"t{row};k{row % 2};{cell}\n" for row, cell in enumerate(cells))
        options = ModelReadOptions.of(ReadOptions(label_column_name="kind"), None)
        options.weight_column = "W"
        return list(map(weight_of, read_corpus(written(tmp_path, text), options).examples))

    assert read("0,5", "0", "1,5", "1") == read("0.5", "0", "1.5", "1") == [0.5, 1.5, 1.0]
    with pytest.raises(InputError, match="decimal commas"):
        read("0,5", "1.200")
    for cell in ("", "-1", "nan", "inf", "1,200", "high"):
        with pytest.raises(InputError, match="row 3: the weight in 'w'"):
            read("1", cell)


def test_the_heavier_of_two_rows_wins(train, tmp_path):
    for heavy in ("a", "b"):
        rows = [{"text": "play jazz", "label": label, "w": 9 if label == heavy else 1} for label in "ab" * 4]
        (tmp_path / "rows.json").write_text(json.dumps(rows), encoding="utf-8")
        explain = train(tmp_path / "rows.json", weight_column_name="w", max_steps=1)
        assert explain.probabilities("play jazz")[heavy] > 0.6
