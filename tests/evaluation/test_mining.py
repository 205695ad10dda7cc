"""`mine`: phrases grouped by their cores, and by a column."""

import csv
import io
import json
from types import SimpleNamespace

import pandas as pd
import pytest
from datasets import Dataset
from rendering.made_results import marked

from symneural.data import InputError
from symneural.evaluation.mining import mine_phrases
from symneural.mining import mine

RESULTS = [
    marked("[A long *delay*|bad 0.5], then [another *delay*|bad 0.5]"),
    marked("[Another|bad 0.2] [*Delay*|bad 0.8] today"),
    marked("[*Lost* my bag|bad 1]"),
    marked("Hm", empty=["bad"]),
]
ROWS = [{"text": made["text"], "Month": month} for made, month in zip(RESULTS, [10, 9, 10, None], strict=True)]


class MadePipeline:
    """Gives the results above."""

    model = SimpleNamespace(
        config=SimpleNamespace(
            sentence_pairs=False, needs_trees=False, text_columns=None, text_column_delimiter=None, ignore_pattern=None
        )
    )

    def __call__(self, inputs, **options):
        return [next(made for made in RESULTS if made["text"] == item["text"]) for item in inputs]


@pytest.fixture
def rows_file(tmp_path, monkeypatch):
    monkeypatch.setattr("symneural.cli.mine.load_pipeline", lambda *_: MadePipeline())
    pd.DataFrame(ROWS).to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_spans_with_one_core_count_together_and_empty_ones_not_at_all():
    assert [(row["phrase"], row["count"], row["share"], row["variants"]) for row in mine(MadePipeline(), ROWS)] == [
        ("delay", 2, 0.5, ["another delay", "a long delay"]),
        ("lost", 1, 0.25, ["lost my bag"]),
    ]
    whole = mine(MadePipeline(), [row["text"] for row in ROWS], cores=False)
    assert [(row["phrase"], row["count"]) for row in whole] == [
        ("another delay", 2),
        ("a long delay", 1),
        ("lost my bag", 1),
    ]


def test_spans_without_shares_count_whole_unless_cores_are_asked_for():
    [span] = RESULTS[2]["spans"]
    old = [RESULTS[2] | {"spans": [{name: value for name, value in span.items() if name != "share"}]}]
    assert [mine_phrases(old)[0].phrase, mine_phrases(old, cores=True)[0].phrase] == ["lost my bag", "lost"]


@pytest.mark.parametrize("form", [list, pd.DataFrame, Dataset.from_list])
def test_each_value_of_a_column_gets_its_own_phrases(form):
    found = mine(MadePipeline(), form(ROWS), by="month")
    assert [(row["group"], row["phrase"], row["share"]) for row in found] == [
        ("9", "delay", 1),
        ("10", "delay", 0.5),
        ("10", "lost", 0.5),
    ]


def test_the_command_gives_what_the_function_does(cli, rows_file):
    command = ["mine", "model", "--input", rows_file, "--by", "Month", "--top", 1]
    assert json.loads(cli(*command, "--json")) == mine(MadePipeline(), rows_file, by="Month", top=1)
    assert list(csv.reader(io.StringIO(cli(*command, "--format", "csv")))) == [
        ["Month", "label", "phrase", "count", "share", "example", "variants"],
        ["9", "bad", "delay", "1", "1.0", "Another Delay today", "another delay"],
        ["10", "bad", "delay", "1", "0.5", "A long delay, then another delay", "a long delay; another delay"],
    ]


def test_wrong_input_gets_one_message(cli_error, rows_file):
    message = cli_error("mine", "model", "--input", rows_file, "--by", "week")
    assert message.endswith("There is no column 'week' (--by). Beside the text there are: Month.")
    assert "takes one column" in cli_error("mine", "model", "--input", rows_file, "--by", "Month", "--by", "text")
    assert "only texts" in cli_error("mine", "model", "Hm", "--by", "Month")
    with pytest.raises(ValueError, match="top must be at least 1"):
        mine(MadePipeline(), ROWS, top=-1)
    with pytest.raises(InputError, match="not dict"):
        mine(MadePipeline(), {"text": ["Hm"]})
