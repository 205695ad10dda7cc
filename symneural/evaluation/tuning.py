"""Fit a classifier's temperature, its thresholds and when it is unsure to held-out rows, and set them in its config."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit

from modeling_symneural.label_trees.decoding import chosen_labels
from modeling_symneural.pipeline.results import label_scores as label_probabilities
from modeling_symneural.pipeline.results import sureness

from ..data import Example, InputError
from .abstaining import fit_unsure_threshold
from .calibration import calibration_error, fit_temperature
from .levels import with_whole_labels
from .scores import score_results
from .thresholds import Thresholds, fit_thresholds
from .training_rows import without_training_rows

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline, SymNeuralConfig

_F1 = ("micro_f1", "macro_f1")
_DIGITS = 3  # as a person reads them in config.json; the fit is no finer
_NEAR_CERTAIN = 1e-9  # keeps a converted threshold from rounding to 0 or 1


Result = dict[str, Any]


def _scores(config: "SymNeuralConfig", results: Sequence[Result], examples: Sequence[Example]) -> dict[str, Any]:
    scores = score_results(results, examples, config.nothing_label)
    error = calibration_error(results, examples, config.multi_label)
    return {name: scores[name] for name in _F1} | {"calibration_error": error}


def _relabelled(
    config: "SymNeuralConfig", results: Sequence[Result], logits: np.ndarray, thresholds: np.ndarray | None
) -> list[Result]:
    """The results' labels as other logits and thresholds would give them. Without thresholds only scores change."""
    names = config.label_names
    if thresholds is None:
        given = [[names.index(label["label"]) for label in result["labels"]] for result in results]
    else:
        given = chosen_labels(logits, thresholds.tolist())
    return [
        result | {"labels": [{"label": names[label], "score": float(scores[label])} for label in labels], "spans": []}
        for result, labels, scores in zip(results, given, label_probabilities(config, logits), strict=True)
    ]


def _choose_thresholds(
    fitted: Thresholds, old: np.ndarray, scores_with: Callable[[np.ndarray], dict[str, Any]]
) -> np.ndarray:
    """Those for each label, or else the shared one, if it raises one F1 on these rows and lowers none; or `old`."""
    before = scores_with(old)
    for thresholds in (fitted.by_label.round(_DIGITS), np.full(len(old), round(fitted.shared, _DIGITS))):
        after = scores_with(thresholds)
        gains = [after[name] - before[name] for name in _F1]
        if min(gains) >= 0 and max(gains) > 0:
            return thresholds
    return old


def _is_right(config: "SymNeuralConfig", result: Result, example: Example) -> bool:
    given = {label["label"] for label in result["labels"]}
    unknown = example.unknown_labels if config.multi_label else ()
    return given.difference(unknown) == set(example.labels or ()) - {config.nothing_label}


def _tune_abstention(
    config: "SymNeuralConfig", results: Sequence[Result], logits: np.ndarray, examples: Sequence[Example]
) -> dict[str, Any]:
    """Set `unsure_threshold`. A row on which the model abstains for another reason is not answered either way."""
    sure = np.array([sureness(row, config.multi_label) for row in label_probabilities(config, logits).tolist()])
    right = np.array([_is_right(config, *row) for row in zip(results, examples, strict=True)])
    open_rows = np.array([result["abstain"] in (None, "unsure") for result in results])
    assert config.target_precision is not None
    config.unsure_threshold = fit_unsure_threshold(sure[open_rows], right[open_rows], config.target_precision)
    answered = open_rows & (sure > config.unsure_threshold)
    if not answered.any():
        warnings.warn(
            f"No share of these {len(examples)} rows shows a precision of {config.target_precision:g}, so the model "
            "now abstains on every text. Tune it with more rows or a lower target; a target of 0 ends that.",
            stacklevel=1,
        )
    return {
        "target_precision": config.target_precision,
        "unsure_threshold": config.unsure_threshold,
        "answered": float(answered.mean()),
        "answered_precision": float(right[answered].mean()) if answered.any() else None,
    }


def check_target_precision(target: float | None) -> None:
    if target is not None and not (isinstance(target, int | float) and 0 <= target < 1):
        raise InputError(f"target_precision is a share, at least 0 and below 1, such as 0.95; not {target!r}.")


def tune_pipeline(
    pipeline: "SpanExplanationPipeline",
    examples: Sequence[Example],
    batch_size: int = 32,
    target_precision: float | None = None,
    *,
    keep_temperature: bool = False,
) -> dict[str, Any]:
    """Change the pipeline's model, and return what `symneural tune --json` prints. The model reads each row once.

    Without `target_precision`, the one that the model was last tuned for holds. 0 removes it. Rows that the model
    was trained on are left out.
    """
    check_target_precision(target_precision)
    config = pipeline.model.config
    names, multi_label = config.label_names, config.multi_label
    examples = with_whole_labels(config, examples)
    given, examples = len(examples), without_training_rows([config], examples)
    gold = np.array([[name in (example.labels or ()) for name in names] for example in examples])
    if not gold.any() or any(example.labels is None for example in examples):
        raise InputError(f"Tuning needs rows with gold labels, and some of the model's: {', '.join(names)}.")
    known = np.array([[not (multi_label and name in row.unknown_labels) for name in names] for row in examples])
    readings = pipeline.readings([example.item._asdict() for example in examples], batch_size)
    results = [reading.result for reading in readings]
    before = _scores(config, results, examples)
    logits = np.array([reading.logits for reading in readings], dtype=np.float64) * config.logit_temperature

    # No temperature can make the model right about a class that it lacks. Such rows still count against a precision.
    of_its_classes = np.array([set(row.labels or ()) <= set(config.class_names) for row in examples])
    temperature = round(fit_temperature(logits, gold, multi_label, known & of_its_classes[:, None]), _DIGITS)
    temperature = config.logit_temperature if keep_temperature else temperature
    logits, thresholds = logits / temperature, None
    report: dict[str, Any] = {"rows": len(examples), "training_rows": given - len(examples)}
    report["logit_temperature"] = temperature
    if multi_label and not (config.head == "yield" and config.decoding == "paper"):
        # The thresholds that decide under the new temperature as the present ones do now.
        old = expit(logit(config.thresholds) * config.logit_temperature / temperature)
        thresholds = _choose_thresholds(
            fit_thresholds(logits, gold, known),
            old.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN),
            lambda tried: _scores(config, _relabelled(config, results, logits, tried), examples),
        )
        config.label_thresholds = dict(zip(names, thresholds.tolist(), strict=True))
        report["labels"] = {
            name: {"threshold": threshold, "support": int(support)}
            for (name, threshold), support in zip(config.label_thresholds.items(), gold.sum(0), strict=True)
        }
    config.logit_temperature = temperature
    tuned = _relabelled(config, results, logits, thresholds)
    if target_precision is not None:
        config.target_precision, config.unsure_threshold = target_precision or None, None
    if config.target_precision:
        report |= _tune_abstention(config, tuned, logits, examples)
    after = _scores(config, tuned, examples)
    return report | {"scores": {name: {"before": before[name], "after": after[name]} for name in before}}
