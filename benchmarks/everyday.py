"""Everyday data: the default beside three plain classifiers, with the checks that its spans decide its labels.

    python -m benchmarks.everyday [CUT ...] [--systems default tf-idf ...] [--seeds 42 1 2] [--rows 100] [--bf16]

It prints each result as it arrives, and `python -m benchmarks.tables` writes the tables. Choose settings with `--dev`,
which scores the dev rows and stores nothing. For a true figure of peak memory, name one cut and one system.
"""

import argparse
import resource
import statistics
import time
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from symneural.data import Example
from symneural.evaluation import score_results
from symneural.evaluation.span_checks import span_checks
from symneural.inference import explained, load_pipeline

from .common import benchmark_parser, run, stored, write_examples
from .cuts import CUTS, Cut
from .measures.people import agreement_with_people
from .measures.phrasing import phrasing_scores
from .peers.plain_classifiers import PLAIN_CLASSIFIERS

# The flags of `symneural train`.
OURS = {
    "default": "",
    "frozen": "--freeze_leaf_encoder true",
    "3-layers": "--leaf_layers 3",
    "uncut": "--config_overrides unit=text",
    "sentences": "--unit sentence",
    "values": "--recipe values",
    **{preset: f"--model_name_or_path {preset}" for preset in ("fast", "deep")},
}


def explain(pipeline: Any, examples: Sequence[Example]) -> list[dict[str, Any]]:
    return [result for _, result in explained(pipeline, examples, 32)]


def label_scores_of(results: Sequence[dict[str, Any]], examples: Sequence[Example]) -> dict[str, float]:
    """`mean_top_score` is that of each text's first label, and `top_label_right` how often that is right."""
    scores = score_results(results, examples)
    tops = [(result["labels"][0], row) for result, row in zip(results, examples, strict=True) if result["labels"]]
    return {name: scores[name] for name in ("accuracy", "micro_f1", "macro_f1", "span_f1") if name in scores} | {
        "mean_top_score": statistics.fmean([label["score"] for label, _ in tops] or [0]),
        "top_label_right": statistics.fmean([label["label"] in (row.labels or ()) for label, row in tops] or [0]),
    }


def scores_of(pipeline: Any, examples: Sequence[Example], marks: Sequence[Example] = ()) -> dict[str, float]:
    results = explain(pipeline, examples)
    scores = label_scores_of(results, examples)
    cores = [result | {"spans": [core for span in result["spans"] for core in span["cores"]]} for result in results]
    of_cores = agreement_with_people(cores, marks) if marks else {}
    if "span_f1" in scores:
        of_cores["span_f1"] = score_results(cores, examples)["span_f1"]
    scores |= {f"core_{name}": value for name, value in of_cores.items()}
    scores |= agreement_with_people(results, marks) if marks else {}
    scores |= span_checks(results, lambda texts: explain(pipeline, list(map(Example, texts))), control=False)
    return scores | phrasing_scores(results)


def train(cut: Cut, folder: Path, *flags: Any) -> dict[str, float]:
    """What the whole command costs, from reading the file to saving the model."""
    start = time.process_time()
    run("train", folder, "--train_file", write_examples(folder, cut.train), *flags)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    return {"cpu_seconds": time.process_time() - start, "peak_gib": peak}


def model_folder(work: Path, name: str, system: str, seed: int) -> Path:
    return work / f"everyday-{name}-{system}-{seed}"


def default_model(args: argparse.Namespace, name: str) -> Any:
    """The pipeline of a cut's default model, which is trained if `--work` lacks it."""
    folder = model_folder(args.work, name, "default", 42)
    if not (folder / "config.json").exists():
        train(CUTS[name](args.data), folder, "--seed", 42)
    return load_pipeline(str(folder), "cpu")


def measure(cut: Cut, folder: Path, system: str, seed: int, dev: bool, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Only the default without `flags` gets the measures of its explanations, which take time."""
    held_out = cut.dev if dev else cut.test
    if dev and cut.dev[0] in cut.train:
        cut = cut._replace(train=[example for example in cut.train if example not in cut.dev])
    if system in PLAIN_CLASSIFIERS:
        return PLAIN_CLASSIFIERS[system](cut.train, held_out, folder, seed)
    costs = train(cut, folder, *OURS[system].split(), "--seed", seed, *flags)
    pipeline = load_pipeline(str(folder))
    if system != "default" or flags:
        return costs | label_scores_of(explain(pipeline, held_out), held_out)
    return costs | scores_of(pipeline, held_out, cut.marks)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("cuts", nargs="*", metavar="CUT", help=f"of {', '.join(CUTS)}; by default all")
    systems = ["default", *PLAIN_CLASSIFIERS]
    parser.add_argument("--systems", nargs="+", choices=[*OURS, *PLAIN_CLASSIFIERS], default=systems)
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    parser.add_argument("--dev", action="store_true", help="score the dev rows, and store nothing")
    parser.add_argument("--rows", type=int, help="train on only the first rows")
    parser.add_argument("--bf16", action="store_true", help="train ours in bf16, which some CPUs do twice as fast")
    args = parser.parse_args()
    if unknown := set(args.cuts) - CUTS.keys():
        parser.error(f"there is no cut {min(unknown)}")
    flags = ["--bf16", "--use_cpu"] * args.bf16
    for name in args.cuts or CUTS:
        cut = CUTS[name](args.data)
        if args.rows:
            cut, name = cut._replace(train=cut.train[: args.rows]), f"{name}-{args.rows}"
        for system, seed in product(args.systems, args.seeds):
            job = partial(measure, cut, model_folder(args.work, name, system, seed), system, seed, args.dev, flags)
            if args.dev:
                print(f"{name}, {system}, seed {seed}", job(), flush=True)
            else:
                stored("everyday", f"{name}, {system}, seed {seed}", job, args.again)


if __name__ == "__main__":
    main()
