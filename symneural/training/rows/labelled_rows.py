"""Examples as a data set of tensors."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from modeling_symneural.text.label_paths import lies_under
from modeling_symneural.text.tokenizing import given_split_rows, tokenize

from ...data import Example
from ...data.weights import weight_of
from .span_rows import SPAN_INPUTS, token_spans

_ROWS_PER_TOKENIZER_CALL = 1024
_UNKNOWN = -100


class LabelledRows(torch.utils.data.Dataset):
    """Token ids and multi-hot labels. Gold spans reach the model only with `spans`.

    An example without labels is a neutral text. In a `multi_label` task, a row's unknown labels are -100.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        tokenizer: Any,
        label2id: dict[str, int],
        max_length: int,
        spans: bool = False,
        multi_label: bool = False,
    ) -> None:
        self.examples, self.label2id = examples, label2id
        self.rows: list[dict[str, Any]] = []
        self.truncated, self._multi_label = 0, multi_label
        self.weights = np.array([weight_of(example) for example in examples])
        self._weighted = bool((self.weights != 1).any())
        self._taught = any(example.probabilities for example in examples)
        for first in range(0, len(examples), _ROWS_PER_TOKENIZER_CALL):
            items = [example.item for example in examples[first : first + _ROWS_PER_TOKENIZER_CALL]]
            encoded, cut = tokenize(tokenizer, items, max_length)
            self.truncated += sum(cut)
            given = given_split_rows(encoded, items)
            for index, ids in enumerate(encoded["input_ids"]):
                self.rows.append({"input_ids": ids} | ({"given_splits": given[index]} if given else {}))
                if spans:
                    self.rows[-1] |= token_spans(examples[first + index], encoded["offset_mapping"][index], label2id)

    def balance(self) -> None:
        """Weigh the rows so that each label, and the rows without one, have the same total. A row averages 1."""
        gold = np.array([(self[row]["labels"] == 1).tolist() for row in range(len(self))])
        gold = np.column_stack([gold, ~gold.any(1)])
        weights = self.weights * (gold / np.maximum(gold.sum(0), 1)).max(1)
        self.weights, self._weighted = weights / weights.mean(), True

    def digest(self) -> str:
        """It changes with the rows, their order, their labels and the tokenizer."""
        digest = hashlib.sha256()
        for row, example in zip(self.rows, self.examples, strict=True):
            digest.update(ascii((list(map(int, row["input_ids"])), example.labels, example.tree)).encode())
            more = [row[name] for name in SPAN_INPUTS if name in row] + [*(example.probabilities or {}).values()]
            more += [*example.unknown_labels, *{weight_of(example)} - {1.0}]
            if more:
                digest.update(ascii(more).encode())
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        example, labels = self.examples[index], torch.zeros(len(self.label2id))
        labels[[self.label2id[name] for name in example.labels or () if name in self.label2id]] = 1
        row = self.rows[index] | {"labels": labels} | ({"neutral": True} if example.labels is None else {})
        if self._weighted:
            row["row_weights"] = torch.tensor(self.weights[index], dtype=torch.float32)
        if self._taught:
            row["target_probabilities"] = wanted = labels.clone()
            for name in self.label2id.keys() & (example.probabilities or {}):
                wanted[self.label2id[name]] = (example.probabilities or {})[name]
        if self._multi_label:
            labels[[self.label2id[name] for name in example.unknown_labels if name in self.label2id]] = _UNKNOWN
        elif example.labels and not labels.any():  # if it is a parent, the class is one of its children
            labels[[index for name, index in self.label2id.items() if lies_under(name, example.labels[0])]] = _UNKNOWN
        return row
