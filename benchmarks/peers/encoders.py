"""Classifiers with no tree: a fine-tuned encoder with integrated gradients, and a noisy-or over words."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

from modeling_symneural.backbones.backbone import read_batch
from modeling_symneural.backbones.encoder_passes import length_blocks
from modeling_symneural.text.model_inputs import model_inputs
from modeling_symneural.text.tokenizing import tokenize
from symneural.data import Example
from symneural.evaluation.scores import Span, label_scores, span_scores, word_spans
from symneural.training import build_classifier
from symneural.training.loop.trainers import collate
from symneural.training.rows.labelled_rows import LabelledRows

from ..common import LABEL_SCORES

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LARGE_ENCODER = "sentence-transformers/all-mpnet-base-v2"
ATTRIBUTED_ROWS = 300


def label_names(train: Sequence[Example]) -> list[str]:
    return sorted({label for example in train for label in example.labels or ()})


def fit_plain(
    model: nn.Module,
    tokenizer: Any,
    train: Sequence[Example],
    folder: Path,
    schedule: dict[str, Any],
    groups: list[dict[str, Any]],
) -> float:
    """Train for as many steps as ours, on the same schedule. `groups` are the optimizer's. Returns the seconds."""
    rows = LabelledRows(train, tokenizer, {name: index for index, name in enumerate(label_names(train))}, 512)
    arguments = TrainingArguments(
        str(folder), per_device_train_batch_size=32, warmup_steps=0.03,
        save_strategy="no", disable_tqdm=True, **schedule,
    )  # fmt: skip
    model.to(arguments.device)
    optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    seconds = Trainer(model, arguments, collate, rows, optimizers=(optimizer, None)).train().metrics["train_runtime"]
    model.cpu().eval()
    return seconds


def scores_of_labels(predicted: Sequence[Sequence[str]], held_out: Sequence[Example]) -> dict[str, float]:
    scores = label_scores(predicted, [example.labels or () for example in held_out])
    return {name: scores[name] for name in LABEL_SCORES}


def _span_f1(spans: Sequence[Sequence[Span]], examples: Sequence[Example]) -> float:
    return span_scores([row.text for row in examples], spans, [row.spans or () for row in examples])["span_f1"]


def word_attributions(model: Any, tokenizer: Any, text: str, label: int) -> np.ndarray:
    """Integrated gradients from [MASK] tokens in 50 steps, summed over each white-space word."""
    from captum.attr import LayerIntegratedGradients

    encoded = tokenizer(text, return_tensors="pt", return_offsets_mapping=True)
    ids, ends = encoded.input_ids, encoded.offset_mapping[0, 1:-1, 1].numpy()
    masked = ids.clone()
    masked[0, 1:-1] = tokenizer.mask_token_id
    method = LayerIntegratedGradients(lambda ids: model(ids).logits, model.get_input_embeddings())
    tokens = method.attribute(ids, masked, target=label, n_steps=50)[0, 1:-1].sum(-1).numpy()
    words = [end for _, end in word_spans(text)]
    return np.bincount(np.searchsorted(words, ends), tokens, len(words))


