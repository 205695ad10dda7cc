"""Explanations as CSV, with a row for each text."""

import json
import tempfile
from collections.abc import Iterable
from typing import Any, TextIO

from .spans import Span, drawn_against, drawn_spans, without_evidence
from .tables import write_csv
from .wording import NO_EVIDENCE, abstain_reason, against_lines, brief_phrases, evidence_lines, path_line

_JOIN = "; "


def _alternative(text: str, other: dict[str, Any]) -> str:
    words = " | ".join(span["text"] for span in drawn_spans(text, other["spans"]))
    return f"{other['label']}: {other['score']:.4f}" + (f" ({words})" if words else "")


def _figures(spans: list[Span], name: str) -> str:
    return _JOIN.join(f"{span[name]:.4f}" for span in spans if name in span)


def _against_alternatives(result: dict[str, Any]) -> str:
    against = {other["label"]: drawn_against(result["text"], other) for other in result.get("alternatives", ())}
    return _JOIN.join(f"against {label}: {brief_phrases(spans)}" for label, spans in against.items() if spans)


def _cells(result: dict[str, Any], nothing_label: str | None) -> dict[str, Any]:
    """Our columns' names are none that the readers take for gold labels or spans."""
    drawn = drawn_spans(result["text"], result["spans"])
    spans = [f"{span['label']}: {span['text']}" for span in drawn]
    spans += [f"{label}: ({NO_EVIDENCE})" for label in without_evidence(result)]
    cells = {name: result[name] for name in ("text", "text_pair") if name in result} | {
        "predicted_labels": _JOIN.join(label["label"] for label in result["labels"]) or nothing_label or "",
        "predicted_scores": _JOIN.join(f"{label['score']:.4f}" for label in result["labels"]),
        "predicted_spans": _JOIN.join(spans),
        "truncated": int(result["truncated"]),
    }
    if "alternatives" in result:
        cells["alternatives"] = _JOIN.join(_alternative(result["text"], other) for other in result["alternatives"])
    if "path" in result:
        cells["predicted_path"] = path_line(result)
    novelty = result.get("novelty")
    return cells | {
        "predicted_evidence": _JOIN.join(evidence_lines(result)),
        "novelty": None if novelty is None else round(novelty, 4),
        "abstain": result.get("abstain"),
        "abstain_reason": abstain_reason(result),
        "predicted_shares": _figures(drawn, "share"),
        "predicted_scores_without": _figures(drawn, "score_without"),
        "predicted_against": _JOIN.join(against_lines(result)),
        "alternatives_against": _against_alternatives(result),
    }


def _cell(value: Any) -> str | float:
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


def write_results_csv(results: Iterable[dict[str, Any]], output: TextIO, nothing_label: str | None = None) -> None:
    """Each result's number, text and predictions, then its `columns`."""
    ours: dict[str, None] = dict.fromkeys(["row", "text"])  # as ordered sets
    theirs: dict[str, None] = {}
    # Any row may bring a new column, so the rows wait on disk until the header is known.
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for number, result in enumerate(results, 1):
            cells, columns = {"row": number} | _cells(result, nothing_label), result.get("columns", {})
            ours |= dict.fromkeys(cells)
            theirs |= dict.fromkeys(columns)
            print(json.dumps([cells, columns]), file=waiting)
        header = list(ours)
        for name in theirs:
            while name in header:
                name += " (input)"
            header.append(name)
        waiting.seek(0)
        rows = (
            [_cell(value) for value in (*map(cells.get, ours), *map(columns.get, theirs))]
            for cells, columns in map(json.loads, waiting)
        )
        write_csv(header, rows, output, digits=None)
