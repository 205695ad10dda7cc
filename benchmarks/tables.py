"""Write the tables of docs/benchmarks.md from the stored results.

python -m benchmarks.tables
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
NOT_RUN = "not run"
_ERASURE = ("Comprehensiveness", "at random", "Sufficiency", "at random")
_ORDERS = {"model": "`ranking`", "evidence": "`evidence`"}
TABLES: dict[str, Callable[[], Iterable[Sequence[Any]]]] = {}

Rows = Iterator[Sequence[Any]]


def table(rows: Callable[[], Rows]) -> Callable[[], Rows]:
    """Register a function that yields a header and then rows. Its name marks the table's place in the page."""
    TABLES[rows.__name__] = rows
    return rows


def load(benchmark: str) -> dict[str, Any]:
    path = RESULTS / f"{benchmark}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def spread(values: Iterable[float], scale: float = 100) -> str:
    """The mean, and for several values their standard deviation."""
    scaled = [scale * value for value in values]
    if len(scaled) < 2:
        return f"{scaled[0]:.1f}" if scaled else NOT_RUN
    return f"{fmean(scaled):.1f} ± {stdev(scaled):.1f}"


def percents(result: dict[str, Any], *names: str) -> list[str]:
    return [spread([result[name]]) for name in names]


def seeds(task: str, measure: str, system: str = "default") -> list[float]:
    prefix = f"{task}, seed" if system == "default" else f"{task}, {system}, seed"
    return [run[measure] for name, run in load("classification").items() if name.startswith(prefix)]


def plain_system(task: str) -> str:
    """The plain MiniLM to compare with. The faster head is run where many labels would leave the other underfitted."""
    return "plain-fast-head" if seeds(task, "micro_f1", "plain-fast-head") else "plain"


@table
def spans() -> Rows:
    yield (
        "Test split",
        "Ours",
        "Seeds",
        "Target",
        "The paper's best",
        "Noisy-or",
        "Integrated gradients",
        "Our label F1",
        "The plain encoder's",
    )
    for name, task, target, paper in (
        ("MIT Restaurant", "restaurant", 79, 52.5),
        ("MIT Movie eng", "movie-eng", 77, 57.8),
        ("MIT Movie trivia", "movie-trivia", 79, 70.8),
        ("ATIS slots", "atis-slots", 60, 56.6),
        ("SNIPS slots", "snips-slots", 70, "-"),
    ):
        ours = seeds(task, "span_f1")
        peers = [spread(seeds(task, "span_f1", peer)) for peer in ("noisy-or", plain_system(task))]
        label_f1 = [spread(seeds(task, "micro_f1", system)) for system in ("default", plain_system(task))]
        yield name, spread(ours), len(ours), target, paper, *peers, *label_f1


@table
def labels() -> Rows:
    yield "Data", "Measure", "`default`", "`deep`", "Plain MiniLM", "`large`", "Plain MPNet", "Published"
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
        ("MIT Restaurant test", "restaurant", "micro_f1", "-"),
        ("SNIPS slots dev", "snips-slots-dev", "micro_f1", "-"),
    ):
        systems = ("default", "deep", plain_system(task), "large", "plain-large")
        yield name, f"`{measure}`", *(spread(seeds(task, measure, s)) for s in systems), published


@table
def small_data() -> Rows:
    yield "2,000 rows of", "Span F1", "Noisy-or", "Label F1", "Noisy-or"
    for name, task in (("ATIS slots", "atis-slots-small"), ("SNIPS slots", "snips-slots-small")):
        yield name, *(spread(seeds(task, m, s)) for m in ("span_f1", "micro_f1") for s in ("default", "noisy-or"))


@table
def single_label() -> Rows:
    yield "`--systems`", "SST-2: accuracy", "Words in spans", "SNIPS: accuracy", "Words in spans"
    columns = [(task, measure) for task in ("sst2", "snips") for measure in ("accuracy", "word_coverage")]
    for system in ("default", "no-ramp", "root", "mil"):
        yield system, *(spread(seeds(*column, system)) for column in columns)


