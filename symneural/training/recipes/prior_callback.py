"""Bring the span prior into a `Trainer`'s run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from transformers import TrainerCallback

from modeling_symneural.heads.span_prior import WordCosts


def _tokens_and_labels(dataset: Any) -> Iterator[tuple[Any, Any]]:
    for index in range(len(dataset)):
        row = dataset[index]
        labels = np.asarray(row["labels"] if "labels" in row else row["label"])
        yield np.asarray(row["input_ids"]), np.flatnonzero(labels > 0) if labels.ndim else labels[labels >= 0]


def _classifier(model: Any) -> Any:
    """The model inside any wrapper, such as PEFT's, which would keep the attributes that are set on it."""
    return next(module for module in model.modules() if "prior_scale" in vars(module))


class SpanPriorCallback(TrainerCallback):
    """Counts the training set for the word prior, and raises both priors from 0 between two shares of all steps.

    At full strength from the start, a prior ties labels to single cue words before the phrases have been found.
    As they rise, the cost that sends slots to rare words first falls to 0.
    """

    def __init__(self, start: float = 0.15, end: float = 0.3) -> None:
        if not 0 <= start <= end:
            raise ValueError(f"The prior must rise between two points with 0 <= start <= end, not {start} and {end}.")
        self.start, self.end = start, end

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        model, dataset = _classifier(kwargs["model"]), kwargs["train_dataloader"].dataset
        # A stream cannot be counted beforehand.
        if model.head.has_priors and model.config.word_prior and hasattr(dataset, "__len__"):
            model.word_costs = WordCosts(_tokens_and_labels(dataset), model.config.num_labels, model.config.multi_label)

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        progress = state.global_step / state.max_steps
        _classifier(kwargs["model"]).prior_scale = (
            1.0 if progress >= self.end else max(progress - self.start, 0) / (self.end - self.start or 1)
        )

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        _classifier(kwargs["model"]).prior_scale = 1.0
