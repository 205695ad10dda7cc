"""Abstaining and auditing."""

from .cells import Rows, load, number, percents, spread, table
from .everyday import CUTS


@table
def new_topics() -> Rows:
    measures = {
        "auroc": "AUROC of `novelty`",
        "auroc_of_top_probability": "AUROC of the top label's probability",
        "known_abstained": "Abstains on known topics",
        "new_abstained": "Abstains on new topics",
        "gibberish_abstained": "Abstains on gibberish",
    }
    yield "Measure", "Value"
    yield from zip(measures.values(), percents(load("trust").get("new topics", {}), *measures), strict=True)


@table
def precision() -> Rows:
    yield "Data", "Right of all texts", "Answered", "Right of those answered"
    for cut in ("banking77", "agnews"):
        result = load("trust").get(f"precision, {cut}", {})
        yield CUTS[cut], *percents(result, "accuracy", "answered", "answered_precision")


@table
def auditing() -> Rows:
    results = load("auditing")
    runs = [run for name, run in results.items() if name.startswith("flipped labels")]
    yield "Ranking", "Changed rows among the top 150", "CPU seconds"
    yield (
        "`symneural audit`",
        spread(run["top_precision"] for run in runs),
        number(results.get("flipped labels, seed 0", {}), "cpu_seconds"),
    )
    yield "The peer", spread(results.get("plain regression", {}).get("by_seed", [])), "-"
