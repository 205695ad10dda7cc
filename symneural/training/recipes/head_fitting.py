"""Fit a new head on the frozen encoder, before any training step. It is cheap enough to try a few ways of doing so."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.heads.objectives import plain_losses
from modeling_symneural.methods.reasons.evidence import label_logits, text_totals
from modeling_symneural.methods.reasons.phrase_head import INPUT_LENGTH
from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length

from ...evaluation.calibration import fit_temperature
from ..loop.trainers import collate
from ..rows.labelled_rows import LabelledRows
from .described_head import described_layer

_PENALTIES = (3.0, 20.0, 130.0)  # of the weights' squares. Many fine classes favour the first, noisy labels the last.
_LEAST_ODDS = 0.2  # with which a phrase starts for a class
_LEAST_STRAYS = 0.1  # see `_background_candidate`
# These bound the time.
_MOST_TOKENS, _MOST_ROWS_PER_LABEL, _ITERATIONS, _FOLDS, _ENOUGH_HELD_OUT = 500_000, 1000, 60, 4, 500
_CALIBRATED_ROWS = 256
_PART_OF_THE_WAY = 0.8  # see `calibrate`


class _Fit(NamedTuple):
    """A linear layer."""

    weight: Tensor
    bias: Tensor


class Prior(NamedTuple):
    """What the labels' descriptions say."""

    directions: Tensor  # [num_labels, width]
    first_row: int  # from here on, the rows are the descriptions themselves


class FairScores(NamedTuple):
    """The fit's logits for some training rows, and the temperature that held-out folds gave it."""

    rows: list[int]
    logits: np.ndarray
    temperature: float


class _Trial(NamedTuple):
    """A way to fit, its least loss on texts that were left out, and the temperature that calibrates it on them."""

    loss: float
    temperature: float
    penalty: float
    background_label: str | None


@dataclass(frozen=True)
class _Texts:
    """Some texts' phrases as the head gets them, and their labels."""

    inputs: Tensor  # [phrases, width]
    row: np.ndarray  # [phrases], the text that each is in
    labels: np.ndarray  # [texts, num_labels], with -100 for those that are unknown
    wanted: np.ndarray  # [texts, num_labels], the labels or a teacher's probabilities
    weights: Tensor  # [texts]
    numbers: np.ndarray  # [texts], among the training rows
    prior: _Fit | None = None  # the centre of the penalty, in place of 0
    first_description: float = math.inf  # among the training rows

    def only(self, chosen: np.ndarray) -> "_Texts":
        """chosen: [texts], boolean."""
        own, number = chosen[self.row], chosen.cumsum() - 1
        by_text = self.labels[chosen], self.wanted[chosen], self.weights[chosen], self.numbers[chosen]
        return _Texts(self.inputs[own], number[self.row[own]], *by_text, self.prior, self.first_description)

    def logits(self, config: Any, fit: _Fit) -> Tensor:
        evidence = F.linear(self.inputs, *fit) / config.evidence_scale
        return label_logits(config, text_totals(evidence, self.row, len(self.labels)))

    def loss(self, config: Any, logits: Tensor) -> Tensor:
        return plain_losses(logits, self.wanted, config.multi_label, self.labels < 0) @ self.weights


@torch.enable_grad()
def _fit(config: Any, texts: _Texts, penalty: float) -> _Fit:
    weight = texts.inputs.new_zeros(config.num_labels, texts.inputs.shape[1]).requires_grad_()
    # A softmax hardly moves the level that all classes share. Far below 0, only a text's strongest phrase would count.
    least = 1e-3 if config.multi_label else _LEAST_ODDS
    bias = texts.inputs.new_tensor(texts.wanted.mean(0)).clamp(min=least).log().requires_grad_()
    if (prior := texts.prior) is not None:
        weight, bias = (part.clone().requires_grad_() for part in prior)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def penalised() -> Tensor:
        optimizer.zero_grad()
        moved = weight if prior is None else torch.column_stack([weight - prior.weight, bias - prior.bias])
        loss = texts.loss(config, texts.logits(config, _Fit(weight, bias))) + penalty * moved.square().sum()
        (loss := loss / len(texts.labels)).backward()
        return loss

    optimizer.step(penalised)
    return _Fit(weight.detach(), bias.detach())


