"""A result as the data that the report's scripts read. Nodes are lists, as they make up most of a page."""

import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from .alternatives import kept_alternatives
from .nodes import Outcome, Step, outcomes
from .palette import Palette
from .plain import printable
from .spans import Span, drawn_against, drawn_spans, stressed_cores, strongest_evidence, without_evidence
from .wording import abstain_reason

_DIGITS = 3  # as the page shows a node's probabilities


def _outcome(outcome: Outcome) -> str | list[str]:
    """A label is its name. A step is its words in a list, which no label can be."""
    return [outcome.value] if isinstance(outcome, Step) else outcome


def _tree(nodes: list[dict[str, Any]]) -> list[list[Any]]:
    return [
        [node["start"], node["end"], _outcome(shown), node["parent"], int(node["visited"])]
        + [[[_outcome(outcome), round(probability, _DIGITS)] for outcome, probability in ranked.items()]]
        for node, (shown, ranked) in zip(nodes, outcomes(nodes), strict=True)
    ]


def _cell_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell_text, value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict) else str(value)


def _says_only(cell: str, labels: Sequence[str]) -> bool:
    """Whether a cell holds these labels and no other word, as the column that they were read from does."""
    rest = cell.casefold()
    for label in sorted(map(str.casefold, labels), key=len, reverse=True):
        if label not in rest:
            return False
        rest = rest.replace(label, "")
    return not any(map(str.isalnum, rest))


def _columns(result: dict[str, Any]) -> list[list[Any]]:
    """The name and the text of each filled cell, and whether it only repeats the gold labels."""
    columns = {"text_pair": result.get("text_pair")} | result.get("columns", {})
    cells = {str(name): _cell_text(value) for name, value in columns.items() if value is not None}
    gold = result.get("gold")
    return [[name, cell, int(bool(gold) and _says_only(cell, gold or ()))] for name, cell in cells.items() if cell]


def _places(spans: Iterable[Span]) -> list[list[int]]:
    return [[span["start"], span["end"]] for span in spans]


def _span(text: str, span: Span) -> dict[str, Any]:
    """Its place, the cores to stress, and what the model says of it."""
    figures = {name: span[name] for name in ("share", "score_without", "rule") if name in span}
    labels = {name: span[name] for name in ("label", "against") if name in span}
    return {"place": [span["start"], span["end"]], "stressed": _places(stressed_cores(text, span))} | labels | figures


def _mending_commands(result: dict[str, Any], spans: list[Span], model: str) -> list[str]:
    """For each span that may be wrong, the command that takes it away. Only a phrase that was read alone has one."""

    def argument(text: str) -> str:
        """A space keeps it from passing for a flag."""
        line = " ".join("".join(x if printable(x) == x else " " for x in text).split())
        return f" {line}" if line.startswith("-") else line

    right, commands = [*(result.get("gold") or ()), *result.get("unknown_labels", ())], []
    for span in (span for span in spans if "score_without" in span and span["label"] not in right):
        never = ["--never", argument((span.get("cores") or [span])[0]["text"]), argument(span["label"])]
        change = ["--remove", str(span["rule"])] if "rule" in span else never
        commands.append(shlex.join(["symneural", "rules", model, *change]))
    return list(dict.fromkeys(commands))


def _phrase(phrase: dict[str, Any]) -> list[Any]:
    return [phrase["start"], phrase["end"], [[label, round(value, 1)] for label, value in strongest_evidence(phrase)]]


def page_row(result: dict[str, Any], palette: Palette | None = None, model: str = "MODEL") -> dict[str, Any]:
    """`palette` is shared by the rows of a page, and learns of their labels."""
    palette = palette or Palette()
    text, needed = result["text"], {other["label"] for other in kept_alternatives(result)}
    spans = drawn_spans(text, result["spans"])
    colours = palette.in_one_text([label["label"] for label in result["labels"]])
    palette.add(result.get("gold") or ())
    return {
        "text": text,
        "truncated": result["truncated"],
        "labels": [[label["label"], label["score"], colours[label["label"]]] for label in result["labels"]],
        "spans": [_span(text, span) for span in spans],
        "against": [_span(text, span) for span in drawn_against(text, result)],
        "read": [_phrase(phrase) for phrase in result.get("phrases", ())],
        "commands": _mending_commands(result, spans, model),
        "unexplained": without_evidence(result),
        "abstain": abstain_reason(result),
        "novelty": result.get("novelty"),
        "flips": [
            [flip["start"], flip["end"], flip["from"], flip["label"]]
            for span in spans
            for flip in span.get("flips", ())
        ],
        "alternatives": [
            {
                "label": other["label"],
                "score": other["score"],
                "spans": [_span(text, span) for span in drawn_spans(text, other["spans"])],
                "against": [_span(text, span) for span in drawn_against(text, other)],
                "needed": other["label"] in needed,
            }
            for other in result.get("alternatives", ())
        ],
        "tree": _tree(result.get("tree", [])),
        "gold": result.get("gold"),
        **({"unknown": result["unknown_labels"]} if "unknown_labels" in result else {}),
        "columns": _columns(result),
    }
