"""Cut a training batch into parts of bounded size, whose gradients add up to the batch's."""

import torch

from modeling_symneural.pipeline.batching import batches_by_length

Batch = dict[str, torch.Tensor]

_BY_TOKEN = ("input_ids", "attention_mask", "given_splits")


def split_batch(batch: Batch, budget: int) -> list[Batch]:
    """Parts of at most `budget` tokens, padding included. A longer text goes alone."""
    if batch["input_ids"].numel() <= budget:
        return [batch]
    lengths = batch["attention_mask"].sum(1).tolist()
    parts = []
    for rows in batches_by_length(lengths, len(lengths), budget):
        width = max(lengths[rows[0]], 1)
        parts.append({name: value[rows, :width] if name in _BY_TOKEN else value[rows] for name, value in batch.items()})
    return parts
