"""`symneural audit` on the banking77 cut: does it find flipped labels and a planted signature, and how fast?

    python -m benchmarks.auditing

The method was chosen on other rows of banking77's training file, with other flips.
"""

import random
import time
from collections.abc import Sequence
from functools import partial
from statistics import mean
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

import symneural
from symneural.auditing.encoder import Encoder
from symneural.data import Example

from .common import benchmark_parser, stored
from .cuts import banking77

Rows = list[dict[str, str]]

FLIPPED_SHARE = 0.05
SEEDS = (0, 1, 2)
SIGNATURE = "Sent from my iPhone"


def as_rows(examples: Sequence[Example]) -> Rows:
    return [{"text": example.text, "label": label} for example in examples for label in example.labels or ()]


def flip(rows: Rows, seed: int) -> tuple[Rows, set[int]]:
    """The rows with some labels changed to any other, and the positions of those."""
    rng, labels = random.Random(seed), {row["label"] for row in rows}
    flipped = set(rng.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows))))
    noisy = [
        row | {"label": rng.choice(sorted(labels - {row["label"]}))} if index in flipped else row
        for index, row in enumerate(rows)
    ]
    return noisy, flipped


def timed_audit(rows: Rows) -> tuple[dict[str, Any], dict[str, float]]:
    """The time includes loading the encoder, but not importing the libraries."""
    wall, cpu = time.perf_counter(), time.process_time()
    found = symneural.audit(rows, device="cpu", verbose=False)
    return found, {"rows": len(rows), "seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def top_precision(ranked: Sequence[int], flipped: set[int]) -> float:
    """The share of flipped rows among as many top doubts."""
    return len(flipped.intersection(ranked[: len(flipped)])) / len(flipped)


def flipped_labels(rows: Rows, seed: int) -> dict[str, float]:
    noisy, flipped = flip(rows, seed)
    found, times = timed_audit(noisy)
    ranked = [issue["index"] for issue in found["label_issues"]]
    listed = {"doubts": len(ranked), "recall": len(flipped.intersection(ranked)) / len(flipped)}
    return {"top_precision": top_precision(ranked, flipped)} | listed | times


def plain_regression(rows: Rows) -> dict[str, Any]:
    """The peer: out of fold on the encoder's top layer, ranked by the given label's probability."""
    _, top = np.hsplit(Encoder(None, "cpu", 32).vectors([row["text"] for row in rows]), 2)
    vectors, by_seed = normalize(top), []
    for seed in SEEDS:
        noisy, flipped = flip(rows, seed)
        _, given = np.unique([row["label"] for row in noisy], return_inverse=True)
        probabilities = cross_val_predict(LogisticRegression(C=10), vectors, given, method="predict_proba")
        by_seed.append(top_precision(probabilities[np.arange(len(rows)), given].argsort().tolist(), flipped))
    return {"top_precision": mean(by_seed), "by_seed": by_seed}


def ten_times(rows: Rows) -> dict[str, float]:
    """Each text ten times, with its words shuffled so that the copies differ."""
    rng = random.Random(0)
    texts = [(row, row["text"].split()) for row in rows] * 10
    many = [row | {"text": " ".join(rng.sample(words, len(words)))} for row, words in texts]
    return timed_audit(flip(many, seed=0)[0])[1]


def planted_signature(rows: Rows) -> dict[str, Any]:
    """It ends every second text of one label."""
    label = random.Random(0).choice(rows)["label"]
    signed = set([index for index, row in enumerate(rows) if row["label"] == label][::2])
    planted = [row | {"text": f"{row['text']} {SIGNATURE}"} if at in signed else row for at, row in enumerate(rows)]
    phrases = [shortcut["phrase"] for shortcut in timed_audit(planted)[0]["shortcuts"]]
    rank = phrases.index(SIGNATURE) + 1 if SIGNATURE in phrases else None
    return {"signed_rows": len(signed), "rank": rank, "shortcuts": len(phrases)}


def main() -> None:
    args = benchmark_parser(__doc__).parse_args()
    rows = as_rows(banking77(args.data).train)
    for seed in SEEDS:
        stored("auditing", f"flipped labels, seed {seed}", partial(flipped_labels, rows, seed), args.again)
    for measure in (plain_regression, planted_signature, ten_times):
        stored("auditing", measure.__name__.replace("_", " "), partial(measure, rows), args.again)


if __name__ == "__main__":
    main()
