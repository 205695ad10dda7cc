"""From the labels that a caller gives to what a head learns from, and from the rows' losses to the batch's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .gold_spans import WordMarks
from .span_prior import WordCosts


@dataclass(frozen=True)
class Supervision:
    """A batch's labels, and what only the yield head learns from."""

    gold: np.ndarray  # [batch, num_labels], boolean
    neutral: Tensor | None  # [batch]
    prior_scale: float
    word_costs: WordCosts | None
    marks: WordMarks | None = None
    probabilities: np.ndarray | None = None  # [batch, num_labels], a teacher's
    unknown: np.ndarray | None = None  # [batch, num_labels], boolean: labels that take no part in the row's loss

    @property
    def wanted(self) -> np.ndarray:
        """[batch, num_labels]: the probabilities that a cross-entropy aims at."""
        return self.gold.astype(np.float64) if self.probabilities is None else self.probabilities


class Targets(NamedTuple):
    """The arguments of the classifier's `forward` that only the loss reads."""

    labels: Tensor
    neutral: Tensor | None
    gold_spans: Tensor | None
    rejected_spans: Tensor | None
    probabilities: Tensor | None
    row_weights: Tensor | None
    loss_floor: float | None

    @property
    def has_spans(self) -> bool:
        return self.gold_spans is not None or self.rejected_spans is not None

    def floored(self, losses: Tensor) -> Tensor:
        return losses if self.loss_floor is None else losses.clamp(min=self.loss_floor)


def _gold_sets(config: Any, labels: Tensor, batch_size: int) -> np.ndarray:
    """[batch, num_labels], boolean. As in Transformers, the first labels seen settle an unset problem type."""
    count = config.num_labels
    values = labels.detach().cpu().double().numpy()
    if values.shape == (batch_size, count) or (count == 1 and values.shape == (batch_size,)):
        if not np.isin(values, (0, 1, -100)).all():
            raise ValueError("Multi-hot labels must be 0 or 1, or -100 for one that is unknown.")
        gold, kind = values.reshape(batch_size, count) == 1, "multi_label_classification"
    elif values.shape in ((batch_size,), (batch_size, 1)):
        if not np.isin(values, [-100, *range(count)]).all():
            raise ValueError(f"Class ids must be whole numbers from 0 to {count - 1}, or -100 to skip a row.")
        gold, kind = values.reshape(-1, 1) == np.arange(count), "single_label_classification"
    else:
        raise ValueError(
            f"labels must be class ids [{batch_size}] or multi-hot [{batch_size}, {count}], not {list(labels.shape)}."
        )
    if config.problem_type is None:
        config.problem_type = kind
        config.check()
    return gold


def supervision_of(model: Any, given: Targets, batch_size: int) -> Supervision:
    config, probabilities = model.config, None
    gold = _gold_sets(config, given.labels, batch_size)
    if given.neutral is not None and config.head != "yield":
        raise ValueError("Neutral texts train φ_NT, which only the head 'yield' has.")
    if given.has_spans and config.head != "yield":
        raise ValueError("Only the head 'yield' learns from spans.")
    if given.probabilities is not None:
        probabilities = given.probabilities.detach().cpu().double().numpy()
        if probabilities.shape != gold.shape or not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise ValueError(f"target_probabilities must have the shape {list(gold.shape)}, and lie in [0, 1].")
    unknown = given.labels.reshape(batch_size, -1).cpu().numpy() == -100
    unknown = unknown if unknown.shape == gold.shape and unknown.any() else None
    return Supervision(gold, given.neutral, model.prior_scale, model.word_costs, None, probabilities, unknown)


def mean_loss(model: Any, losses: Tensor, has_words: Any, target: Supervision, given: Targets) -> Tensor:
    weights = has_words  # a text with none has nothing to learn from
    if model.class_weights is not None:
        weights = weights * (np.column_stack([target.gold, ~target.gold.any(1)]) * model.class_weights).max(1)
    if given.row_weights is not None:
        weights = weights * given.row_weights.cpu().numpy()
    losses = losses * torch.as_tensor(weights, dtype=losses.dtype, device=losses.device)
    counted = (given.labels.reshape(len(losses), -1) != -100).any(1).to(losses.device)
    return (losses * counted).sum() / counted.sum().clamp(min=1)
