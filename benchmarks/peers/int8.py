"""A plain MiniLM classifier in int8 on ONNX Runtime, made with the stock tools. It explains nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from scipy.special import softmax
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from .encoders import ENCODER


def _export(folder: Path) -> None:
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, attn_implementation="eager", return_dict=False)
    ids, names = torch.ones(2, 9, dtype=torch.long), ["input_ids", "attention_mask"]
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        model,
        (ids, ids.tril(5)),
        folder / "float.onnx",
        dynamo=False,
        input_names=names,
        dynamic_axes=dict.fromkeys(names, {0: "rows", 1: "length"}),
    )
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", weight_type=QuantType.QInt8)


class Int8Peer:
    """From texts to labels on one thread, with no pipeline's overhead."""

    def __init__(self, folder: Path) -> None:
        if not (folder / "int8.onnx").exists():
            _export(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "int8.onnx", options, ["CPUExecutionProvider"])
        self._tokenizer = AutoTokenizer.from_pretrained(ENCODER).backend_tokenizer
        self._tokenizer.no_padding()

    def __call__(self, texts: str | Sequence[str], batch_size: int = 1) -> list[dict[str, Any]]:
        """Texts of similar length go together, as in our pipeline."""
        ids = [row.ids for row in self._tokenizer.encode_batch([texts] if isinstance(texts, str) else texts)]
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        results = {}
        for first in range(0, len(ids), batch_size):
            rows = order[first : first + batch_size]
            width = max(len(ids[row]) for row in rows)
            padded = np.array([ids[row] + [0] * (width - len(ids[row])) for row in rows])
            logits = self._session.run(None, {"input_ids": padded, "attention_mask": (padded > 0).astype(np.int64)})[0]
            for row, scores in zip(rows, softmax(logits, -1), strict=True):
                results[row] = {"label": int(scores.argmax()), "score": float(scores.max())}
        return [results[row] for row in range(len(ids))]
