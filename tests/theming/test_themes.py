"""`themes`: the groups, their changes, and the command."""

import csv
import io
import json
import random
from pathlib import Path

import pandas as pd
import pytest
from made_topics import PHRASES, QUARTER, USUAL, TopicPipeline, rows
from scipy.stats import fisher_exact
from tiny import request_rows

import symneural
from symneural import mine, themes
from symneural.cli import main

EXPLAIN = TopicPipeline()
CHECKPOINTS = Path(__file__).parent.parent / "checkpoints"
WIFI = "internet down again"


def changes(data, **options):
    found = themes(EXPLAIN, data, **options)["changes"]
    return [(one["theme"], one["period"], one["group"], one["before"]["count"], one["after"]["count"]) for one in found]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The command's first words, for a CSV file of these rows."""

    def write(data):
        pd.DataFrame(data).to_csv(tmp_path / "in.csv", index=False)
        return ["themes", "model", "--input", tmp_path / "in.csv"]

    monkeypatch.setattr("symneural.cli.themes.load_pipeline", lambda *_: EXPLAIN)
    return write


def test_texts_fall_together_by_their_strongest_phrase_and_the_counts_add_up():
    more = ["no internet on board, we left late, lovely meal", "the seat is sticky", "Is it far?", " "]
    found = themes(EXPLAIN, rows(wifi=5, delay=4, crew=4) + [{"text": text} for text in more])
    bad, good = found["labels"]
    assert (bad["label"], bad["count"], bad["other"], good["count"], good["other"]) == ("bad", 11, 1, 5, 1)
    assert [(theme["count"], theme["rows"]) for theme in bad["themes"]] == [(6, [0, 1, 2, 3, 4, 13]), (4, [5, 6, 7, 8])]
    assert bad["themes"][1]["name"] == "we left late"
    assert len(set(bad["themes"][0]["quotes"]) & set(PHRASES["wifi"])) == 3
    assert found["texts"] == 16 and found["notes"] == ["1 row(s) have no text, and do not count."]


def test_a_large_label_is_grouped_by_a_sample_whatever_the_order_of_the_rows(monkeypatch):
    monkeypatch.setattr("symneural.grouping.clusters._MOST_LINKED", 60)
    texts = [f"{row['text']} {number}" for number, row in enumerate(rows(wifi=150, bags=100, delay=50))]
    first, second = (themes(EXPLAIN, own)["labels"][0]["themes"] for own in (texts, texts[::-1]))
    assert [theme["rows"] for theme in first] == [list(range(*ends)) for ends in ((150,), (150, 250), (250, 300))]
    assert [theme | {"rows": 0} for theme in first] == [theme | {"rows": 0} for theme in second]


def test_mine_lists_the_same_groups():
    listed = {(row["label"], row["phrase"]): row["count"] for row in mine(EXPLAIN, QUARTER)}
    labels = themes(EXPLAIN, QUARTER)["labels"]
    assert listed == {(label["label"], theme["name"]): theme["count"] for label in labels for theme in label["themes"]}
    assert len(listed) == 5


def test_a_new_complaint_is_a_change_with_its_counts_and_a_corrected_p_value():
    found = themes(EXPLAIN, [*QUARTER, *rows({"day": None}, wifi=2)], date="Day")
    tests = (2 + 5) * 2  # labels and themes, in the periods that have an earlier one
    assert found["changes"] == [
        {"label": "bad", "theme": WIFI, "by": None, "group": None, "period": "2025-03", "since": "2025-01"}
        | {"before": {"count": 1, "of": 201}, "after": {"count": 20, "of": 120}}
        | {"p_value": pytest.approx(2 * tests * fisher_exact([[20, 100], [1, 200]], "greater").pvalue)}
    ]
    assert found["periods"] == {"2025-01": 100, "2025-02": 101, "2025-03": 120} and found["undated"] == 2


def test_shuffled_dates_seldom_give_a_change():
    rng, alarms = random.Random(0), 0
    for _ in range(20):
        days = rng.sample([row["day"] for row in QUARTER], len(QUARTER))
        alarms += bool(changes([row | {"day": day} for row, day in zip(QUARTER, days, strict=True)], date="day"))
    assert alarms <= 1


@pytest.mark.parametrize(("last", "falls"), [("2025-04-30", True), ("2025-04-29", False)])
def test_a_fall_is_measured_since_the_last_change_and_only_in_a_finished_period(last, falls):
    found = changes([*QUARTER, *rows({"day": last}, **USUAL)], date="day")
    assert found == [(WIFI, "2025-04", None, 20, 0)] * falls + [(WIFI, "2025-03", None, 1, 20)]