def plain_encoder(
    train: Sequence[Example],
    held_out: Sequence[Example],
    folder: Path,
    schedule: dict[str, Any],
    encoder: str = ENCODER,
    rate: float = 2e-4,
    head_rate: float = 2e-4,
) -> dict[str, Any]:
    """The whole encoder, fine-tuned. The threshold of its attributions is the best one for the scored rows."""
    set_seed(schedule["seed"])
    names, multi_label = label_names(train), any(len(example.labels or ()) != 1 for example in train)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(names))

    class Plain(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> dict[str, Tensor]:
            blocks = length_blocks(attention_mask.sum(1).cpu().numpy())  # as our encoder is trained
            embeds = model.get_input_embeddings()(input_ids)
            logits = torch.cat([model(None, attention_mask[b], inputs_embeds=embeds[b]).logits for b in blocks])
            labels = labels[np.concatenate([rows for rows, _ in blocks])]
            if multi_label:
                return {"loss": nn.functional.binary_cross_entropy_with_logits(logits, labels) * len(names)}
            return {"loss": nn.functional.cross_entropy(logits, labels)}

    groups = [
        {"params": model.base_model.parameters(), "lr": rate},
        {"params": model.classifier.parameters(), "lr": head_rate},
    ]
    seconds = fit_plain(Plain(), tokenizer, train, folder, schedule, groups)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    model.requires_grad_(False)
    predicted: list[list[str]] = []
    for first in range(0, len(held_out), 32):
        texts = [example.text for example in held_out[first : first + 32]]
        for row in model(**tokenizer(texts, padding=True, return_tensors="pt")).logits:
            predicted.append([names[i] for i in ((row > 0).nonzero()[:, 0] if multi_label else [row.argmax()])])
    scores = scores_of_labels(predicted, held_out) | {"seconds": seconds}
    if held_out[0].spans is None:
        return scores

    sample = random.Random(0).sample(range(len(held_out)), min(ATTRIBUTED_ROWS, len(held_out)))
    shares: list[list[tuple[Span, float]]] = []
    for index in sample:
        shares.append([])
        for name in predicted[index]:
            values = word_attributions(model, tokenizer, held_out[index].text, names.index(name))
            places = zip(word_spans(held_out[index].text), values / np.linalg.norm(values), strict=True)
            shares[-1] += [((*place, name), value) for place, value in places]
    return scores | {
        "span_f1": max(
            _span_f1([[span for span, value in row if value > cut] for row in shares], [held_out[i] for i in sample])
            for cut in np.arange(0.025, 1, 0.025)
        )
    }


class NoisyOr(nn.Module):
    """Each word says each label with some probability, and the text has the label if any word says it."""

    def __init__(self, backbone: Any, num_labels: int) -> None:
        super().__init__()
        self.leaves, self.settings, size = backbone.leaves, backbone.config, backbone.config.hidden_size
        output = nn.Linear(size, num_labels)
        nn.init.constant_(output.bias, -4)
        self.head = nn.Sequential(nn.Linear(size, size), nn.GELU(), output)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None) -> dict[str, Any]:
        batch = read_batch(self.settings, self.leaves.get_input_embeddings(), input_ids, attention_mask, None)
        logits = self.head(self.leaves(batch, None))
        rows = torch.as_tensor(batch.units.row, device=logits.device)
        absent = logits.new_zeros(len(input_ids), logits.shape[1]).index_add(0, rows, nn.functional.logsigmoid(-logits))
        if labels is None:
            return {"words": logits.sigmoid(), "texts": -absent.expm1(), "units": batch.units}
        return {"loss": -torch.where(labels > 0, (1e-12 - absent.expm1()).log(), absent).sum(1).mean()}


def noisy_or(
    train: Sequence[Example], held_out: Sequence[Example], folder: Path, schedule: dict[str, Any]
) -> dict[str, Any]:
    """On the leaves of the preset `fast`. The threshold for words is the best one for the scored rows."""
    set_seed(schedule["seed"])
    names = label_names(train)
    ours, tokenizer = build_classifier("fast", names, multi_label=True)
    model = NoisyOr(ours.symneural.backbone, len(names))
    with model.leaves.caching():
        seconds = fit_plain(model, tokenizer, train, folder, schedule, [{"params": model.parameters(), "lr": 3e-3}])
    predicted: list[list[str]] = []
    shares: list[list[tuple[Span, float]]] = [[] for _ in held_out]
    for first in range(0, len(held_out), 32):
        items = [example.item for example in held_out[first : first + 32]]
        encoded = tokenize(tokenizer, items)[0]
        with torch.no_grad():
            output = model(**model_inputs(encoded, items))
        predicted += [[names[label] for label in (row > 0.5).nonzero()[:, 0]] for row in output["texts"]]
        for row, (start, end), word in zip(output["units"].row, output["units"].spans, output["words"], strict=True):
            place = encoded["offset_mapping"][row][start][0], encoded["offset_mapping"][row][end - 1][1]
            shares[first + row] += [((*place, name), word[names.index(name)].item()) for name in predicted[first + row]]
    scores = scores_of_labels(predicted, held_out) | {"seconds": seconds}
    if held_out[0].spans is not None:
        cuts = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
        found = ([[span for span, value in row if value > cut] for row in shares] for cut in cuts)
        scores["span_f1"] = max(_span_f1(spans, held_out) for spans in found)
    return scores
