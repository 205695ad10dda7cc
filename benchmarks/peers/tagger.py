"""A token tagger on the leaves of the preset `fast`. It needs spans on every row that it learns from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Trainer, TrainingArguments, set_seed

from modeling_symneural.backbones.backbone import read_batch
from modeling_symneural.backbones.recurrent import both_ways
from modeling_symneural.text.model_inputs import model_inputs
from modeling_symneural.text.tokenizing import tokenize
from symneural.data import Example
from symneural.evaluation.scores import Span, label_scores, span_scores
from symneural.training import build_classifier
from symneural.training.loop.trainers import collate
from symneural.training.rows.labelled_rows import LabelledRows

_STEPS, _BATCH_SIZE, _LEARNING_RATE = 900, 32, 3e-3


class Tagger(nn.Module):
    """Gives each word a label or, last, none. With `lstm` a bidirectional LSTM reads the leaves first."""

    def __init__(self, backbone: Any, num_labels: int, lstm: bool) -> None:
        super().__init__()
        self.leaves, self.settings, size = backbone.leaves, backbone.config, backbone.config.hidden_size
        self.lstms = nn.ModuleList(nn.LSTM(size, size // 2, batch_first=True) for _ in range(2 * lstm))
        self.head = nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.Dropout(0.1), nn.Linear(size, num_labels + 1))

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None, gold_spans: Tensor | None = None
    ) -> dict[str, Any]:
        batch = read_batch(self.settings, self.leaves.get_input_embeddings(), input_ids, attention_mask, None)
        units, states = batch.units, self.leaves(batch, None)
        if self.lstms:
            states = torch.cat(both_ways(self.lstms[:1], self.lstms[1:], states, units), -1)[units.row, units.column]
        logits = self.head(states)
        if labels is None:
            return {"tags": logits.argmax(1).tolist(), "units": units}
        tags = np.full(len(logits), labels.shape[1])
        for row, spans in enumerate([] if gold_spans is None else gold_spans.tolist()):
            for start, end, label in spans:
                tags[(units.row == row) & (units.spans[:, 0] < end) & (start < units.spans[:, 1])] = label
        return {"loss": nn.functional.cross_entropy(logits, torch.as_tensor(tags, device=logits.device))}


@torch.no_grad()
def _tagged(model: Tagger, tokenizer: Any, names: Sequence[str], examples: Sequence[Example]) -> list[list[Span]]:
    found: list[list[Span]] = [[] for _ in examples]
    for first in range(0, len(examples), _BATCH_SIZE):
        items = [example.item for example in examples[first : first + _BATCH_SIZE]]
        encoded = tokenize(tokenizer, items)[0]
        output = model(**model_inputs(encoded, items))
        for row, (start, end), tag in zip(output["units"].row, output["units"].spans, output["tags"], strict=True):
            if tag < len(names):
                offsets = encoded["offset_mapping"][row]
                found[first + row].append((offsets[start][0], offsets[end - 1][1], names[tag]))
    return found


def token_tagger(
    train: Sequence[Example], held_out: Sequence[Example], folder: Path, seed: int, lstm: bool
) -> dict[str, float]:
    """A text's labels are those of its words."""
    set_seed(seed)
    names = sorted({label for example in train for label in example.labels or ()})
    ours, tokenizer = build_classifier("fast", names, multi_label=True)
    model = Tagger(ours.symneural.backbone, len(names), lstm)
    arguments = TrainingArguments(
        str(folder), per_device_train_batch_size=_BATCH_SIZE, max_steps=_STEPS, learning_rate=_LEARNING_RATE,
        warmup_steps=0.03, save_strategy="no", disable_tqdm=True, seed=seed,
    )  # fmt: skip
    rows = LabelledRows(train, tokenizer, ours.config.label2id, 512, spans=True)
    with model.leaves.caching():
        seconds = Trainer(model, arguments, collate, rows).train().metrics["train_runtime"]
    found = _tagged(model.cpu().eval(), tokenizer, names, held_out)
    spans = span_scores([row.text for row in held_out], found, [row.spans or () for row in held_out])
    labels = label_scores([sorted({span[2] for span in row}) for row in found], [row.labels or () for row in held_out])
    return {"span_f1": spans["span_f1"], "micro_f1": labels["micro_f1"], "seconds": seconds}
