"""Explanations as pre-annotations for Label Studio, Prodigy and doccano.

Each tool gets spans alone. A text's labels are those of its spans, so a person has one thing to correct, and cannot
leave a row in which the two disagree. A label that no words carry is a mark over the whole text, which the readers
take for that label alone. The row's other columns travel under `columns`, where none can clash. What a tool cannot
draw, such as cores, it shows in words as `model_notes`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

from ..data import InputError
from ..data.exports.whole_text import WHOLE_TEXT
from ..data.offsets import UTF_16, to_utf_16
from .plain import printable
from .spans import Span, drawn_spans
from .wording import against_lines, evidence_lines, trust_lines

Result = dict[str, Any]

# The names of Label Studio's two tags. Its flat exports call a column after the first, which the readers look for.
_CONTROL, _OBJECT = "label", "text"
_NOTES = "model_notes"


def _whole_text_marks(result: Result) -> list[Span]:
    """One for each label that no drawn span has."""
    text, drawn = result["text"], {span["label"] for span in drawn_spans(result["text"], result["spans"])}
    whole = {"start": len(text) - len(text.lstrip()), "end": len(text.rstrip()), "text": text.strip()}
    return [label | whole for label in result["labels"] if label["label"] not in drawn]


def _marks(result: Result) -> list[Span]:
    return _whole_text_marks(result) + drawn_spans(result["text"], result["spans"])


def _notes(result: Result) -> str:
    lines = evidence_lines(result) + against_lines(result) + trust_lines(result)
    if _whole_text_marks(result):
        lines.append("a mark over the whole text gives its label, and points to no words")
    return "; ".join(lines)


def _row(result: Result) -> dict[str, Any]:
    """What every tool gets of a row. `novelty` and `abstain` are there to sort and filter by."""
    fields = {name: result[name] for name in ("text", "columns", "novelty", "abstain") if name in result}
    edges = [mark[side] for mark in _whole_text_marks(result)[:1] for side in ("start", "end")]
    return fields | {_NOTES: _notes(result), WHOLE_TEXT: edges}


def label_studio_config(labels: Sequence[str]) -> str:
    """The labelling interface of a project that takes `label_studio_task`s."""
    view = ElementTree.Element("View")
    control = ElementTree.SubElement(view, "Labels", name=_CONTROL, toName=_OBJECT)
    for label in labels:
        if printable(label) != label:
            raise InputError(f"The label {label!r} has a control character, which Label Studio's XML cannot hold.")
        ElementTree.SubElement(control, "Label", value=label)
    ElementTree.SubElement(view, "Text", name=_OBJECT, value="$text")
    ElementTree.SubElement(view, "Header", value=f"${_NOTES}", size="5")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def label_studio_task(result: Result) -> dict[str, Any]:
    """The spans are a prediction, which is no gold until a person submits it. Label Studio counts as Python does."""
    regions = [
        {
            "id": f"span{number}",
            "from_name": _CONTROL,
            "to_name": _OBJECT,
            "type": "labels",
            "score": span["score"],
            "value": {"start": span["start"], "end": span["end"], "text": span["text"], "labels": [span["label"]]},
        }
        for number, span in enumerate(_marks(result), 1)
    ]
    return {"data": _row(result), "predictions": [{"model_version": "symneural", "result": regions}]}


def _tokens(text: str, spans: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Tokens as spaCy keeps them: `ws` is one space that follows, and any other white space is a token."""
    from modeling_symneural.text.written_words import WrittenWords  # its patterns are slow to compile

    words = WrittenWords(text)
    edges = {span[side] for span in spans for side in ("start", "end")}
    edges |= {edge for space in re.finditer(r"\s+", text) for edge in space.span()}
    tokens: list[dict[str, Any]] = []
    for start, end in pairwise(sorted({0, len(text), *words.starts, *words.ends, *edges})):
        if tokens and text[start] == " ":
            tokens[-1]["ws"], start = True, start + 1
        if start < end:
            tokens.append({"text": text[start:end], "start": start, "end": end, "id": len(tokens), "ws": False})
    return tokens


def prodigy_task(result: Result) -> dict[str, Any]:
    """With tokens of our own, since Prodigy refuses a span that does not fit those of its tokenizer."""
    drawn = _marks(result)
    tokens = _tokens(result["text"], drawn)
    first, last = ({token[side]: token["id"] for token in tokens} for side in ("start", "end"))
    spans = [
        {name: span[name] for name in ("start", "end", "label")}
        | {"token_start": first[span["start"]], "token_end": last[span["end"]]}
        for span in drawn
    ]
    row = _row(result)
    shown = {_NOTES: row.pop(_NOTES)}  # the card shows what is under `meta`
    return row | {"tokens": tokens, "spans": spans, "meta": shown}


def doccano_task(result: Result) -> dict[str, Any]:
    """doccano counts UTF-16 units. It exports the keys that it does not know, so `offsets` tells the readers."""
    text, row = result["text"], _row(result)
    spans = [[to_utf_16(text, span["start"]), to_utf_16(text, span["end"]), span["label"]] for span in _marks(result)]
    return row | {"label": spans, "offsets": UTF_16, WHOLE_TEXT: [to_utf_16(text, edge) for edge in row[WHOLE_TEXT]]}


TOOLS: dict[str, Callable[[Result], dict[str, Any]]] = {
    "label-studio": label_studio_task,
    "prodigy": prodigy_task,
    "doccano": doccano_task,
}


def task_file_parts(tool: str, results: Iterable[Result]) -> Iterator[str]:
    """The file that a tool imports, in ASCII: one JSON list for Label Studio, and JSON Lines for the others.

    It has no blank texts and no empty spans, which nobody can mark and doccano refuses.
    """
    tasks = (json.dumps(TOOLS[tool](result)) for result in results if result["text"].strip())
    if tool == "label-studio":
        yield "["
        yield from (f"{',' if index else ''}\n{task}" for index, task in enumerate(tasks))
        yield "\n]\n"
    else:
        yield from (f"{task}\n" for task in tasks)
