"""ListOps (Nangia and Bowman, 2018): arithmetic in which the right tree is known, and needed.

    python -m benchmarks.papers.listops [spinn-pi-nt] [rl-spinn] [st-gumbel] [--split dev] [flags of symneural train]

Training and dev expressions are generated here, and none of them is in the public test set.
"""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from modeling_symneural.text.given_trees import parse_brackets
from symneural.data import Example
from symneural.evaluation import score_results
from symneural.evaluation.tree_analysis import analyse_trees
from symneural.inference import explained, load_pipeline

from ..common import benchmark_parser, parse, run, stored, write_rows

OPERATORS: dict[str, Callable[[Sequence[int]], int]] = {
    "MAX": max,
    "MIN": min,
    "MED": lambda values: int(statistics.median(values)),
    "SM": lambda values: sum(values) % 10,
}
MAX_DEPTH = 20
TRAINING_ROWS = 200000
LONGEST_TRAINING_ROW = 24  # in tokens; ST-Gumbel's cost is quadratic in it
STEPS = {"spinn-pi-nt": 8000, "rl-spinn": 2000, "st-gumbel": 2000}


def expression(rng: random.Random, operators: Sequence[str], depth: int = 1) -> tuple[int, str]:
    """A value and its tree. Operators lack their opening bracket, which a tokenizer would split off."""
    tree = operator = rng.choice(operators)
    values = []
    for _ in range(rng.randint(2, 5)):
        digit = rng.randrange(10)
        nested = depth < MAX_DEPTH and rng.random() < 0.25
        value, part = expression(rng, operators, depth + 1) if nested else (digit, str(digit))
        values.append(value)
        tree = f"( {tree} {part} )"
    return OPERATORS[operator](values), f"( {tree} ] )"


def _example(value: int | str, tree: str) -> Example:
    return Example(" ".join(part for part in tree.split() if part not in "()"), (str(value),), tree=tree)


def generate(seed: int, operators: Sequence[str], excluded: Sequence[Example]) -> Iterator[Example]:
    """With repeats, so that the short expressions, which teach the operators, are frequent."""
    rng, seen = random.Random(seed), {example.text for example in excluded}
    while True:
        if (example := _example(*expression(rng, operators))).text not in seen:
            yield example


def measure(data: Path, folder: Path, preset: str, split: str, flags: Sequence[str]) -> dict[str, Any]:
    lines = (data / "listops" / "test_d20s.tsv").read_text(encoding="utf-8").replace("[", "").splitlines()
    test = [_example(*line.split("\t")) for line in lines]
    # As in the test set, no expression counts twice.
    distinct = {example.text: example for example in islice(generate(1, list(OPERATORS), test), 30000)}
    dev = random.Random(0).sample(list(distinct.values()), 1000)
    # The sum is by far the hardest to learn, so training has it three times as often as each other operator.
    stream = generate(0, [*OPERATORS, "SM", "SM"], test + dev)
    short = (example for example in stream if example.text.count(" ") < LONGEST_TRAINING_ROW)
    given = preset == "spinn-pi-nt"
    rows = ({"text": row.text, "labels": row.labels} | ({"tree": row.tree} if given else {}) for row in short)
    train = write_rows(folder / "train.jsonl", islice(rows, TRAINING_ROWS))
    # One-hot vectors through the leaves' matrix are a learned embedding table.
    words = [*OPERATORS, "]", *"0123456789"]
    vectors = [" ".join([word, *(str(4 * (word == other)) for other in words)]) for word in words]
    (folder / "vectors.txt").write_text("\n".join(vectors), encoding="utf-8")
    metrics = run(
        "train", folder, "--train_file", train, "--model_name_or_path", preset, "--head", "root",
        "--word_vectors", folder / "vectors.txt", "--leaf_gru", "false",
        "--config_overrides", "hidden_size=128,hidden_dropout_prob=0", "--max_steps", STEPS[preset],
        "--per_device_train_batch_size", 128, "--learning_rate", 7e-3, "--weight_decay", 0.05, *flags,
    )  # fmt: skip

    held_out = sorted(test if split == "test" else dev, key=lambda example: len(example.text))
    inputs = held_out if given else [Example(example.text) for example in held_out]
    results = [result for _, result in explained(load_pipeline(str(folder)), inputs, 256)]
    scores = {"accuracy": score_results(results, held_out)["accuracy"], "seconds": metrics["train_runtime"]}
    if not given:
        gold = [parse_brackets(str(example.tree), labelled=False) for example in held_out]
        scores |= analyse_trees({preset: parse(folder, gold)}, gold)["runs"][preset]
    return scores


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("presets", nargs="*", default=list(STEPS))
    parser.add_argument("--split", choices=["test", "dev"], default="test", help="dev scores are printed, not stored")
    args, flags = parser.parse_known_args()
    for preset in args.presets:
        task = partial(measure, args.data, args.work / f"listops-{preset}", preset, args.split, flags)
        if args.split == "dev":
            print(preset, task())
        else:
            stored("listops", preset, task, args.again)


if __name__ == "__main__":
    main()
