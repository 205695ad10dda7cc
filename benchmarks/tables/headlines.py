"""The README's table, which repeats some figures of the others."""

from .cells import NOT_RUN, Rows, load, percents, spread, table
from .everyday import score_of
from .slots import seeds


@table
def headlines() -> Rows:
    yield "Measure", "symneural", "The strongest MiniLM peer", "TF-IDF"
    for cut, name in (
        ("tweets", "Accuracy on tweet sentiment (4,000 rows)"),
        ("banking77", "Accuracy on 77 banking intents (3,000 rows)"),
        ("aspects", "Micro-F1 on restaurant aspects (2,245 rows)"),
    ):
        yield name, *(score_of(cut, system) for system in ("default", "fine-tuned", "tf-idf"))
    ours, theirs = (spread(seeds("restaurant", "span_f1", system)) for system in ("default", "noisy-or"))
    yield "Span F1 on MIT Restaurant's slots", ours, f"{theirs}, by noisy-or", "-"
    deleted = load("faithfulness").get("deletions", {}).get("tweets", {})
    yield "Deleted spans that give the promised score, on tweets", *percents(deleted, "as_promised"), "-", "-"
    for size, name in ((32, "in batches of 32"), (1, "one text at a time")):
        ratio = load("shipping").get("time", {}).get("tweets", {}).get(f"int8, batch {size}")
        ours = f"{ratio['median']:.2f}" if ratio else NOT_RUN
        yield f"Relative time on tweets in int8, {name}", ours, "1, with no explanation", "-"