def test_fewer_texts_are_no_fall_and_a_lasting_rise_is_told_once():
    april = rows({"day": "2025-04-30"}, bags=6, delay=6, crew=4, food=4, wifi=4)
    assert changes([*QUARTER, *april], date="day") == [(WIFI, "2025-03", None, 1, 20)]


def test_each_column_is_compared_and_two_values_give_one_change():
    data = rows({"plane": "A", "seat": 1}, **USUAL) + rows({"plane": "b", "seat": 2}, **USUAL)
    data += rows({"plane": "B ", "seat": 1}, wifi=10) + rows({"plane": "b.", "seat": 1}, wifi=10)
    data += rows({"plane": None, "seat": 2}, bags=1)
    found = themes(EXPLAIN, data, by=["plane", "seat"])
    assert sorted((one["by"], one["group"], one["theme"], one["after"]["of"]) for one in found["changes"]) == [
        ("plane", "b", WIFI, 120),
        ("seat", "1", WIFI, 120),
    ]
    assert found["notes"] == ["1 text(s) have no value in 'plane', and are not compared by it."]


def test_a_change_within_one_group_is_found_where_the_whole_stays_the_same():
    months = [("A", "01", 0), ("A", "02", 20), ("B", "01", 20), ("B", "02", 0)]
    data = [row for p, m, n in months for row in rows({"plane": p, "day": f"2025-{m}-02"}, **USUAL, wifi=n)]
    assert changes(data, date="day", by="plane") == [(WIFI, "2025-02", "A", 0, 20)]


def test_the_command_gives_json_and_sentences(cli, command):
    words = [*command(QUARTER), "--date", "day"]
    assert json.loads(cli(*words, "--json")) == themes(EXPLAIN, QUARTER, date="day")
    lines = cli(*words, "--top", 2).splitlines()
    assert lines[0] == (
        "“internet down again” (bad) rose in 2025-03: 20 of 120 texts (17%), "
        "against 1 of 201 texts (0.5%) from 2025-01 until then."
    )
    assert ["21", "(1", "more)"] in [line.split() for line in lines]


def test_csv_has_a_line_for_each_text_and_label_and_no_formula(cli, command):
    data = [{"text": text, "theme": "@x"} for text in ["=late, lovely crew"] * 3 + ["Is it far?"]]
    data.insert(1, {})  # an empty row still has a number
    lines = list(csv.reader(io.StringIO(cli(*command(data), "--by", "theme", "--format", "csv"))))
    assert lines[0] == ["row", "text", "label", "theme", "phrase", "theme (input)"]
    assert lines[1] == ["0", "'=late, lovely crew", "bad", "'=late", "'=late", "'@x"]
    assert [line[0] for line in lines[1:]] == list("0022334") and lines[-1][1:5] == ["Is it far?", "", "", ""]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--date", "when"], "There is no column 'when' (--date). Beside the text there are: day."),
        (["--period", "week"], "--period needs --date"),
        (["--date", "day", "--period", "year"], "one of day, week, month, quarter, not 'year'"),
        (["--date", "day"], "'01/02/2025' may be 01 February 2025 (--date_order dmy) or 02 January 2025"),
        (["--output", "themes.pdf"], "there is no format for .pdf"),
    ],
)
def test_wrong_input_gets_one_message(cli_error, command, flags, message):
    assert message in cli_error(*command(rows({"day": "01/02/2025"}, wifi=1)), *flags)


def test_an_export_gives_the_vectors_of_its_checkpoint(tmp_path):
    main(["export", str(CHECKPOINTS / "v4/several_phrases"), str(tmp_path / "export")])
    texts, vectors = [row["text"] for row in request_rows(12)], []
    for folder in (CHECKPOINTS / "v4/several_phrases", tmp_path / "export"):
        explain = symneural.load(folder)
        spans = [span for result in explain(texts, return_vectors=True) for span in result["spans"] if span["text"]]
        vectors.append([value for span in spans for value in span["vector"]])
        alone = explain.readings([spans[-1]["text"]], 1)[0].vector
        assert spans[-1]["vector"] == pytest.approx(alone / (alone @ alone) ** 0.5, abs=1e-4)
        assert not any("vector" in span for result in explain(texts) for span in result["spans"])
    assert vectors[0] == pytest.approx(vectors[1], abs=1e-4)


def test_a_model_without_vectors_groups_by_the_strongest_key_word():
    explain, texts = symneural.load(CHECKPOINTS / "v3/several_reasons"), [row["text"] for row in request_rows(40)]
    labels = themes(explain, texts)["labels"]
    assert any(label["themes"] for label in labels)
    for label in labels:
        assert sum(theme["count"] for theme in label["themes"]) + label["other"] == label["count"]
        assert all(theme["name"] in texts[row] for theme in label["themes"] for row in theme["rows"])
