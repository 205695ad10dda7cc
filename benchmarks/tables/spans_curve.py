"""Draw docs/spans_curve.png from the results of benchmarks.corrections. It needs `pip install matplotlib`.

python -m benchmarks.tables.spans_curve
"""

from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from .teaching import SPAN_ROWS, SPAN_SYSTEMS, SPAN_TASKS, span_runs

PLOT = Path(__file__).parents[2] / "docs" / "spans_curve.png"
_STYLES = {"ours": ("#0072b2", "o-"), "tagger": ("#e69f00", "s--"), "lstm-tagger": ("#666666", "^:")}


def main() -> None:
    tasks = [task for task in SPAN_TASKS if any(span_runs(task, "ours", rows) for rows in SPAN_ROWS)]
    figure = Figure(figsize=(4.6 * len(tasks), 3.4), layout="constrained")
    for task, axes in zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True):
        for system, (colour, line) in _STYLES.items():
            runs = {place: span_runs(task, system, rows) for place, rows in enumerate(SPAN_ROWS)}
            points = {place: 100 * fmean(run["span_f1"] for run in found) for place, found in runs.items() if found}
            if points:
                axes.plot([*points], [*points.values()], line, color=colour, label=SPAN_SYSTEMS[system])
        axes.set(title=SPAN_TASKS[task], xlabel="Training rows with spans", ylabel="Span F1 on test")
        axes.set_xticks(range(len(SPAN_ROWS)), SPAN_ROWS)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
    figure.savefig(PLOT, dpi=110)


if __name__ == "__main__":
    main()