def _folds(texts: _Texts) -> Iterator[np.ndarray]:
    """Masks of every few texts of each class, until enough have been held out. Descriptions never are."""
    rows, fold = texts.numbers < texts.first_description, np.full(len(texts.labels), -1)
    count = rows.sum()
    fold[rows] = np.argsort(np.argsort(texts.labels[rows].argmax(1), kind="stable")) % _FOLDS
    for number in range(min(_FOLDS, count)):
        if number * count / _FOLDS < _ENOUGH_HELD_OUT:
            yield fold == number


def _held_out(config: Any, texts: _Texts, penalty: float) -> _Trial:
    folds = [(texts.only(mask), _fit(config, texts.only(~mask), penalty)) for mask in _folds(texts)]
    if not folds:
        return _Trial(0.0, 1.0, penalty, config.background_label)
    held = [(part, part.logits(config, fit)) for part, fit in folds]
    loss = min(sum(part.loss(config, own / value).item() for part, own in held) for value in np.geomspace(0.125, 8, 37))
    # Not the temperature of that loss: one row of a class that the other folds lack would flatten every score.
    logits = torch.cat([own for _, own in held]).cpu().numpy()
    wanted, labels = (np.concatenate([getattr(part, name) for part, _ in held]) for name in ("wanted", "labels"))
    temperature = fit_temperature(logits, wanted, config.multi_label, labels >= 0)
    return _Trial(loss, temperature, penalty, config.background_label)


def _background_candidate(config: Any, texts: _Texts, fit: _Fit) -> str | None:
    """The class that most often wins a phrase of a text that is rightly given another class, if it often does.

    A class that means "nothing was said" does, since the other classes' texts have dull phrases too.
    """
    gold, winners = texts.labels.argmax(1), F.linear(texts.inputs, *fit).argmax(1).cpu().numpy()
    right = (texts.logits(config, fit).argmax(1).cpu().numpy() == gold)[texts.row]
    gold, winners = gold[texts.row][right], winners[right]
    elsewhere = len(gold) - np.bincount(gold, minlength=config.num_labels)
    strays = np.bincount(winners[winners != gold], minlength=config.num_labels) / np.maximum(elsewhere, 1)
    return config.label_names[strays.argmax()] if strays.max() >= _LEAST_STRAYS else None


def _sample(rows: LabelledRows) -> list[int]:
    labelled = [row for row, example in enumerate(rows.examples) if example.labels is not None]
    # By content and not by place, so that a few rows more or less hardly change the sample.
    order = sorted(labelled, key=lambda row: hash(tuple(rows.rows[row]["input_ids"])))
    tokens = np.cumsum([len(rows.rows[row]["input_ids"]) for row in order])
    return order[: min(int(np.searchsorted(tokens, _MOST_TOKENS)) + 1, _MOST_ROWS_PER_LABEL * len(rows.label2id))]


