"""Everyday data: the default beside three plain classifiers, with the checks that its spans decide its labels.

    python -m benchmarks.everyday [CUT ...] [--systems default tf-idf ...] [--seeds 42 1 2]

It prints each result as it arrives, and `python -m benchmarks.tables` writes the tables. Choose settings with `--dev`,
which scores the dev rows and stores nothing. For a true figure of peak memory, name one cut and one system.
"""

import resource
import time
from collections.abc import Sequence
from functools import partial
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
    **{preset: f"--model_name_or_path {preset}" for preset in ("fast", "deep")},
}


def explain(pipeline: Any, examples: Sequence[Example]) -> list[dict[str, Any]]:
    return [result for _, result in explained(pipeline, examples, 32)]


def scores_of(pipeline: Any, examples: Sequence[Example], marks: Sequence[Example] = ()) -> dict[str, float]:
    results = explain(pipeline, examples)
    label_scores = score_results(results, examples)
    scores = {name: label_scores[name] for name in ("accuracy", "micro_f1", "macro_f1")}
    scores |= agreement_with_people(results, marks) if marks else {}
    checks = span_checks(results, lambda texts: explain(pipeline, list(map(Example, texts))))
    return scores | checks | phrasing_scores(results)


def train(cut: Cut, folder: Path, *flags: Any) -> dict[str, float]:
    """What the whole command costs, from reading the file to saving the model."""
    start = time.process_time()
    run("train", folder, "--train_file", write_examples(folder, cut.train), *flags)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    return {"cpu_seconds": time.process_time() - start, "peak_gib": peak}


def model_folder(work: Path, name: str, system: str, seed: int) -> Path:
    return work / f"everyday-{name}-{system}-{seed}"


def measure(cut: Cut, folder: Path, system: str, seed: int, dev: bool) -> dict[str, Any]:
    held_out = cut.dev if dev else cut.test
    if dev and cut.dev[0] in cut.train:
        cut = cut._replace(train=[example for example in cut.train if example not in cut.dev])
    if system in PLAIN_CLASSIFIERS:
        return PLAIN_CLASSIFIERS[system](cut.train, held_out, folder, seed)
    costs = train(cut, folder, *OURS[system].split(), "--seed", seed)
    return costs | scores_of(load_pipeline(str(folder)), held_out, cut.marks)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("cuts", nargs="*", metavar="CUT", help=f"of {', '.join(CUTS)}; by default all")
    systems = ["default", *PLAIN_CLASSIFIERS]
    parser.add_argument("--systems", nargs="+", choices=[*OURS, *PLAIN_CLASSIFIERS], default=systems)
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    parser.add_argument("--dev", action="store_true", help="score the dev rows, and store nothing")
    args = parser.parse_args()
    if unknown := set(args.cuts) - CUTS.keys():
        parser.error(f"there is no cut {min(unknown)}")
    for name in args.cuts or CUTS:
        cut = CUTS[name](args.data)
        for system in args.systems:
            for seed in args.seeds:
                folder = model_folder(args.work, name, system, seed)
                job = partial(measure, cut, folder, system, seed, args.dev)
                if args.dev:
                    print(f"{name}, {system}, seed {seed}", job(), flush=True)
                else:
                    stored("everyday", f"{name}, {system}, seed {seed}", job, args.again)


if __name__ == "__main__":
    main()
