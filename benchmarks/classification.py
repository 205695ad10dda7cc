"""Labels and spans from sentence labels alone: the defaults, their ablations, and the paper's comparison systems.

    python -m benchmarks.classification [TASK ...] [--systems default fast ...] [--seeds 42 1 2]

On data with spans, the plain encoders need `pip install captum`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from symneural.training.recipes.recipe import Recipe

from .common import benchmark_parser, run, score_model, stored, write_examples
from .peers import encoders
from .tasks import TASKS

SEEDS = (42, 1, 2)
# The flags of `symneural train`.
_ABLATIONS = {
    "root": "--head root",
    "mimll": "--head mimll",
    "paper-objective": "--objective paper --exclusive none --length_prior 0 --word_prior 0",
    "top-down": "--top_down_layers 2",
    "not-exclusive": "--exclusive none",
    "full-permutation": "--objective full_permutation",
    "random-trees": "--config_overrides parser=random",
    "no-length-prior": "--length_prior 0",
    "no-word-prior": "--word_prior 0",
    "0-leaf-layers": "--leaf_layers 0",
    "6-leaf-layers": "--leaf_layers 6",
}
SYSTEMS = {
    **{name: f"--model_name_or_path {name}" for name in ("default", "fast", "mean-pooled")},
    **{f"{name}-grouped": f"--model_name_or_path {name} --objective grouped" for name in ("deep", "large")},
    **{name: f"--model_name_or_path fast {flags}" for name, flags in _ABLATIONS.items()},
}
PEERS: dict[str, Callable[..., dict[str, Any]]] = {
    "plain": encoders.plain_encoder,
    "plain-fast-head": partial(encoders.plain_encoder, head_rate=3e-3),
    "plain-large": partial(encoders.plain_encoder, encoder=encoders.LARGE_ENCODER, rate=1e-4, head_rate=1e-3),
    "noisy-or": encoders.noisy_or,
}
# What one CPU core can afford.
_LARGE_SCHEDULE = {
    "max_steps": 400,
    "train_sampling_strategy": "random",
    "bf16": True,
    "use_cpu": not torch.cuda.is_available(),
}


def run_folder(work: Path, task: str, system: str, seed: int) -> Path:
    return work / f"{task}-{system}-{seed}"


def measure(data: Path, folder: Path, task: str, system: str, seed: int) -> dict[str, Any]:
    train, held_out = TASKS[task].read(data)
    schedule = {"num_train_epochs": int(Recipe().epochs_for(len(train), 32)), "seed": seed} | TASKS[task].schedule
    if system == "default":  # it takes its own length from the data
        schedule = {"seed": seed}
    if system in ("large-grouped", "plain-large"):
        schedule |= _LARGE_SCHEDULE
    if system in PEERS:
        return PEERS[system](train, held_out, folder, schedule)
    flags = [*(f"--{name}={value}" for name, value in schedule.items()), *SYSTEMS[system].split()]
    metrics = run("train", folder, "--train_file", write_examples(folder, train), *flags)
    return score_model(folder, held_out) | {"seconds": metrics["train_runtime"]}


def trained(data: Path, work: Path, task: str, system: str = "fast", seed: int = SEEDS[0]) -> Path:
    """The folder of a run's model, which is trained first if it is not there."""
    folder = run_folder(work, task, system, seed)
    if not (folder / "config.json").exists():
        measure(data, folder, task, system, seed)
    return folder


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)}; by default all")
    parser.add_argument("--systems", nargs="+", choices=[*SYSTEMS, *PEERS], default=["default"])
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS[:1])
    args = parser.parse_args()
    if unknown := set(args.tasks) - TASKS.keys():
        parser.error(f"there is no task {min(unknown)}")
    for seed in args.seeds:
        for task in args.tasks or TASKS:
            for system in args.systems:
                job = partial(measure, args.data, run_folder(args.work, task, system, seed), task, system, seed)
                stored("classification", f"{task}, {system}, seed {seed}", job, args.again)


if __name__ == "__main__":
    main()
