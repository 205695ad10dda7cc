"""Compare a classifier that was trained further with the one that it started from, on the old classes.

The labelled rows show how it does on the classes that they have. For the others, there are only texts of which the old
model was sure.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from scipy.stats import binomtest

from modeling_symneural.classifier.modeling_symneural import SymNeuralForSequenceClassification
from modeling_symneural.pipeline.pipeline_span_explanation import SpanExplanationPipeline

from ...data import Example, InputError
from ...data.bracketed import bundled_texts
from ...evaluation.scores import result_labels
from ...evaluation.training_rows import new_rows
from ...loading import load_tokenizer
from ..notices import warn
from ..run_plan import Run
from ..storage.output_folder import holds_model
from .keeping import kept_classes, thin_labels

_MOST_ROWS, _MOST_TEXTS = 400, 600  # that a model reads for one check
_LEAST_ROWS = 10  # to judge by
_SURE, _TEXTS_OF_A_LABEL = 0.8, 20
# What is much worse: so large a loss of accuracy, or of the old model's surest answers, and by more than noise.
_LOSS_ON_ROWS, _LOSS_ON_TEXTS, _SIGNIFICANT = 0.1, 0.5, 0.05


class Check(NamedTuple):
    """Rows, on which of them the old model was right, and how far the new one's share may fall below that."""

    name: str
    examples: list[Example]
    old_right: list[bool]
    most_loss: float


def _sample(examples: Sequence[Example], most: int) -> list[Example]:
    return random.Random(0).sample(list(examples), min(len(examples), most))


def _results(run: Run, pipeline: Any, examples: Sequence[Example]) -> list[dict[str, Any]]:
    return pipeline([example.item._asdict() for example in examples], batch_size=run.args.per_device_eval_batch_size)


def _right(run: Run, pipeline: Any, examples: Sequence[Example]) -> list[bool]:
    """A label that only one of the models has is a mistake only where it takes the place of a row's own."""
    counted = set(kept_classes(run)) - {run.task.nothing_label}
    return [
        counted.intersection(result_labels(result)).difference(example.unknown_labels)
        == counted.intersection(example.labels or ())
        for result, example in zip(_results(run, pipeline, examples), examples, strict=True)
    ]


def _labelled_rows(run: Run) -> tuple[str, list[Example]]:
    """Those of the old classes: held out from both models if there are enough, and else the training rows."""
    kept = set(kept_classes(run))
    rows = {
        role: [row for row in corpus.examples if row.labels is not None and kept.issuperset(row.labels)]
        for role, corpus in run.corpora.items()
    }
    held_out = new_rows([run.start.classifier], rows.get("eval", []) + rows.get("predict", []))
    return ("held-out", held_out) if len(held_out) >= _LEAST_ROWS else ("training", rows["train"])


def _surest_texts(run: Run, old: Any, labels: Sequence[str]) -> list[Example]:
    """For each label, the texts that the old model is surest to have it, with all the labels that it gives them."""
    texts = _sample(run.rehearsed or [Example(row.text) for row in bundled_texts()], _MOST_TEXTS)
    results = _results(run, old, texts)
    scores = [{label["label"]: label["score"] for label in result["labels"]} for result in results]
    chosen = set[int]()
    for label in labels:
        sure = sorted((-given[label], row) for row, given in enumerate(scores) if given.get(label, 0) >= _SURE)
        chosen.update(row for _, row in sure[:_TEXTS_OF_A_LABEL])
    return [replace(texts[row], labels=tuple(scores[row])) for row in sorted(chosen)]


def old_model_checks(run: Run) -> list[Check]:
    """Call before training, which may remove the checkpoint that the run starts from."""
    config, train = run.start.classifier, run.corpora.get("train")
    if config is None or train is None or not kept_classes(run) or config.sentence_pairs != train.pairs:
        return []
    role, rows = _labelled_rows(run)
    if config.needs_trees and any(row.tree is None for row in rows):
        return []
    model = SymNeuralForSequenceClassification.from_pretrained(run.start.name)
    old = SpanExplanationPipeline(model=model, tokenizer=load_tokenizer(run.start.name), device=run.args.device)
    rows = _sample(rows, _MOST_ROWS)
    checks = [Check(f"{role} rows of the old classes", rows, _right(run, old, rows), _LOSS_ON_ROWS)]
    shown = Counter(label for row in rows for label in row.labels or () if role == "held-out")
    unshown = [label for label in thin_labels(run) if shown[label] < _LEAST_ROWS]
    if unshown and not (train.pairs or config.needs_trees or run.config.given_trees):
        texts = _surest_texts(run, old, unshown)
        checks.append(Check("texts that the old model was sure of", texts, [True] * len(texts), _LOSS_ON_TEXTS))
    return [check for check in checks if len(check.examples) >= _LEAST_ROWS]


def _loss(run: Run, check: Check, pipeline: Any) -> str | None:
    """In words, if the new model is much worse."""
    right, count = _right(run, pipeline, check.examples), len(check.examples)
    changes = Counter(zip(check.old_right, right, strict=True))
    broken, fixed = changes[True, False], changes[False, True]
    if broken - fixed <= check.most_loss * count or binomtest(broken, broken + fixed).pvalue >= _SIGNIFICANT:
        return None
    return f"Of {count} {check.name}, it gets {sum(right)} right, and the old one {sum(check.old_right)}."


def guard_old_classes(run: Run, checks: Sequence[Check], pipeline: Any) -> None:
    """A model that is much worse takes the place of none, in the folder or on the Hub. Elsewhere it gets a warning."""
    if not (losses := [loss for check in checks if (loss := _loss(run, check, pipeline))]):
        return
    found = f"The new model is much worse than {run.start.name} on the old classes. {' '.join(losses)}"
    advice = "Check the rows' labels, and add rows of the old classes or an --unlabelled_file."
    if holds_model(Path(str(run.args.output_dir))) or run.args.push_to_hub:
        raise InputError(
            f"{found} So nothing was replaced. {advice} To have the new model all the same, train into a new folder"
            f"{', without --push_to_hub' if run.args.push_to_hub else ''}."
        )
    warn(run.args, f"{found} {advice}")