def _batches(rows: LabelledRows, chosen: Sequence[int]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """Places in `chosen`, and those rows' texts as a model's inputs."""
    for part in batches_by_length([len(rows.rows[row]["input_ids"]) for row in chosen], len(chosen), BATCH_TOKENS):
        batch = collate([rows.rows[chosen[place]] for place in part])
        yield part, {name: batch[name] for name in ("input_ids", "attention_mask", "given_splits") if name in batch}


def _read(backbone: Any, rows: LabelledRows, chosen: Sequence[int]) -> _Texts:
    order, vectors, owners = list[int](), [], []
    for part, batch in _batches(rows, chosen):
        states = backbone.read(**batch)
        vectors.append(states.vectors)
        owners.append(states.phrases.row + len(order))
        order += [chosen[place] for place in part]
    items, inputs = [rows[row] for row in order], torch.cat(vectors)
    labels = np.stack([item["labels"] for item in items])
    wanted = np.stack([item.get("target_probabilities", item["labels"] == 1) for item in items]).astype(np.float32)
    texts = _Texts(
        inputs, np.concatenate(owners), labels, wanted, inputs.new_tensor(rows.weights[order]), np.array(order)
    )
    return texts.only(np.isin(np.arange(len(order)), texts.row))


@torch.no_grad()
def fit_head(
    model: Any, rows: LabelledRows, prior: Prior | None = None, *, find_background: bool = True
) -> FairScores | None:
    """Fill the head and, with `find_background`, `config.background_label` if held-out texts do better with one."""
    config, head = model.eval().config, model.head
    texts = _read(model.symneural.backbone, rows, _sample(rows))
    if len(texts.labels) < 2:
        return None
    head.centre.copy_(texts.inputs.mean(0))
    if (spread := (texts.inputs - head.centre).square().sum(1).mean().sqrt()) > 1e-3:  # or all phrases are the same
        head.gain.fill_(INPUT_LENGTH / spread)
    texts = replace(texts, inputs=(texts.inputs - head.centre) * head.gain)
    if prior is not None:
        texts = replace(texts, prior=_Fit(*described_layer(model, prior.directions)), first_description=prior.first_row)

    best = min(_held_out(config, texts, penalty) for penalty in _PENALTIES)
    fit = _fit(config, texts, best.penalty)
    if find_background and not config.multi_label and (candidate := _background_candidate(config, texts, fit)):
        other = copy.copy(config)
        other.background_label = candidate
        if (trial := _held_out(other, texts, best.penalty)).loss < best.loss:
            best, config.background_label, fit = trial, candidate, _fit(other, texts, best.penalty)
    head.output.weight.copy_(fit.weight)
    head.output.bias.copy_(fit.bias)
    step = len(texts.labels) // _CALIBRATED_ROWS + 1
    return FairScores(texts.numbers[::step].tolist(), texts.logits(config, fit)[::step].cpu().numpy(), best.temperature)


@torch.no_grad()
def extend_head(model: Any, rows: LabelledRows) -> None:
    """Fit a trained head that has new labels, with its weights as the prior. Training steps are too small for that."""
    config, head = model.eval().config, model.head
    texts = _read(model.symneural.backbone, rows, _sample(rows))
    if len(texts.labels) < 2:
        return
    known = _Fit(head.output.weight.detach().clone(), head.output.bias.detach().clone())
    texts = replace(texts, inputs=(texts.inputs - head.centre) * head.gain, prior=known)
    fit = _fit(config, texts, min(_held_out(config, texts, penalty) for penalty in _PENALTIES).penalty)
    head.output.weight.copy_(fit.weight)
    head.output.bias.copy_(fit.bias)


@torch.no_grad()
def calibrate(model: Any, rows: LabelledRows, fair: FairScores, *, tuned_encoder: bool) -> None:
    """Set the temperature of the trained model, for a run that has too few held-out rows to tune it on.

    Training makes the logits grow, so the fit's temperature grows with them. With a tuned encoder it goes only a part
    of that way, since the model is then also more accurate than the fit.
    """
    config, logits = model.eval().config, np.zeros_like(fair.logits)
    config.logit_temperature = 1.0
    for part, inputs in _batches(rows, fair.rows):
        logits[part] = model(**inputs, output_tree=False).logits.float().cpu().numpy()
    before, after = (
        np.linalg.norm(own if config.multi_label else own - own.mean(1, keepdims=True)) for own in (fair.logits, logits)
    )
    growth = after / before if before and after else 1.0
    config.logit_temperature = float(fair.temperature * growth ** (_PART_OF_THE_WAY if tuned_encoder else 1))
