"""`--train_on_spans`: from the rows' spans in characters to the model's inputs, and how often those rows are seen."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from modeling_symneural.text.written_words import WrittenWords

from ...data import Corpus, Example, InputError

SPAN_INPUTS = ("gold_spans", "rejected_spans")
# Rows with spans are repeated until they are this share of all. Seen more often than this, they are overfitted.
_WANTED_SHARE, _MOST_TIMES = 0.25, 4


def has_spans(example: Example) -> bool:
    return bool(example.spans or example.rejected_spans)


def describe_spans(examples: Sequence[Example], used: bool) -> str | None:
    """What the run does with the training rows' spans, if they have any."""
    if not (count := sum(map(has_spans, examples))):
        return None
    if not used:
        return f"{count} training row(s) have spans, which are not used. --train_on_spans learns from them."
    times = 1 + len(repeats(examples)) // count
    return f"Learning from the spans of {count} row(s)" + (f", seen {times} times an epoch." if times > 1 else ".")


def check_spans(train: Corpus, labels: Sequence[str], nothing_label: str | None, head: str) -> None:
    """Refuse spans that cannot be learned from."""
    if head != "yield":
        raise InputError("--train_on_spans needs --head yield: the other heads have no label trees to learn spans by.")
    if not any(map(has_spans, train.examples)):
        raise InputError(f"--train_on_spans: no training row of {train.name} has a gold or a rejected span.")
    for example in train.examples:
        place = f"{train.name}: {example.text[:60]!r} has a"
        if odd := [label for *_, label in example.spans or () if label not in (example.labels or ())]:
            raise InputError(f"{place} span with the label {odd[0]!r}, which is not among the row's labels.")
        if odd := [label for *_, label in example.rejected_spans if label not in (*labels, nothing_label)]:
            raise InputError(f"{place} rejected span with the label {odd[0]!r}, which the model does not have.")


def repeats(examples: Sequence[Example]) -> list[Example]:
    """More copies of the rows with spans, where they are few among many."""
    marked = list(filter(has_spans, examples))
    wanted = (len(examples) - len(marked)) * _WANTED_SHARE / (1 - _WANTED_SHARE)
    return marked * (min(round(wanted / max(len(marked), 1)), _MOST_TIMES) - 1)


def token_spans(
    example: Example, offsets: Sequence[tuple[int, int]], label2id: Mapping[str, int]
) -> dict[str, list[tuple[int, int, int]]]:
    """The row's spans as tokens and label ids, in whole written words, as far as the text was not cut off."""
    if not has_spans(example):
        return {}
    text, written, (starts, ends) = example.text, WrittenWords(example.text), np.reshape(offsets, (-1, 2)).T
    found: dict[str, list[tuple[int, int, int]]] = {}
    for name, spans in zip(SPAN_INPUTS, (example.spans or (), example.rejected_spans), strict=True):
        for start, end, label in spans:
            phrase = text[start:end]
            if not phrase.strip() or label not in label2id:  # the class that means "nothing found" has no spans
                continue
            start, end = written.widen(end - len(phrase.lstrip()), start + len(phrase.rstrip()))
            if len(tokens := np.flatnonzero((starts < end) & (start < ends))):
                found.setdefault(name, []).append((int(tokens[0]), int(tokens[-1]) + 1, label2id[label]))
    return found


def pad_spans(rows: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
    """Those of `SPAN_INPUTS` that any row of a batch has: [batch, spans, 3], padded with -1."""
    batch = {}
    for name in SPAN_INPUTS:
        lists = [list(row.get(name, ())) for row in rows]
        if most := max(map(len, lists)):
            batch[name] = torch.tensor([spans + [(-1, -1, -1)] * (most - len(spans)) for spans in lists])
    return batch
