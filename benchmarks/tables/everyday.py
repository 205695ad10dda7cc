"""The everyday cuts."""

from typing import Any

from .cells import NOT_RUN, Rows, load, number, percents, table

CUTS = {
    "tweets": "Tweet sentiment",
    "yelp": "Yelp reviews",
    "banking77": "Banking77",
    "banking77-few": "Banking77, 8 rows a class",
    "agnews": "AG News",
    "imdb": "IMDb",
    "sst2": "SST-2",
    "goemotions": "GoEmotions (multi-label)",
    "aspects": "Restaurant aspects (multi-label)",
}
_PEERS = {"fine-tuned": "Fine-tuned MiniLM", "regression": "Regression", "tf-idf": "TF-IDF"}


def run_of(cut: str, system: str = "default") -> dict[str, Any]:
    return load("everyday").get(f"{cut}, {system}, seed 42", {})


def score_of(cut: str, system: str = "default") -> str:
    """Micro-F1, which is the accuracy where each text has one class."""
    return percents(run_of(cut, system), "micro_f1")[0]


def _time_to_peer(cut: str) -> str:
    ours, peer = (run_of(cut, system).get("cpu_seconds") for system in ("default", "fine-tuned"))
    return f"{ours / peer:.2f}" if ours and peer else NOT_RUN


@table
def everyday() -> Rows:
    yield "Data", "symneural", *_PEERS.values(), "CPU seconds", "To the fine-tuned peer's", "GiB"
    for cut, name in CUTS.items():
        costs = number(run_of(cut), "cpu_seconds"), _time_to_peer(cut), number(run_of(cut), "peak_gib", 1)
        yield name, *(score_of(cut, system) for system in ("default", *_PEERS)), *costs


@table
def quicker() -> Rows:
    yield "Data", "Default", "`--leaf_layers 3`", "`--freeze_leaf_encoder true`", "Its CPU seconds"
    for cut, name in CUTS.items():
        if run_of(cut, "3-layers"):
            scores = (score_of(cut, system) for system in ("default", "3-layers", "frozen"))
            yield name, *scores, number(run_of(cut, "frozen"), "cpu_seconds")


@table
def ablation() -> Rows:
    yield "Data", "Variant", "Accuracy", "Words in spans", "Without the spans", "Word F1", "Run F1"
    for name, result in load("ablation").items():
        cut, variant = name.split(", ", 1)
        marks = percents(result, "word_f1", "run_f1") if "word_f1" in result else ["-", "-"]
        yield CUTS[cut], variant, *percents(result, "accuracy", "words_in_spans", "kept_without_spans"), *marks


@table
def span_checks() -> Rows:
    measures = {
        "words_in_spans": "Words in spans",
        "kept_by_spans_alone": "Spans alone",
        "kept_without_spans": "Without the spans",
        "kept_without_random_words": "Without random words",
        "longer_than_a_word": "Spans of several words",
        "no_clear_evidence": "No clear evidence",
    }
    yield "Data", *measures.values()
    for cut, name in CUTS.items():
        yield name, *percents(run_of(cut), *measures)


@table
def people() -> Rows:
    yield "Against a person's marks", "Word F1", "Run F1", "Words marked"
    for cut in ("tweets", "yelp"):
        yield f"{CUTS[cut]}: symneural", *percents(run_of(cut), "word_f1", "run_f1", "cover")
    yield f"{CUTS['yelp']}: a second person", 53.1, 45.6, 26
