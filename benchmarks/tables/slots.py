"""Spans and labels on the paper's data sets."""

from .cells import Rows, load, spread, table


def seeds(task: str, measure: str, system: str = "fast") -> list[float]:
    return [run[measure] for name, run in load("classification").items() if name.startswith(f"{task}, {system}, seed")]


def plain_system(task: str) -> str:
    """The plain MiniLM to compare with. The faster head is run where many labels would leave the other underfitted."""
    return "plain-fast-head" if seeds(task, "micro_f1", "plain-fast-head") else "plain"


@table
def spans() -> Rows:
    yield (
        "Test split", "Our span F1", "Noisy-or", "Integrated gradients", "The paper's best",
        "Our label F1", "Fine-tuned MiniLM",
    )  # fmt: skip
    for name, task, paper in (
        ("MIT Restaurant", "restaurant", 52.5),
        ("MIT Movie eng", "movie-eng", 57.8),
        ("MIT Movie trivia", "movie-trivia", 70.8),
        ("ATIS slots", "atis-slots", 56.6),
        ("SNIPS slots", "snips-slots", "-"),
    ):
        systems = ("default", "noisy-or", plain_system(task))
        label_f1 = [spread(seeds(task, "micro_f1", system)) for system in ("default", plain_system(task))]
        yield name, *(spread(seeds(task, "span_f1", system)) for system in systems), paper, *label_f1


@table
def labels() -> Rows:
    yield "Data", "`fast`", "Plain MiniLM", "`large`", "Plain MPNet", "Published"
    for name, task, measure, published in (
        ("SST-2 dev", "sst2", "accuracy", 89.9),
        ("CoLA dev", "cola", "matthews_correlation", 36.7),
        ("SNIPS dev", "snips", "micro_f1", 99.1),
        ("ATIS dev", "atis", "micro_f1", 98.8),
        ("Navigate dev", "navigate", "micro_f1", 90.8),
        ("Schedule dev", "schedule", "micro_f1", 93.8),
        ("Weather dev", "weather", "micro_f1", 97.4),
        ("MixATIS test", "mixatis", "accuracy", 78.3),
        ("MixSNIPS test", "mixsnips", "accuracy", 97.2),
    ):
        systems = ("fast", plain_system(task), "large-grouped", "plain-large")
        yield name, *(spread(seeds(task, measure, s)) for s in systems), published


@table
def ablations() -> Rows:
    yield "`--systems`", "Restaurant: span F1", "Restaurant: label F1", "Navigate: label F1"
    columns = (("restaurant-dev", "span_f1"), ("restaurant-dev", "micro_f1"), ("navigate", "micro_f1"))
    runs = (name.split(", ") for name in load("classification"))
    for system in ("fast", *sorted({run[1] for run in runs if run[0] == "restaurant-dev"} - {"fast"})):
        yield f"`{system}`", *(spread(seeds(*column, system)) for column in columns)
