"""Cores, shares, empty spans, novelty and abstaining, in the terminal and in each kind of file."""

import csv
import io
import json

import pytest
from made_results import DINNER, LUNCH, ON_HOLD, REVIEWS, marked
from pyarrow import parquet
from rich.text import Text
from tiny import TEXTS, everyday

from modeling_symneural import SpanExplanationPipeline
from symneural.rendering.annotation_tools import task_file_parts
from symneural.rendering.palette import COLOURS, Palette
from symneural.rendering.parquet import write_results_parquet
from symneural.rendering.spans import drawn_spans
from symneural.rendering.spreadsheet import write_results_csv
from symneural.rendering.terminal import TerminalWriter

MADE, OLD = ({name: value for name, value in made.items() if name != "tree"} for made in (ON_HOLD, REVIEWS[1]))
EVIDENCE = (
    "service: on *hold*  for *hours* (share 70%); service: what a *hot mess* (share 20%); neutral: (no clear evidence)"
)
AGAINST = "against bad: *Great* pizza (share 100%; 0.99 without it; speaks for good)"
UNLIKE = "this is unlike the texts that the model learned from"


@pytest.mark.parametrize(
    ("markup", "drawn"),
    [
        ("[a|x 0.25] \n[b|x 0.25][c|x 0.25] d", [("a \nbc", 0.75)]),
        ("[a|x 0.5], [b|x 0.5]", [("a", 0.5), ("b", 0.5)]),
        ("[a|x 0.5] [b|y 1] [c|x 0.5]", [("a", 0.5), ("b", 1), ("c", 0.5)]),
    ],
)
def test_only_neighbours_of_one_label_are_joined_and_the_result_is_left_as_it_was(markup, drawn):
    made = marked(markup, empty=["x"])
    assert [(span["text"], span["share"]) for span in drawn_spans(made["text"], made["spans"])] == drawn
    assert made == marked(markup, empty=["x"])


def test_phrases_that_were_read_alone_are_never_joined():
    assert drawn_spans(DINNER["text"], DINNER["spans"]) == DINNER["spans"]


def test_a_pipe_gets_what_each_phrase_does_to_the_score():
    writer = TerminalWriter(output := io.StringIO(), ["bad", "good"])
    writer.write(DINNER)
    writer.write(LUNCH)
    assert output.getvalue().splitlines()[:-1] == [
        DINNER["text"],
        "  bad  0.95  but we *waited* an hour (share 25%; 0.91 without it; the others are enough)",
        "  bad  0.95  and the waiter was *rude* (share 75%; 0.45 without it)",
        f"  {AGAINST}",
        "  phrase: Great pizza (good +2.5, bad -4.0)",
        "  phrase: but we waited an hour (bad +2.0, good -3.0)",
        "  phrase: and the waiter was rude (bad +4.0, good -5.0)",
        "  not given: good  0.04  Great pizza (0.01 without it)",
        "    against it: and the waiter was rude (0.50 without it)",
        "",
        LUNCH["text"],
        "  food   0.90  A cheap and *tasty* lunch (share 100%; 0.02 without it)",
        "  price  0.80  A *cheap* and tasty lunch (share 100%; 0.03 without it)",
    ]


def test_a_pipe_gets_the_evidence_in_words():
    TerminalWriter(output := io.StringIO(), ["service", "neutral"]).write(MADE)
    assert output.getvalue().splitlines()[:-1] == [
        MADE["text"],
        "  service  0.90  on *hold*  for *hours* (share 70%)",
        "  service  0.90  what a *hot mess* (share 20%)",
        "  neutral  0.90  (no clear evidence)",
        f"  needs a look: {UNLIKE}",
        "  more unusual than 97% of the training texts",
    ]


