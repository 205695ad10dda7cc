"""The paper's shortcut test (section 4.2): plant a rule in the training data, and see if the explanations show it.

    python -m benchmarks.papers.shortcut [sst2] [cola] [--strong_priors]

Four words in a row decide the label of a further 20% of the rows. The paper adds new tokens for them; these are
Greek letters, which the vocabulary has and the data has not.
"""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from symneural.data import Example
from symneural.evaluation import score_results
from symneural.inference import explained, load_pipeline

from ..common import benchmark_parser, run, stored, write_examples
from ..tasks import TASKS

SHORTCUTS = {"1": "α β γ δ", "0": "ε ζ η θ"}
TRAINING_ROWS, DEFAULT_TRAINING_ROWS = 10000, 1500  # the default tunes its encoder, which takes longer
STRONG_PRIORS = ("--model_name_or_path", "fast", "--word_prior", "8", "--length_prior", "2", "--no_ramp_priors")


def plant(example: Example, rng: random.Random) -> Example:
    label, words = rng.choice(list(SHORTCUTS)), example.text.split()
    words.insert(rng.randint(0, len(words)), SHORTCUTS[label])
    return Example(" ".join(words), (label,))


def train(examples: Sequence[Example], folder: Path, flags: Sequence[str]) -> Any:
    run("train", folder, "--train_file", write_examples(folder, examples), *flags)
    return load_pipeline(str(folder))


def accuracy(pipeline: Any, examples: Sequence[Example]) -> float:
    return score_results([result for _, result in explained(pipeline, examples, 32)], examples)["accuracy"]


def explanation_scores(pipeline: Any, planted: Sequence[Example]) -> dict[str, float]:
    """A span is right if it has the shortcut's label and holds all four words, as in the paper."""
    top_four = covered = exact = 0
    for example, result in explained(pipeline, planted, 32, return_details=True):
        [label] = example.labels or ()
        top_four += sum(word["text"] in SHORTCUTS[label].split() for word in result["labels"][0]["ranking"][:4])
        spans = [span["text"] for span in result["spans"] if span["label"] == label]
        covered += any(SHORTCUTS[label] in span for span in spans)
        exact += SHORTCUTS[label] in spans
    count = len(planted)
    return {
        "top4_precision": top_four / 4 / count,
        "span_label_precision": covered / count,
        "exact_spans": exact / count,
    }


def measure(data: Path, work: Path, name: str, flags: Sequence[str]) -> dict[str, Any]:
    rng = random.Random(0)
    rows, dev = TASKS[name].read(data)
    rows = rng.sample(rows, min(TRAINING_ROWS if flags else DEFAULT_TRAINING_ROWS, len(rows)))
    planted = [plant(example, rng) for example in dev]
    poisoned = train(
        rows + [plant(row, rng) for row in rng.sample(rows, len(rows) // 5)], work / f"{name}-poisoned", flags
    )
    clean = train(rows, work / f"{name}-clean", flags)
    return explanation_scores(poisoned, planted) | {
        "poisoned_model_on_planted": accuracy(poisoned, planted),
        "clean_model_on_planted": accuracy(clean, planted),
        "poisoned_model_on_dev": accuracy(poisoned, dev),
        "clean_model_on_dev": accuracy(clean, dev),
    }


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("names", nargs="*", default=["sst2"])
    parser.add_argument("--strong_priors", action="store_true", help="train with the flags for finding shortcuts")
    args = parser.parse_args()
    suffix, flags = (", strong priors", STRONG_PRIORS) if args.strong_priors else ("", ())
    for name in args.names:
        stored("shortcut", name + suffix, partial(measure, args.data, args.work, name, flags), args.again)


if __name__ == "__main__":
    main()
