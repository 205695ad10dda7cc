"""Pretraining, ListOps and the latent-tree models."""

from typing import Any

from .cells import NOT_RUN, Rows, load, percents, spread, table


@table
def induced_trees() -> Rows:
    yield "Gold trees", "Parser", "Chart", "Right-branching", "Random", "Left-branching"
    results = {f"The grammar, {seed}": result for seed, result in load("grammar").items()}
    for name, result in (results | {"Penn Treebank sample": load("pretraining")["treebank"]}).items():
        yield name, *percents(result, "f1_parser", "f1_chart", "f1_right", "f1_random", "f1_left")


@table
def fine_tuning() -> Rows:
    yield "`small` on MIT Restaurant", "Span F1", "Label F1"
    for name, result in load("pretraining").items():
        if name.startswith("restaurant"):
            yield name.removeprefix("restaurant, "), *percents(result, "span_f1", "micro_f1")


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


@table
def latent_trees() -> Rows:
    yield "Preset", "SNLI dev accuracy", "Self-F1", "F1 with the Penn Treebank", "With left-branching trees", "Depth"
    slot_models = {f"{name} on MIT Restaurant": result for name, result in load("stability").items()}
    for name, result in (load("latent_trees") | slot_models).items():
        accuracy = spread(result["dev_accuracy"]) if "dev_accuracy" in result else "-"
        trees = ["-"] * 4  # of a model that is given its trees
        if dev := result.get("dev"):
            treebank = _over_runs(result["treebank"], "f1_gold")
            trees = [f"{dev['self_f1']:.1f}", *treebank, *_over_runs(dev, "f1_left", "depth")]
        yield name, accuracy, *trees
