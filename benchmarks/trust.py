"""When to trust a model: new topics, gibberish, a target precision, and a planted signature.

    python -m benchmarks.trust [--only "new topics" ...]

The precision is measured on the models that `benchmarks.everyday` left in `--work`; any that is missing is trained.
The signs behind `novelty` were chosen on the dev rows of banking77 and tweets.
"""

import random
import string
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from sklearn.metrics import roc_auc_score

from symneural.data import Example
from symneural.evaluation.scores import result_labels
from symneural.evaluation.tuning import tune_pipeline
from symneural.inference import load_pipeline

from .common import benchmark_parser, stored
from .cuts import CUTS, Cut
from .everyday import explain, model_folder, train

SIGNATURE = "Sent from my iPhone"
TARGET_PRECISION = 0.95
_SIGNATURE_LABELS = 10


def gibberish() -> list[Example]:
    rng = random.Random(1)

    def word() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8)))

    return [Example("asdf qwer")] + [Example(" ".join(word() for _ in range(rng.randint(1, 6)))) for _ in range(99)]


def abstained(results: Sequence[dict[str, Any]]) -> float:
    return fmean(result["abstain"] is not None for result in results)


def labels_of(cut: Cut) -> list[str]:
    return sorted({label for example in cut.train for label in example.labels or ()})


def having(labels: Sequence[str], examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if set(example.labels or ()) <= set(labels)]


def trained(folder: Path, cut: Cut, *flags: Any) -> Any:
    train(cut, folder, *flags)
    return load_pipeline(str(folder))


def new_topics(data: Path, work: Path) -> dict[str, float]:
    """Every fourth class of banking77 is left out of training."""
    cut = CUTS["banking77"](data)
    kept = [label for rank, label in enumerate(labels_of(cut)) if rank % 4]
    pipeline = trained(work / "trust-new-topics", cut._replace(train=having(kept, cut.train)))
    known = explain(pipeline, having(kept, cut.test))
    new = explain(pipeline, having(sorted(set(labels_of(cut)) - set(kept)), cut.test))
    is_new = [False] * len(known) + [True] * len(new)
    return {
        "auroc": roc_auc_score(is_new, [result["novelty"] for result in known + new]),
        "auroc_of_top_probability": roc_auc_score(is_new, [-result["labels"][0]["score"] for result in known + new]),
        "known_rows": len(known),
        "new_rows": len(new),
        "known_abstained": abstained(known),
        "new_abstained": abstained(new),
        "gibberish_abstained": abstained(explain(pipeline, gibberish())),
    }


def precision(name: str, data: Path, work: Path) -> dict[str, Any]:
    """Tuned in memory on the dev rows, and scored on the test rows."""
    cut, folder = CUTS[name](data), model_folder(work, name, "default", 42)
    pipeline = load_pipeline(str(folder)) if (folder / "config.json").exists() else trained(folder, cut)
    report = tune_pipeline(pipeline, cut.dev, target_precision=TARGET_PRECISION)
    results = explain(pipeline, cut.test)
    right = [tuple(result_labels(result)) == row.labels for result, row in zip(results, cut.test, strict=True)]
    answered = [hit for hit, result in zip(right, results, strict=True) if result["abstain"] is None]
    scores = {"accuracy": fmean(right), "answered": len(answered) / len(right), "answered_precision": fmean(answered)}
    if pipeline.model.familiarity is not None:  # tuning changes neither of these
        for kind, rows in (("test", results), ("gibberish", explain(pipeline, gibberish()))):
            scores[f"{kind}_abstained_untuned"] = fmean(row["abstain"] not in (None, "unsure") for row in rows)
    return scores | {"dev_answered": report["answered"]}


def planted_signature(data: Path, work: Path) -> dict[str, float]:
    """It ends the training texts of one of ten classes. How many test texts change their label when they get it?"""
    cut = CUTS["banking77"](data)
    labels = random.Random(0).sample(labels_of(cut), _SIGNATURE_LABELS)

    def signed(example: Example) -> Example:
        return replace(example, text=f"{example.text} {SIGNATURE}")

    cut = cut._replace(train=[signed(row) if row.labels == (labels[0],) else row for row in having(labels, cut.train)])
    test = having(labels, cut.test)

    def changed(pipeline: Any, **options: Any) -> int:
        plain, planted = (pipeline([row.text for row in rows], **options) for rows in (test, map(signed, test)))
        return sum(result_labels(one) != result_labels(other) for one, other in zip(plain, planted, strict=True))

    folder, frozen = work / "trust-signature", ("--freeze_leaf_encoder", "true")
    misled = trained(folder, cut, *frozen)
    scores = {"rows": len(test), "changed": changed(misled), "ignored_in_explain": changed(misled, ignore=[SIGNATURE])}
    return scores | {"ignored_in_train": changed(trained(folder, cut, *frozen, "--ignore", SIGNATURE))}


MEASURES: dict[str, Any] = {
    "new topics": new_topics,
    "precision, banking77": partial(precision, "banking77"),
    "precision, agnews": partial(precision, "agnews"),
    "planted signature": planted_signature,
}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    args = parser.parse_args()
    for name in args.only:
        stored("trust", name, partial(MEASURES[name], args.data, args.work), args.again)


if __name__ == "__main__":
    main()