@table
def ablations() -> Rows:
    yield "`--systems`", "Restaurant: span F1", "Restaurant: label F1", "Navigate: label F1"
    columns = (("restaurant-dev", "span_f1"), ("restaurant-dev", "micro_f1"), ("navigate", "micro_f1"))
    runs = (name.split(", ") for name in load("classification"))
    for system in ("default", *sorted({run[1] for run in runs if run[0] == "restaurant-dev" and len(run) == 3})):
        yield system, *(spread(seeds(*column, system)) for column in columns)


@table
def shortcuts() -> Rows:
    yield (
        "Data", "Top-4 precision", "Span-label precision", "Exact spans", "Planted rows: this model",
        "Planted rows: a clean model", "Dev accuracy", "Dev accuracy of the clean model",
    )  # fmt: skip
    measures = ["top4_precision", "span_label_precision", "exact_spans"]
    measures += [f"{model}_model_on_{rows}" for rows in ("planted", "dev") for model in ("poisoned", "clean")]
    for name, result in load("shortcut").items():
        yield {"sst2": "SST-2", "cola": "CoLA"}[name], *percents(result, *measures)


@table
def phrases() -> Rows:
    yield "Preset", "Phrases", "Number", "Agreement", "Copying the sentence's label"
    groups = {"phrases": "All", "multi_word": "Of several words", "opposite": "Opposite to their sentence"}
    for preset, result in load("sentiment").items():
        for group, name in groups.items():
            yield f"`{preset}`", name, result[f"{group}_count"], *percents(result, group, f"{group}_by_copying")


def _erasure(scores: dict[str, Any], order: str) -> list[str]:
    cells = ((name, by) for name in ("comprehensiveness", "sufficiency") for by in (order, "random"))
    return [f"{scores[by][name]:.2f}" if by in scores else NOT_RUN for name, by in cells]


@table
def faithfulness() -> Rows:
    yield "Preset", "Sentence accuracy", "Order", *_ERASURE
    for preset, result in load("sentiment").items():
        for order, name in _ORDERS.items():
            yield f"`{preset}`", *percents(result, "sentences"), name, *_erasure(result["faithfulness"], order)


@table
def against_gradients() -> Rows:
    yield "Model", "Order", *_ERASURE
    for system, scores in load("faithfulness").items():
        if system == "plain":
            yield "Plain MiniLM", "Integrated gradients", *_erasure(scores, "model")
        else:
            yield from ((f"`{system}`", name, *_erasure(scores, order)) for order, name in _ORDERS.items())


@table
def induced_trees() -> Rows:
    yield "Gold trees", "Parser", "Chart", "Right-branching", "Random", "Left-branching"
    results = {f"The grammar, {seed}": result for seed, result in load("grammar").items()}
    for name, result in (results | {"Penn Treebank sample": load("pretraining")["treebank"]}).items():
        yield name, *percents(result, "f1_parser", "f1_chart", "f1_right", "f1_random", "f1_left")


@table
def pretraining() -> Rows:
    yield "Run", "Measure", "Value"
    results = load("pretraining")
    wiki = results["wiki"]
    yield "`small` on Wikipedia text", "Held-out `bilm_loss`, nats for each token", f"{wiki['eval_bilm_loss']:.2f}"
    yield "", "Unigram entropy of the held-out text", f"{wiki['eval_unigram_entropy']:.2f}"
    yield "", "Minutes", round(wiki["train_runtime"] / 60)
    if step := results.get("paper-step"):
        yield "`paper`, one update on 1,536 tokens", "Seconds", round(step["seconds"])
        yield "", "Peak memory, GiB", f"{step['peak_gib']:.1f}"


@table
def fine_tuning() -> Rows:
    yield "`small` on MIT Restaurant", "Span F1", "Label F1"
    for name, result in load("pretraining").items():
        if name.startswith("restaurant"):
            yield name.removeprefix("restaurant, "), *percents(result, "span_f1", "micro_f1")


def _ratio(result: dict[str, float] | None) -> str:
    if result is None:
        return NOT_RUN
    digits = 0 if result["median"] > 50 else 1 if result["median"] > 3 else 2
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*(result[k] for k in ("median", "lowest", "highest")), d=digits)


