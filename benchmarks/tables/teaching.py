"""Gold spans, corrections and a new class."""

from typing import Any

from .cells import Rows, load, percents, spread, table
from .everyday import CUTS

SPAN_TASKS = {"restaurant": "MIT Restaurant", "atis-slots": "ATIS slots"}
SPAN_ROWS = ("0", "50", "200", "1000", "all")
SPAN_SYSTEMS = {"ours": "ours", "tagger": "tagger", "lstm-tagger": "tagger with an LSTM"}


def span_runs(task: str, system: str, rows: str) -> list[dict[str, Any]]:
    return [run for name, run in load("corrections").items() if name.startswith(f"{task}, {system}, {rows} rows,")]


@table
def spans_curve() -> Rows:
    yield "Span F1 on test", "Rows with spans: 0", *SPAN_ROWS[1:]
    for task, title in SPAN_TASKS.items():
        for system, name in SPAN_SYSTEMS.items():
            cells = [spread(run["span_f1"] for run in span_runs(task, system, rows)) for rows in SPAN_ROWS]
            yield f"{title}: {name}", cells[0] if system == "ours" else "-", *cells[1:]


@table
def new_class() -> Rows:
    yield "Data", "Beside the new rows", "Recall", "Precision", "Before", "After"
    ways = {
        "old rows": "The old rows",
        "unlabelled texts": "Unlabelled texts",
        "nothing else": "Nothing",
        "from the start": "The old rows, for a new model",
    }
    for cut in ("agnews", "banking77"):
        for way, name in ways.items():
            result = load("new_class").get(f"{cut}/{way}/test", {})
            scores = percents(result, "recall", "precision", "old_classes_before", "old_classes_after")
            yield CUTS[cut], name, *scores
