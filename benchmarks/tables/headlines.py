"""The README's table, which repeats some figures of the others."""

from .cells import NOT_RUN, Rows, spread, table
from .everyday import score_of
from .slots import plain_system, seeds
from .speed import time_ratio


@table
def headlines() -> Rows:
    yield "Measure", "symneural", "Fine-tuned MiniLM", "TF-IDF"
    for cut, name in (
        ("tweets", "Accuracy on tweet sentiment (4,000 rows)"),
        ("banking77", "Accuracy on 77 banking intents (3,000 rows)"),
        ("aspects", "Micro-F1 on restaurant aspects (2,245 rows)"),
    ):
        yield name, *(score_of(cut, system) for system in ("default", "fine-tuned", "tf-idf"))
    systems = ("default", plain_system("restaurant"))
    ours, theirs = (spread(seeds("restaurant", "span_f1", system)) for system in systems)
    yield "Span F1 on MIT Restaurant's slots", ours, f"{theirs}, by integrated gradients", "-"
    for size, name in ((32, "in batches of 32"), (1, "one text at a time")):
        ratio = time_ratio("pipeline", "sst2", f"default, batch {size}")
        yield (
            f"Relative time on SST-2, {name}",
            f"{ratio['median']:.2f}" if ratio else NOT_RUN,
            "1, with no explanation",
            "-",
        )
