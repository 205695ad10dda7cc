"""Answers in the shape of Hugging Face's task text-classification."""

from collections.abc import Callable
from typing import Any

import numpy as np
import regex

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}]")
_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sigmoid": lambda logits: np.exp(-np.logaddexp(0, -logits)),
    "softmax": lambda logits: np.exp(logits - np.logaddexp.reduce(logits)),
    "none": lambda logits: logits,
}


def is_empty(item: dict[str, str]) -> bool:
    """Whether an input has nothing to read. The task has no `abstain`, so such a one gets no labels."""
    return not _VISIBLE.search(item["text"] + item.get("text_pair", ""))


def ranked_labels(scores: dict[str, float], function: str | None, top_k: int | None) -> list[dict[str, Any]]:
    """The `top_k` labels with the highest scores, or all. With a `function`, the scores are logits to apply it to."""
    if function:
        scores = dict(zip(scores, _FUNCTIONS[function](np.array(list(scores.values()))).tolist(), strict=True))
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [{"label": label, "score": scores[label]} for label in ranked[:top_k]]
