"""Train a classifier further on a few rows, without its old data and without forgetting the rest.

Two things keep the change small. A row that the model has learned is left alone. And on other texts the model has to go
on answering as it did before: with the same labels, the same nodes and the same tree. Those are the user's unlabelled
texts, and where they are too few, texts that are made up from the rows. Those of the user's texts that seem to
have a new label learn that label instead.
"""

import copy
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.backbones.text_encoder import TextEncoder
from modeling_symneural.text.model_inputs import pad_rows
from modeling_symneural.text.tokenizing import tokenize

from ...data import Example
from ...data.bracketed import bundled_texts
from ..loop.trainers import ClassificationTrainer
from ..notices import say
from .made_up_texts import made_up_texts
from .new_labels import Found, added_labels, answers, find_new_labels, new_label_loss, silence

_LEARNED = math.log(2)  # below this loss, a row's labels and spans are more probable than all others together
_LABEL_WEIGHT, _NODE_WEIGHT, _SPLIT_WEIGHT, _VECTOR_WEIGHT = 3.0, 0.3, 0.03, 10.0
_LAST_ROW_WEIGHT = 4.0  # a row that is still not learned weighs more with each step, or texts like it could outvote it
_ROWS_PER_STEP, _TOKENS_PER_STEP = 32, 1024  # of the other texts, at most
_STEPS_PER_POOL = 32  # the same texts come again after about so many, which spares a frozen encoder
_MOST_GIVEN = 4096  # a run has too few steps to read more


def rehearsal_texts(examples: Sequence[Example], tokenizer: Any, max_length: int, seed: int) -> list[Sequence[int]]:
    """The token ids of as many of the user's texts as a run can use."""
    chosen = random.Random(seed).sample(examples, min(len(examples), _MOST_GIVEN))
    return tokenize(tokenizer, [example.item for example in chosen], max_length)[0]["input_ids"] if chosen else []


def drift(model: Any, before: Any, input_ids: Tensor, attention_mask: Tensor, shift: Tensor | float = 0) -> Tensor:
    """For each text on average, a cross-entropy that is lowest where `model` answers as `before` does.

    `shift` is added to the logits of `model`.
    """
    with torch.no_grad():
        old = answers(before, input_ids, attention_mask)
    new = answers(model, input_ids, attention_mask)
    if model.config.multi_label:
        labels = F.binary_cross_entropy_with_logits(new.logits + shift, old.logits.sigmoid(), reduction="sum")
    else:
        labels = F.cross_entropy(new.logits + shift, old.logits.softmax(1), reduction="sum")
    _, in_new, in_old = np.intersect1d(new.node_keys, old.node_keys, return_indices=True)
    nodes = F.cross_entropy(new.node_logits[in_new], old.node_logits[in_old].softmax(1), reduction="sum")
    total = _LABEL_WEIGHT * labels + _NODE_WEIGHT * nodes
    if model.config.reads_phrases:  # its encoder learns, and `novelty` is judged by these vectors
        total = total + _VECTOR_WEIGHT * (new.vectors - old.vectors).square().sum()
    if new.split_scores is not None and old.split_scores is not None:
        total = total + _SPLIT_WEIGHT * (new.split_scores - old.split_scores).square().sum()
    return total / len(input_ids)


class RehearsingTrainer(ClassificationTrainer):
    """Adds the `drift` from the model as it was given to each step's loss."""

    def __init__(self, model: Any, args: Any, given: Sequence[Sequence[int]], **kwargs: Any) -> None:
        """`given` are the user's unlabelled texts, as token ids."""
        self._given, self._added = given, added_labels(model)
        self._before = copy.deepcopy(model).eval().requires_grad_(False).to(args.device)
        silence(self._before, self._added)
        model.prior_scale = 0.0  # a few rows' counts say nothing of words, and the model has had its prior
        super().__init__(model, args, **kwargs)
        self.record["rehearsed"] = True

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """The texts are sorted here, where a frozen encoder's states are kept for the steps."""
        rows = [row["input_ids"] for row in self.train_dataset.rows]
        labels, log_recall = self._search(rows)
        self._shift = log_recall.to(self.args.device)
        self._found = [(text, label) for text, label in zip(self._given, labels, strict=True) if label >= 0]
        self._texts = [np.array(text) for text, label in zip(self._given, labels, strict=True) if label < 0]
        known = [*rows, *self._texts]
        self._per_step = int(np.clip(_TOKENS_PER_STEP / np.mean(list(map(len, known))), 2, _ROWS_PER_STEP))
        if (lacking := self._per_step * _STEPS_PER_POOL - len(self._texts)) > 0:
            self._texts += made_up_texts(self.model, known, lacking, self.args.seed)
            if self._added and not self._given:  # they keep a new label out of texts that are unlike its rows
                ordinary = [row.text for row in bundled_texts()]
                chosen = random.Random(self.args.seed).sample(ordinary, min(lacking, len(ordinary)))
                self._texts += map(np.array, cast(Any, self.processing_class)(chosen)["input_ids"])
        return super().train(*args, **kwargs)

    def _search(self, rows: Sequence[Sequence[int]]) -> Found:
        gold = torch.stack([self.train_dataset[row]["labels"] == 1 for row in range(len(rows))])
        gold &= torch.isin(torch.arange(gold.shape[1]), torch.tensor(self._added))
        if not (self._given and gold.any()):
            return Found([-1] * len(self._given), torch.zeros(gold.shape[1]))
        found = find_new_labels(self._before, self._given, rows, gold)
        count = sum(label >= 0 for label in found.labels)
        say(self.args, f"{count} of {len(self._given)} unlabelled texts seem to have a new label, and learn it too.")
        return found

    def _encoder_leaves(self) -> list[TextEncoder]:
        own = [module for module in self._before.modules() if isinstance(module, TextEncoder)]
        return super()._encoder_leaves() + own

    @contextmanager
    def _correcting(self) -> Iterator[None]:
        """Without dropout or noise, a row is learned by a smaller change, and its loss shows when."""
        self.model.eval()
        self.model.training = True  # the model itself still knows that it trains
        try:
            yield
        finally:
            self.model.train()

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if return_outputs or not self.model.training:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        batch = 0 if self.args.shares_batches else self.args.process_index
        rng = np.random.default_rng([self.args.seed, self.state.global_step, batch])
        texts = [self._texts[row] for row in rng.choice(len(self._texts), self._per_step, replace=False)]
        with self._correcting():
            loss = super().compute_loss(model, {**inputs, "loss_floor": _LEARNED}, False, num_items_in_batch)
            insistence = 1 + (_LAST_ROW_WEIGHT - 1) * self.state.global_step / self.state.max_steps
            others = drift(self.model, self._before, *pad_rows(texts), self._shift)
            if self._found:
                chosen = rng.permutation(len(self._found))[: self._per_step // 2]
                found, labels = zip(*(self._found[row] for row in chosen), strict=True)
                others = others + _LABEL_WEIGHT * new_label_loss(self.model, found, torch.tensor(labels), self._shift)
            return insistence * loss + self._share * others
