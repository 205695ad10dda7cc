"""Start the head for reasons from a logistic regression over the leaf encoder's states.

The regression reads the mean of a text's words, so its score is a sum of one share for each word. Those shares become
the words' evidence. That is what a model needs where labels are scarce: with few rows for each class, or long texts.
Where they are plenty, a head that finds the strong words by itself is more accurate, so the regression fades out.
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.backbones.backbone import read_batch
from modeling_symneural.heads.baseline_heads import plain_losses
from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.text.model_inputs import pad_rows

from ..runs.task import LabelledRows

_MOST_TOKENS, _MOST_ROWS_PER_LABEL = 500_000, 300
# The weight of each lower layer beside the top one, and the inverse penalty. Intents favour the first, topics the last.
_SETTINGS = ((0.3, 30.0), (1.0, 3.0))
_ITERATIONS = 50
_FULL_EVIDENCE = 0.7  # at full trust, the root mean square of a word's evidence for its text's labels


def _sample(rows: LabelledRows) -> list[int]:
    labelled = [row for row, example in enumerate(rows.examples) if example.labels is not None]
    # By content and not by place, so that a few rows more or less hardly change the sample.
    order = sorted(labelled, key=lambda row: hash(tuple(rows.rows[row]["input_ids"])))
    tokens = np.cumsum([len(rows.rows[row]["input_ids"]) for row in order])
    return order[: min(int(np.searchsorted(tokens, _MOST_TOKENS)) + 1, _MOST_ROWS_PER_LABEL * len(rows.label2id))]


def _word_features(backbone: Any, texts: Sequence[Sequence[int]]) -> Iterator[tuple[int, Tensor]]:
    """Each text's number and its leaves' features [leaves, width], in any order."""
    for part in batches_by_length([len(text) for text in texts], len(texts), BATCH_TOKENS):
        batch = read_batch(backbone.config, backbone.get_input_embeddings(), *pad_rows([texts[i] for i in part]), None)
        yield from zip(
            part, backbone.leaves.features(batch).float().cpu().split(batch.units.counts.tolist()), strict=True
        )


class _Problem:
    """Labels [texts, labels], with -100 for those that are unknown, from the centred means of the texts' features."""

    def __init__(self, means: Tensor, labels: Tensor, weights: Tensor, layers: int, multi_label: bool) -> None:
        self.means, self.labels, self.weights, self.multi_label = means, labels.numpy(), weights, multi_label
        self.spreads = means.square().unflatten(1, (layers, -1)).sum(2).mean(0).sqrt().clamp(min=1e-6)

    def loss(self, weight: Tensor, bias: Tensor, rows: np.ndarray) -> Tensor:
        logits, labels = F.linear(self.means[rows], weight, bias), self.labels[rows]
        return plain_losses(logits, labels == 1, self.multi_label, labels < 0) @ self.weights[rows] / len(rows)

    @torch.enable_grad()
    def fit(self, rows: np.ndarray, lower_layers: float, inverse_penalty: float) -> tuple[Tensor, Tensor]:
        """The weight and the bias. The penalty is for inputs of a length of about 1."""
        importance = F.normalize(torch.tensor([lower_layers] * (len(self.spreads) - 1) + [1.0]), dim=0)
        factors = (importance / self.spreads).repeat_interleave(self.means.shape[1] // len(self.spreads))
        weight = torch.zeros(self.labels.shape[1], len(factors), requires_grad=True)
        bias = torch.tensor((self.labels[rows] == 1).mean(0)).float().logit(eps=1e-3).requires_grad_()
        optimizer = torch.optim.LBFGS(
            [weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def penalised() -> Tensor:
            optimizer.zero_grad()
            loss = self.loss(weight * factors, bias, rows) + weight.square().sum() / (2 * inverse_penalty * len(rows))
            loss.backward()
            return loss

        optimizer.step(penalised)
        return weight.detach() * factors, bias.detach()

    def best_setting(self) -> tuple[float, float]:
        """The one of `_SETTINGS` with the best likelihood on every fourth row of each class, fitted on the others."""
        order = np.argsort(self.labels.argmax(1), kind="stable")
        held_out, rest = order[3::4], np.delete(order, np.s_[3::4])
        if not len(held_out):
            return _SETTINGS[0]
        return min(_SETTINGS, key=lambda setting: self.loss(*self.fit(rest, *setting), held_out).item())


@torch.no_grad()
def start_from_regression(model: Any, rows: LabelledRows, trust: float) -> None:
    """Fill the head's linear evidence. `trust`, from 0 to 1, is how strong it is."""
    config, chosen, rng = model.eval().config, _sample(rows), random.Random(0)
    means, words = torch.zeros(2, len(chosen), config.backbone_config.feature_size)
    for row, features in _word_features(model.symneural.backbone, [rows.rows[row]["input_ids"] for row in chosen]):
        means[row], words[row] = features.mean(0), features[rng.randrange(len(features))]
    labels, centre = torch.stack([rows[row]["labels"] for row in chosen]), means.mean(0)
    layers, weights = len(config.backbone_config.tapped_layers), torch.as_tensor(rows.weights[chosen]).float()
    problem = _Problem(means - centre, labels, weights, layers, config.multi_label)
    weight, _ = problem.fit(np.arange(len(chosen)), *problem.best_setting())
    size = ((words - centre) @ weight.T)[labels == 1].square().mean().sqrt()
    if size > 0:  # or else it found nothing, as when all texts are the same
        weight *= trust * _FULL_EVIDENCE / size
        model.head.linear.weight.copy_(weight)
        model.head.linear.bias.copy_(-weight @ centre)
