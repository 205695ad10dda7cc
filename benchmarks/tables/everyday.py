"""The everyday cuts."""

from typing import Any

from .cells import Rows, load, number, percents, table

CUTS = {
    "tweets": "Tweet sentiment",
    "yelp": "Yelp reviews",
    "banking77": "Banking77",
    "banking77-few": "Banking77, 8 rows a class",
    "agnews": "AG News",
    "imdb": "IMDb",
    "goemotions": "GoEmotions",
    "aspects": "Restaurant aspects",
    "gnad": "German news",
}
_PEERS = {"fine-tuned": "Fine-tuned MiniLM", "regression": "Regression", "tf-idf": "TF-IDF"}


def run_of(cut: str, system: str = "default") -> dict[str, Any]:
    return load("everyday").get(f"{cut}, {system}, seed 42", {})


def score_of(cut: str, system: str = "default") -> str:
    """Micro-F1, which is the accuracy where each text has one class."""
    return percents(run_of(cut, system), "micro_f1")[0]


@table
def everyday() -> Rows:
    yield "Data", "symneural", "Uncut", *_PEERS.values(), "CPU seconds", "GiB"
    for cut, name in CUTS.items():
        costs = number(run_of(cut), "cpu_seconds"), number(run_of(cut), "peak_gib", 1)
        yield name, *(score_of(cut, system) for system in ("default", "uncut", *_PEERS)), *costs


@table
def calibration() -> Rows:
    yield "Mean top score / share right", "100 rows", "500 rows", "All rows"
    for cut, name in CUTS.items():
        runs = [run_of(cut + rows) for rows in ("-100", "-500", "")]
        if all(runs):
            yield name, *(" / ".join(percents(run, "mean_top_score", "top_label_right")) for run in runs)


@table
def span_checks() -> Rows:
    measures = {
        "words_in_spans": "Words in spans",
        "kept_by_spans_alone": "Spans alone",
        "kept_without_spans": "Without the spans",
    }
    yield "Data", *measures.values()
    for cut, name in CUTS.items():
        yield name, *percents(run_of(cut), *measures)


@table
def deletions() -> Rows:
    yield "Data", "The promised way", "Within 0.03 of `score_without`", "Same cuts", "Within 0.03, of those"
    for cut, result in load("faithfulness").get("deletions", {}).items():
        yield CUTS[cut], *percents(result, "promised_way", "as_promised", "same_cuts", "as_promised_with_same_cuts")


@table
def rankings() -> Rows:
    yield "Order of words", "Comprehensiveness", "Sufficiency"
    results = load("faithfulness").get("rankings", {})
    for name, system, order in (
        ("symneural's `ranking`", "symneural", "model"),
        ("symneural's `evidence`", "symneural", "evidence"),
        ("Integrated gradients on a fine-tuned MiniLM", "integrated gradients", "model"),
    ):
        yield name, *percents(results.get(system, {}).get(order, {}), "comprehensiveness", "sufficiency")


@table
def people() -> Rows:
    yield "Against a person's marks", "Word F1", "Run F1", "Words marked"
    for cut in ("tweets", "yelp"):
        yield f"{CUTS[cut]}: spans", *percents(run_of(cut), "word_f1", "run_f1", "cover")
        yield f"{CUTS[cut]}: cores", *percents(run_of(cut), "core_word_f1", "core_run_f1", "core_cover")
    yield f"{CUTS['yelp']}: a second person", 53.1, 45.6, 26


@table
def sparse_slots() -> Rows:
    yield "Three slots of MIT Restaurant", "Label F1", "Span F1"
    yield "The cores of `reasons`", *percents(run_of("sparse-slots"), "micro_f1", "core_span_f1")
    yield "`--recipe values`", *percents(run_of("sparse-slots", "values"), "micro_f1", "span_f1")
