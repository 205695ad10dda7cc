"""Make one row of a task that any number of people answered."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..spans import holds_spans
from ..tables import Table, name_key, record_table

UNANSWERED = "that nobody answered"
NO_MAJORITY = "whose answers have no majority"


class Task(NamedTuple):
    """A row of an export: what was shown, and for each question the answer of each person."""

    number: int
    fields: dict[str, Any]
    votes: dict[str, list[Any]]
    no_gold: str | None  # why its answers do not count


def _key(answer: Any) -> str:
    """The order in which a person chose labels does not matter."""
    return str(
        sorted(json.dumps(item, sort_keys=True, default=str) for item in answer) if isinstance(answer, list) else answer
    )


def _majority(answers: list[Any]) -> list[Any]:
    """The answer of more than half, in a list; an empty list if there is none."""
    counts = Counter(map(_key, answers))
    return [answer for answer in answers if 2 * counts[_key(answer)] > len(answers)][:1]


def voted_table(source: Table, tasks: Iterable[Task]) -> Table:
    """A column for each field and each question. Questions of classes come before those of spans as the labels."""
    names: dict[str, str] = {}  # a question is one column, however its name is spelled
    tasks = [
        task._replace(votes={names.setdefault(name_key(name), name): votes for name, votes in task.votes.items()})
        for task in tasks
    ]
    questions = list(names.values())
    of_spans = [q for q in questions if any(holds_spans(vote) for task in tasks for vote in task.votes.get(q, ()))]
    of_labels = [question for question in questions if question not in of_spans] or of_spans
    rows, no_gold = [], {}
    for task in tasks:
        agreed = {question: _majority(answers) for question, answers in task.votes.items() if answers}
        if task.no_gold:
            no_gold[task.number] = task.no_gold
        elif not all(agreed[question] for question in of_labels if question in agreed):
            no_gold[task.number] = NO_MAJORITY
        rows.append((task.number, task.fields | {q: next(iter(agreed.get(q, ())), None) for q in questions}))
    table = record_table(source.name, lambda: rows)
    table.notes, table.answers, table.no_gold = source.notes, of_labels, no_gold
    return table
