"""Start an additive head from a logistic regression over the leaf encoder's states.

The regression reads the mean of a text's words, so its score is a sum of one share for each word. Those shares become
the words' evidence. With few rows for each class, or long texts, the head would learn less from nothing.
"""

import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from modeling_symneural.backbones.backbone import read_batch
from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.text.model_inputs import pad_rows

from ..runs.task import LabelledRows

_MOST_TOKENS = 500_000  # they bound the time, and fit in the cache of leaves
# The weight of each lower layer beside the top one, and scikit-learn's C. Intents favour the first, topics the last.
_SETTINGS = ((0.3, 30.0), (0.3, 3.0), (1.0, 30.0), (1.0, 3.0))
_LEAST_HELD_OUT = 20  # rows; fewer cannot choose among them
_ITERATIONS = 60  # more do not change the held-out scores
_WORDS_PER_TEXT = 4  # a sample, from which the evidence is scaled
_STRONG_WORDS = 0.3  # the share of all words that get an evidence of 1 or more for their text's label
_SLOPE = 0.25  # about what log X_l gains from a unit of evidence at a word
_OWN_START = 0.1  # the head's own random outputs shrink to this, so as not to drown the regression


def _sample(rows: LabelledRows) -> list[int]:
    labelled = [row for row, example in enumerate(rows.examples) if example.labels is not None]
    order = random.Random(0).sample(labelled, len(labelled))
    tokens = np.cumsum([len(rows.rows[row]["input_ids"]) for row in order])
    return order[: int(np.searchsorted(tokens, _MOST_TOKENS)) + 1]


def _word_features(backbone: Any, texts: Sequence[Sequence[int]]) -> Iterator[tuple[int, np.ndarray]]:
    """Each text's number and its leaves' features [leaves, width], in any order."""
    for part in batches_by_length([len(text) for text in texts], len(texts), BATCH_TOKENS):
        input_ids, mask = pad_rows([texts[row] for row in part])
        batch = read_batch(backbone.config, backbone.get_input_embeddings(), input_ids, mask, None)
        features = backbone.leaves.features(batch).float().cpu().numpy()
        yield from zip(part, np.split(features, batch.units.offsets[1:]), strict=True)


def _factors(means: np.ndarray, layers: int, lower_layers: float) -> np.ndarray:
    """[width]: what brings centred means to a length of about 1, with this weight on each layer below the top."""
    spread = np.sqrt(np.square(means).reshape(len(means), layers, -1).sum(2).mean(0))
    importance = np.array([lower_layers] * (layers - 1) + [1])
    factors = importance / np.linalg.norm(importance) / np.maximum(spread, np.finfo(np.float32).eps)
    return np.repeat(factors, means.shape[1] // layers).astype(np.float32)


def _fit(inputs: np.ndarray, gold: np.ndarray, weights: np.ndarray, inverse_penalty: float) -> LogisticRegression:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")  # few rows are what this is for
        return LogisticRegression(C=inverse_penalty, max_iter=_ITERATIONS).fit(inputs, gold, sample_weight=weights)


def _best_setting(means: np.ndarray, gold: np.ndarray, weights: np.ndarray, layers: int) -> tuple[float, float]:
    """The one of `_SETTINGS` with the best likelihood on every fourth row of each class, fitted on the others."""
    order = np.argsort(gold, kind="stable")
    held_out = np.zeros(len(gold), dtype=bool)
    held_out[order] = (np.arange(len(gold)) - np.searchsorted(gold[order], gold[order])) % 4 == 3
    if held_out.sum() < _LEAST_HELD_OUT:
        return _SETTINGS[0]

    def loss(setting: tuple[float, float]) -> float:
        inputs = means * _factors(means, layers, setting[0])
        fitted = _fit(inputs[~held_out], gold[~held_out], weights[~held_out], setting[1])
        probabilities = fitted.predict_proba(inputs[held_out])
        return log_loss(gold[held_out], probabilities, sample_weight=weights[held_out], labels=fitted.classes_)

    return min(_SETTINGS, key=loss)


def _regression(
    means: np.ndarray, gold: np.ndarray, layers: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes in `gold`, and their weights and biases, which sum to 0 over the classes. means: [texts, width]."""
    centre = means.mean(0)
    lower_layers, inverse_penalty = _best_setting(means - centre, gold, weights, layers)
    factors = _factors(means - centre, layers, lower_layers)
    fitted = _fit((means - centre) * factors, gold, weights, inverse_penalty)
    weight = fitted.coef_ * factors
    bias = fitted.intercept_ - weight @ centre
    if len(fitted.classes_) == 2:
        weight, bias = np.concatenate([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
    return fitted.classes_, weight, bias


@torch.no_grad()
def start_from_regression(model: Any, rows: LabelledRows) -> None:
    """Fill the heads' linear evidence, and set `evidence_scale` so that the model starts near the regression."""
    config, chosen = model.eval().config, _sample(rows)
    gold = np.array([[*rows[row]["labels"].tolist(), 1].index(1) for row in chosen])  # `num_labels` for no label
    if len(set(gold)) < 2:
        return
    rng, width = np.random.default_rng(0), model.head.linear.weight.shape[1]
    means = np.zeros((len(chosen), width), dtype=np.float32)
    words = np.zeros((len(chosen), _WORDS_PER_TEXT, width), dtype=np.float32)
    lengths = []
    for row, features in _word_features(model.symneural.backbone, [rows.rows[row]["input_ids"] for row in chosen]):
        means[row], words[row] = features.mean(0), rng.choice(features, _WORDS_PER_TEXT)
        lengths.append(len(features))

    row_weights = np.ones(len(gold)) if model.class_weights is None else model.class_weights[gold]
    classes, *fitted = _regression(means, gold, len(config.backbone_config.tapped_layers), row_weights)
    weight, bias = np.zeros((config.num_labels + 1, width)), np.zeros(config.num_labels + 1)
    weight[classes], bias[classes] = fitted
    evidence = np.einsum("tkw,tw->tk", words, weight[gold].astype(np.float32)) + bias[gold, None]
    unit = np.quantile(evidence, 1 - _STRONG_WORDS)
    if not unit > 0:  # the regression found nothing, as when all texts are the same
        return
    weight, bias = (weight[:-1] - weight[-1]) / unit, (bias[:-1] - bias[-1]) / unit  # against the empty yield
    for head in filter(None, (model.head, model.chart_head)):
        head.linear.weight.copy_(torch.as_tensor(weight))
        head.linear.bias.copy_(torch.as_tensor(bias))
        head.output.weight *= _OWN_START
    config.evidence_scale = round(float(unit / _SLOPE / np.sqrt(np.median(lengths))), 2)
