"""Tables 1 to 4 of Williams, Drozdov and Bowman (2017): accuracy on sentence pairs, and what the trees are like.

    python -m benchmarks.papers.latent_trees [PRESET ...] [--train F] [--dev F] [--test F] [--treebank F] [FLAG ...]

By default it takes the 1% sample of SNLI, the sample of the Penn Treebank, and small models. For the paper's scale,
name the full corpora and add: --sentences 20000 --word_vectors glove.840B.300d.txt --config_overrides hidden_size=300
"""

import argparse
import random
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from modeling_symneural.text.given_trees import Bracketing
from symneural.data import Example, ReadOptions, read_corpus
from symneural.data.treebanks import read_trees
from symneural.evaluation import score_results
from symneural.evaluation.tree_analysis import analyse_trees
from symneural.inference import explained, load_pipeline

from ..common import benchmark_parser, parse, run, stored, trivial_trees

LEARNED = ("spinn", "spinn-nc", "st-gumbel", "rl-spinn")
CONTROLS = {"left-branching": "left", "right-branching": "right", "balanced": "balanced", "random-trees": "random"}
SMALL = (
    "--config_overrides", "hidden_size=48,tracker_size=32,pair_hidden_size=256", "--num_train_epochs", "3",
    "--per_device_train_batch_size", "64", "--learning_rate", "4e-3", "--parser_learning_rate", "8e-3",
    "--train_sampling_strategy", "group_by_length",
)  # fmt: skip


@cache
def _pairs(path: Path, trees: bool) -> list[Example]:
    examples = read_corpus(path, ReadOptions(tree_column_name="auto" if trees else None)).examples
    return sorted(examples, key=lambda example: len(example.text))


def accuracy(folder: Path, path: Path) -> float:
    pipeline = load_pipeline(str(folder))
    examples = _pairs(path, pipeline.model.config.needs_trees)
    return score_results([result for _, result in explained(pipeline, examples, 256)], examples)["accuracy"]


def tree_measures(models: Sequence[Path], gold: Sequence[Bracketing]) -> dict[str, Any]:
    return analyse_trees({f"run {number}": parse(model, gold) for number, model in enumerate(models, 1)}, gold)


def measure(
    args: argparse.Namespace, preset: str, gru: bool, gold: dict[str, list[Bracketing]], flags: Sequence[str]
) -> dict[str, Any]:
    folders = [args.work / f"pairs-{preset}-{gru}-{seed}" for seed in args.seeds]
    for folder, seed in zip(folders, args.seeds, strict=True):
        model = ["--model_name_or_path", preset, "--leaf_gru", gru, "--seed", seed]
        run("train", folder, "--train_file", args.train, *model, *SMALL, *flags)
    dev = [accuracy(folder, args.dev) for folder in folders]
    result = {"dev_accuracy": dev, "test_accuracy": accuracy(folders[dev.index(max(dev))], args.test)}
    if preset in LEARNED:
        result |= {name: tree_measures(folders, trees) for name, trees in gold.items()}
    elif preset in CONTROLS:
        for name, trees in gold.items():
            runs = {f"run {seed}": trivial_trees(CONTROLS[preset], trees, random.Random(seed)) for seed in args.seeds}
            result[name] = analyse_trees(runs, trees)
    return result


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("presets", nargs="*", default=[*LEARNED, "spinn-pi-nt", *CONTROLS])
    defaults = {
        "train": "snli/snli_1.0_train_0.01.jsonl.gz",
        "dev": "snli/snli_1.0_dev.jsonl.gz",
        "test": "snli/snli_1.0_test.jsonl.gz",
        "treebank": "ptb_sample",
    }
    for name, path in defaults.items():
        parser.add_argument(f"--{name}", type=Path, help=f"by default {path} in the data folder")
    parser.add_argument("--sentences", type=int, default=4000, help="how many of the dev sentences to parse")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    args, flags = parser.parse_known_args()
    results = "latent_trees" if args.train is None else f"latent_trees-{args.train.name.partition('.json')[0]}"
    for name, path in defaults.items():
        setattr(args, name, getattr(args, name) or args.data / path)
    gold = {"dev": read_trees(args.dev)[: args.sentences], "treebank": read_trees(args.treebank)}
    for preset in args.presets:
        for gru in (False,) if preset in CONTROLS else (True, False):
            name = preset if gru else f"{preset}, no leaf GRU"
            stored(results, name, partial(measure, args, preset, gru, gold, flags), args.again)


if __name__ == "__main__":
    main()
