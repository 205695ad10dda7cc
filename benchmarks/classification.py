"""Labels and spans from sentence labels alone, with the defaults of `symneural train`.

python -m benchmarks.classification [NAME ...] [--seeds 42 1 2]
"""

from functools import partial
from pathlib import Path
from typing import Any

from .common import benchmark_parser, evaluate, run, stored

SEEDS = (42, 1, 2)
# The training data, the data to score, and the label column.
TASKS = {
    "restaurant": ("mit/restauranttrain.bio", "mit/restauranttest.bio", "tags"),
    "navigate": ("stanfordlu/navigate_train", "stanfordlu/navigate_dev", "intents"),
    "snips-slots": ("snips/train", "snips/dev", "tags"),
    "movie-eng": ("mit/engtrain.bio", "mit/engtest.bio", "tags"),
    "movie-trivia": ("mit/trivia10k13train.bio", "mit/trivia10k13test.bio", "tags"),
    "atis-slots": ("atis/train", "atis/test", "tags"),
}


def measure(data: Path, folder: Path, name: str, seed: int) -> dict[str, Any]:
    train, test, column = TASKS[name]
    metrics = run("train", folder, "--train_file", data / train, "--label_column_name", column, "--seed", seed)
    return evaluate(folder, data / test, column) | {"seconds": metrics["train_runtime"]}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(TASKS)}; by default all")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    args = parser.parse_args()
    if unknown := set(args.names) - TASKS.keys():
        parser.error(f"there is no task {min(unknown)}")
    for seed in args.seeds:
        for name in args.names or TASKS:
            task = partial(measure, args.data, args.work / f"{name}-{seed}", name, seed)
            stored("classification", f"{name}, seed {seed}", task, args.again)


if __name__ == "__main__":
    main()
