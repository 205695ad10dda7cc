"""Read what Prodigy's `db-out` writes: tasks with an `answer`, and a `label`, the options in `accept`, or `spans`."""

from collections import Counter
from typing import Any

from ..spans import REJECTED, contradicts, parse_spans
from ..tables import Row, Table
from .votes import NO_MAJORITY

_ANSWERS = ("accept", "reject", "ignore")
_GOLD_COLUMNS: tuple[str, ...] = ("accept", "label", "spans")  # the first that an export has holds its labels


def is_export(table: Table) -> bool:
    if "answer" not in table.columns or {"label", "accept", "spans", "_task_hash"}.isdisjoint(table.columns):
        return False
    answers = [row["answer"] for row in table.head() if row.get("answer")]
    return bool(answers) and all(answer in _ANSWERS for answer in answers)


def _asks_about_span(task: dict[str, Any]) -> bool:
    """Whether the answer is about the span. In the manual views it is about the whole task. Imports have no view."""
    return task.get("_view_id") in ("ner", "spans", None) and task.keys().isdisjoint(("label", "accept"))


def _sort_spans(row: dict[str, Any]) -> None:
    """Part the accepted spans from the rejected. A span with no label only highlights the match of a pattern."""
    spans = row.get("spans")
    if not isinstance(spans, list) or not all(isinstance(span, dict) for span in spans):
        return
    answer = "accept"
    if _asks_about_span(row):
        # Of several spans that were rejected together, nobody knows which was wrong.
        answer = "ignore" if row.get("answer") == "reject" and len(spans) > 1 else row.get("answer", "ignore")
    elif row.get("answer") != "accept":
        spans = []
    labelled = [span for span in spans if "label" in span]
    row["spans"] = [span for span in labelled if span.get("answer", answer) == "accept"]
    rejected = [span for span in labelled if span.get("answer", answer) == "reject"]
    row[REJECTED] = rejected + row[REJECTED] if isinstance(row.get(REJECTED), list) else rejected


def _asks_about_label(task: dict[str, Any]) -> bool:
    return isinstance(task.get("label"), str) and bool(task["label"].strip()) and task.get("accept") is None


def _binary_answers(rows: list[Row]) -> list[list[Row]]:
    """For each text, the rows that say yes or no to one label or one span, the accepted ones first."""
    texts: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row[1].get("answer") != "accept"):
        task, text = row[1], row[1].get("_input_hash")
        if _asks_about_label(task) and task.get("answer") in ("accept", "reject"):
            texts.setdefault(str(task.get("text", row[0]) if text is None else text), []).append(row)
        elif text is not None and _asks_about_span(task) and REJECTED in task:
            texts.setdefault(str(text), []).append(row)
    return list(texts.values())


def _verdicts(tasks: list[dict[str, Any]]) -> dict[str, bool]:
    """By label, what most of the answers say. A tie says nothing."""
    margins: Counter[str] = Counter()
    for task in tasks:
        margins[task["label"]] += 1 if task["answer"] == "accept" else -1
    return {label: margin > 0 for label, margin in margins.items() if margin}


def _merge(answers: list[Row], no_gold: dict[int, str], gold_column: str) -> None:
    """Put a text's answers into its first row. Rejected spans alone do not say which labels a text has."""
    (first_number, first), *others = answers
    of_labels = {number: task for number, task in answers if _asks_about_label(task)}
    if first_number not in of_labels and first.get("answer") != "accept":
        return
    if of_labels:
        first["label"] = first[gold_column] = _verdicts(list(of_labels.values()))
        no_gold.pop(first_number, None)
        if not first["label"]:
            no_gold[first_number] = NO_MAJORITY
    for number, task in others:
        if number in of_labels or task.get("answer") == "accept" or task.get(REJECTED):
            no_gold[number] = "whose answer was added to another row of the same text"
            if REJECTED in task and (REJECTED in first or "spans" not in first):
                for column in ("spans", REJECTED):
                    first[column] = first.get(column, []) + [s for s in task[column] if s not in first.get(column, ())]


def _drop_rejected_boundaries(row: dict[str, Any], place: str) -> None:
    """A rejected span that overlaps an accepted one of its label had wrong ends, and not wrong words."""
    accepted = parse_spans(row["spans"], "", place)
    row[REJECTED] = [span for span in row[REJECTED] if not contradicts(parse_spans([span], "", place)[0], accepted)]


def read(table: Table) -> Table:
    """Binary questions ask about one label or span at a time, so a text gets all the answers that were given for it."""
    rows = list(table.rows)
    no_gold = {number: "that were rejected or ignored" for number, row in rows if row.get("answer") != "accept"}
    for _, task in rows:
        _sort_spans(task)
    for answers in _binary_answers(rows):
        _merge(answers, no_gold, "accept" if "accept" in table.columns else "label")
    rejecting = [row for row in rows if row[1].get(REJECTED) and isinstance(row[1].get("spans"), list)]
    for row in rejecting:
        _drop_rejected_boundaries(row[1], table.place(row))
    columns = list(dict.fromkeys([*table.columns, *([REJECTED] if rejecting else [])]))
    gold = [column for column in _GOLD_COLUMNS if column in columns][:1]
    return Table(table.name, columns, iter(rows), table.notes, gold, no_gold)
