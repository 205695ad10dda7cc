"""The scores that a training run reports, and its check for collapse."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from ...data import Corpus, Example, InputError
from ...evaluation.scores import result_labels, score_results
from ..arguments import TreeTrainingArguments
from ..rows.task import Task

OWN_METRICS = ("accuracy", "micro_f1", "macro_f1", "matthews_correlation", "span_f1", "loss")
_RATES = ("precision", "recall", "f1")  # in scikit-learn's order
_BUILT_IN = (*OWN_METRICS, *_RATES, "span_precision", "span_recall", "word_coverage")
# The loss rises while the priors are brought in, so it would stop a run that is still learning.
_EARLY_STOPPING_METRIC = "micro_f1"

# On its own training rows, a model that has learned closes this share of the gap between chance and a micro-F1 of 1.
_LEAST_GAIN = 0.2
# With more than this share of all words in labelled spans, the spans are no more than the texts.
_FULL_COVERAGE = 0.97


def _rates(references: Sequence[Any], predictions: Sequence[Any], task: Task) -> dict[str, float]:
    """As `evaluate` gives them: those of the second class if there are two, and otherwise micro-averaged."""
    counted = [1] if task.multi_label or len(task.labels) == 2 else None
    values = precision_recall_fscore_support(
        np.ravel(references), np.ravel(predictions), labels=counted, average="micro", zero_division=0
    )
    return dict(zip(_RATES, map(float, values[: len(_RATES)]), strict=True))


def _load_metric(name: str) -> Any:
    import evaluate  # slow to import

    try:
        return evaluate.load(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--metric_name {name} is neither one of {', '.join(_BUILT_IN)} nor a metric that `evaluate` can load."
        ) from error


def scorer(metric_name: str | None, task: Task) -> Callable[..., dict[str, float]]:
    """A function from the pipeline's results and their examples to our scores, and the one that is named."""
    extra = None if metric_name is None or metric_name in _BUILT_IN else _load_metric(metric_name)

    def encode(names: Sequence[str]) -> Any:
        """Multi-hot, or a class id. A class that the model lacks gets the id after its last."""
        flags = [int(label in names) for label in task.labels]
        return flags if task.multi_label else [*flags, 1].index(1)

    def score(results: Sequence[dict[str, Any]], examples: Sequence[Example]) -> dict[str, float]:
        scores = score_results(results, examples, task.nothing_label)
        if extra is not None or metric_name in _RATES:
            predictions = [encode(result_labels(result)) for result in results]
            references = [encode(example.labels or ()) for example in examples]
            if extra is None:
                scores |= _rates(references, predictions, task)
            else:
                scores |= extra.compute(predictions=predictions, references=references)
        return {name: value for name, value in scores.items() if isinstance(value, int | float)}

    return score


def _trial_scores(score: Callable[..., dict[str, float]], corpus: Corpus, metric_name: str | None) -> list[str]:
    """The names of the scores that the corpus will get, found by scoring its gold labels."""
    results = [
        {"text": row.text, "truncated": False, "spans": []}
        | {"labels": [{"label": name, "score": 1.0} for name in row.labels or ()]}
        for row in corpus.examples
    ]
    try:
        return ["loss", *score(results, corpus.examples)]
    except (ValueError, TypeError, KeyError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"--metric_name {metric_name} cannot score the labels of {corpus.name}: {reason}") from error


def choose_best_metric(
    args: TreeTrainingArguments,
    metric_name: str | None,
    score: Callable[..., dict[str, float]],
    corpora: Mapping[str, Corpus],
) -> None:
    """Set the score that picks the best checkpoint. A metric that cannot be had is refused now, before training."""
    labelled = {role: corpus for role, corpus in corpora.items() if corpus.labelled}
    names = {role: _trial_scores(score, corpus, metric_name) for role, corpus in labelled.items()}
    if "eval" not in names:
        return
    if args.chosen_metric:
        flag, best = "--metric_for_best_model", args.chosen_metric.removeprefix("eval_")
    elif metric_name or args.early_stopping_patience:
        flag, best = "--metric_name", Path(metric_name or _EARLY_STOPPING_METRIC).stem
    else:
        return
    if best.startswith("span_") and "span_f1" not in names["eval"]:
        raise InputError(f"{flag} {best} needs held-out data with gold spans.")
    if best not in names["eval"]:
        raise InputError(f"{flag} {best} is not among the held-out scores: {', '.join(names['eval'])}.")
    args.metric_for_best_model = best
    args.greater_is_better = best != "loss" if args.chosen_direction is None else args.chosen_direction


def chance_f1(examples: Sequence[Example], nothing_label: str | None = None) -> float:
    """The best micro-F1 to be had by giving every text the same label."""
    counts = Counter(label for example in examples for label in example.labels or () if label != nothing_label)
    return 2 * max(counts.values(), default=0) / (len(examples) + counts.total())


def collapse_warning(
    scores: dict[str, float], multi_label: bool, config: Any = None, chance: float = 0.5
) -> str | None:
    """What is wrong with a model that has these scores on its own training rows, if anything is."""
    method = "values" if config is None else config.method
    if scores["micro_f1"] < chance + _LEAST_GAIN * (1 - chance):
        remedies = {"values": ", or a lower --length_prior", "paper": ", or --objective grouped"}
        return (
            f"the decoded labels fit the training rows poorly (micro-F1 {scores['micro_f1']:.2f}, against {chance:.2f} "
            f"by chance). The run is too short or has collapsed: try more epochs"
            f"{remedies.get(method, '')}."
        )
    if scores["word_coverage"] <= _FULL_COVERAGE or method not in ("values", "paper"):  # a short text is one phrase
        return None
    if multi_label:
        advice = "Try a higher --length_prior."
    else:
        advice = "--recipe reasons trains short ones; so does --no_ramp_priors, but it may cost accuracy."
    return f"nearly every word lies in a labelled span, so the spans say little. {advice}"


def health(results: Sequence[dict[str, Any]], scores: dict[str, float]) -> dict[str, float]:
    """What decoding gives on training rows, and by how much the labels' own probabilities promise more accuracy."""
    promised = sum(math.prod(label["score"] for label in result["labels"]) for result in results) / len(results)
    kept = {f"train_{name}": scores[name] for name in ("accuracy", "micro_f1", "word_coverage")}
    return kept | {"train_confidence_gap": promised - scores["accuracy"]}
