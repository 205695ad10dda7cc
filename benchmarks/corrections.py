"""What gold spans add: on some of the training rows, and as corrections on top of a trained model.

    python -m benchmarks.corrections [TASK ...] [--systems ours tagger lstm-tagger corrected] [--rows 0 200 all]

Each task, system and number of rows is one run. `corrected` starts from the model of `ours` with 0 rows.
`corrected-with-texts` also gets other training texts, without their labels.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from symneural.data import Example
from symneural.evaluation.scores import result_spans
from symneural.inference import explained, load_pipeline

from .common import benchmark_parser, run, score_model, stored, write_rows
from .peers.tagger import token_tagger
from .tasks import TASKS

ROWS = ("0", "50", "200", "1000", "all")
SYSTEMS = ("ours", "tagger", "lstm-tagger", "corrected", "corrected-with-texts")
CORRECTIONS = 50
_SEARCHED_ROWS = 400  # for wrong spans


def _shuffled(train: Sequence[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(train, len(train))


def _write(folder: Path, examples: Sequence[Example]) -> Path:
    rows = ({"text": row.text, "labels": row.labels, "spans": list(row.spans or ())} for row in examples)
    return write_rows(folder / "train.jsonl", rows)


def with_spans(
    train: Sequence[Example], held_out: Sequence[Example], folder: Path, rows: int, seed: int, *flags: Any
) -> dict[str, float]:
    """All rows have labels, and the first `rows` have spans."""
    examples = [*train[:rows], *(replace(example, spans=None) for example in train[rows:])]
    flags = ("--seed", seed, "--train_on_spans", rows > 0, *flags)
    seconds = run("train", folder, "--train_file", _write(folder, examples), *flags)["train_runtime"]
    return score_model(folder, held_out) | {"seconds": seconds}


def _shown_wrong(folder: Path, examples: Sequence[Example]) -> list[Example]:
    """The rows whose spans are not the gold ones to the character."""
    pairs = explained(load_pipeline(str(folder)), examples, 32)
    return [example for example, result in pairs if sorted(result_spans(result)) != sorted(example.spans or ())]


def corrected(
    train: Sequence[Example], held_out: Sequence[Example], start: Path, folder: Path, seed: int, *flags: Any
) -> dict[str, Any]:
    """Train `start` further on nothing but some rows whose spans it has wrong."""
    wrong = _shown_wrong(start, train[:_SEARCHED_ROWS])[:CORRECTIONS]
    flags = ("--model_name_or_path", start, "--seed", seed, "--train_on_spans", *flags)
    seconds = run("train", folder, "--train_file", _write(folder, wrong), *flags)["train_runtime"]
    return {
        "rows": len(wrong),
        "shown": 1 - len(_shown_wrong(folder, wrong)) / len(wrong),
        "before": score_model(start, held_out),
        "after": score_model(folder, held_out),
        "seconds": seconds,
    }


def measure(data: Path, work: Path, task: str, system: str, rows: str, seed: int) -> dict[str, Any]:
    train, held_out = TASKS[task].read(data)
    train, count = _shuffled(train, seed), len(train) if rows == "all" else int(rows)
    folder = work / f"corrections-{task}-{system}-{rows}-{seed}"
    if system == "ours":
        return with_spans(train, held_out, folder, count, seed) | {"rows": count}
    if system.endswith("tagger"):
        return token_tagger(train[:count], held_out, folder, seed, lstm=system == "lstm-tagger") | {"rows": count}
    start = work / f"corrections-{task}-ours-0-{seed}"
    if not (start / "config.json").exists():
        with_spans(train, held_out, start, 0, seed)
    if system == "corrected":
        return corrected(train, held_out, start, folder, seed)
    texts = write_rows(folder / "texts.jsonl", ({"text": row.text} for row in train[_SEARCHED_ROWS:]))
    return corrected(train, held_out, start, folder, seed, "--unlabelled_file", texts)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", default=["restaurant", "atis-slots"])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="how many rows have spans")
    parser.add_argument("--seeds", type=int, nargs="+", default=[42])
    args = parser.parse_args()
    if unknown := set(args.tasks) - TASKS.keys():
        parser.error(f"there is no task {min(unknown)}")
    for seed in args.seeds:
        for task in args.tasks:
            for system in args.systems:
                for rows in [str(CORRECTIONS)] if system.startswith("corrected") else args.rows:
                    if rows != "0" or system == "ours":
                        job = partial(measure, args.data, args.work, task, system, rows, seed)
                        stored("corrections", f"{task}, {system}, {rows} rows, seed {seed}", job, args.again)


if __name__ == "__main__":
    main()