def test_a_terminal_gets_the_cores_in_bold(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    TerminalWriter(output := io.StringIO(), ["service", "neutral"]).write(MADE)
    line = Text.from_ansi(output.getvalue().splitlines()[0])
    assert line.plain == MADE["text"] and "*" not in output.getvalue()
    assert [line.plain[run.start : run.end] for run in line.spans if run.style.bold] == ["hold", "hours", "hot mess"]


def test_csv_has_the_same_columns_with_and_without_the_evidence():
    write_results_csv([MADE, OLD], output := io.StringIO())
    new, old = csv.DictReader(io.StringIO(output.getvalue()))
    assert (
        new["predicted_spans"] == "service: on hold  for hours; service: what a hot mess; neutral: (no clear evidence)"
    )
    added = ["predicted_evidence", "novelty", "abstain", "abstain_reason"]
    assert [new[name] for name in added] == [EVIDENCE, "0.97", "unfamiliar", UNLIKE]
    assert [old[name] for name in added] == ["Food: great  PIZZA", "", "", ""]


def test_csv_ends_with_the_phrases_effects_which_other_models_leave_empty():
    write_results_csv([DINNER, OLD], output := io.StringIO())
    new, old = (list(row.items())[-4:] for row in csv.DictReader(io.StringIO(output.getvalue())))
    assert new == [
        ("predicted_shares", "0.2500; 0.7500"),
        ("predicted_scores_without", "0.9100; 0.4500"),
        ("predicted_against", AGAINST),
        ("alternatives_against", "against good: and the waiter was rude (0.50 without it)"),
    ]
    assert [cell for _, cell in old] == [""] * 4


def test_parquet_keeps_every_field_of_a_model_that_reads_phrases(tokenizer):
    explain = SpanExplanationPipeline(model=everyday(tokenizer, cut_at=","), tokenizer=tokenizer)
    results = explain(TEXTS, top_k=None, return_details=True)
    assert any(other["against"] for result in results for other in result["alternatives"])
    write_results_parquet(results, output := io.BytesIO(), details=True)
    rows = parquet.read_table(output).to_pylist(maps_as_pydicts="strict")
    for holder in (holder for row in rows for holder in (row, *row["alternatives"])):
        assert all(span.pop("rule") is None for span in holder["spans"] + holder["against"])
    assert rows == [{"row": row} | result for row, result in enumerate(results, 1)]


def test_an_annotation_tool_is_told_what_spoke_against_a_label():
    assert AGAINST in json.loads("".join(task_file_parts("doccano", [DINNER])))["model_notes"]


def test_parquet_keeps_the_results_as_they_are_and_its_types_where_they_are_empty():
    tables = []
    for made in (MADE, MADE | {"spans": [], "novelty": None, "abstain": None}):
        write_results_parquet([made], output := io.BytesIO())
        tables.append(parquet.read_table(output))
    assert tables[0].to_pylist() == [{"row": 1} | MADE] and tables[0].schema == tables[1].schema


@pytest.mark.parametrize("tool", ["label-studio", "prodigy", "doccano"])
def test_an_annotation_tool_gets_the_drawn_spans_and_the_rest_in_words(tool):
    task = json.loads("".join(task_file_parts(tool, [MADE])))
    if tool == "label-studio":
        row, spans = task[0]["data"], [region["value"] for region in task[0]["predictions"][0]["result"]]
    elif tool == "prodigy":
        row, spans = task | task["meta"], task["spans"]
    else:
        row, spans = task, [{"start": max(a - 1, 0), "end": b - 1} for a, b, _ in task["label"]]  # past the emoji
    marked_words = [row["text"][span["start"] : span["end"]] for span in spans]
    assert marked_words == [row["text"], "on hold  for hours", "what a hot mess"]  # the first stands for `neutral`
    assert row["model_notes"].startswith(f"{EVIDENCE}; needs a look: {UNLIKE}; more unusual than 97%")
    assert (row["novelty"], row["abstain"]) == (0.97, "unfamiliar")


def test_the_labels_of_one_text_never_share_a_colour():
    names = list(map(str, range(77)))
    palette = Palette(names)
    assert palette.in_one_text(["8", "0", "1"]) == {"8": COLOURS[0], "0": COLOURS[2], "1": COLOURS[1]}
    assert len(set(palette.in_one_text(names).values())) == 77