@table
def speed() -> Rows:
    yield "Ratio of times", "Target", "SST-2 dev", "Restaurant test"
    for name, target, part, case in (
        ("Our pipeline / the plain one, batch 32", "≤ 0.7", "pipeline", "batch 32"),
        ("The same at batch 1", "≤ 1.0", "pipeline", "batch 1"),
        ("The same with six leaf layers, batch 32", "≤ 1.3", "pipeline", "six layers, batch 32"),
        ("Integrated gradients / our pipeline", "≥ 100", "post-hoc", "integrated gradients"),
        ("SHAP / our pipeline", "≥ 100", "post-hoc", "SHAP"),
        ("`paper` / bert-base, forward pass", "≤ 0.6", "paper", "forward"),
        ("Our training step / fine-tuning MiniLM", "≤ 0.6", "training", "step"),
        ("Planning and recursions / our training step", "< 0.15", "training", "planning and programs"),
    ):
        yield name, target, *(_ratio(load("speed").get(f"{part}, {t}", {}).get(case)) for t in ("sst2", "restaurant"))


@table
def scaling() -> Rows:
    yield "Pass", "Trees", "Words", "Time", "Peak memory"
    for name, result in load("speed").get("length, sst2", {}).items():
        mode, trees, start = name.replace("from ", "").split(", ")
        yield mode, trees, f"{start} to {int(start) * 10:,}", _ratio(result), f"{result['memory']:.1f}"


@table
def streaming() -> Rows:
    yield "`symneural explain`", "Peak resident memory, MiB"
    yield from ((name, round(peak)) for name, peak in load("speed").get("streaming, restaurant", {}).items())


@table
def listops() -> Rows:
    yield "Model", "Accuracy", "Nangia and Bowman", "F1 with the gold trees", "F1 with left-branching trees"
    for preset, published in (("spinn-pi-nt", 98.7), ("rl-spinn", 64.8), ("st-gumbel", 61.0)):
        if result := load("listops").get(preset):
            trees = [f"{result[name]:.1f}" if name in result else "-" for name in ("f1_gold", "f1_left")]
            yield f"`{preset}`", *percents(result, "accuracy"), published, *trees
    yield "LSTM", NOT_RUN, 74.4, "-", "-"


def _over_runs(analysis: dict[str, Any], *measures: str) -> list[str]:
    return [spread((run[measure] for run in analysis["runs"].values()), 1) for measure in measures]


def _tree_models() -> dict[str, Any]:
    models = {name: result for name, result in load("latent_trees").items() if "dev" in result}
    return models | {f"{name} (Fast-R2D2, Restaurant)": result for name, result in load("stability").items()}


@table
def pair_accuracy() -> Rows:
    yield "Preset", "Dev accuracy", "Test accuracy of the best run"
    for name, result in load("latent_trees").items():
        yield name, spread(result["dev_accuracy"]), *percents(result, "test_accuracy")


@table
def tree_f1() -> Rows:
    yield "Preset", "Self-F1", "Penn Treebank", "SNLI's parses", "Left-branching", "Right-branching"
    for name, result in _tree_models().items():
        dev, treebank = result["dev"], _over_runs(result["treebank"], "f1_gold")
        yield name, f"{dev['self_f1']:.1f}", *treebank, *_over_runs(dev, "f1_gold", "f1_left", "f1_right")


@table
def tree_shapes() -> Rows:
    yield "Preset", "Depth", "First two words", "Last two words", "Negation and the next word"
    for name, result in _tree_models().items():
        yield name, *_over_runs(result["dev"], "depth", "first_two", "last_two", "negation")


@table
def stability() -> Rows:
    yield "Between two seeds, on Restaurant test", "Mean of the three pairs"
    for result in load("stability").values():
        names = ("Span F1 of one against the other", "Rows with the same spans", "Rows with the same labels")
        yield from zip(names, percents(result["explanations"], "span_f1", "same_spans", "same_labels"), strict=True)
        yield "Self-F1 of the trees", f"{result['restaurant']['self_f1']:.1f}"


def filled(page: str) -> str:
    """The page with a fresh table under each line `<!-- table NAME -->`."""

    def render(match: re.Match[str]) -> str:
        header, *rows = TABLES[match[1]]()
        lines = [f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows)]
        return f"<!-- table {match[1]} -->\n" + "".join(lines)

    return re.sub(r"<!-- table (\w+) -->\n(?:\|.*\n)*", render, page)


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
