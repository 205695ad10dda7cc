"""Let several processes share each batch of a one-process run, so that their number does not change the updates.

Accelerate's `split_batches` needs a batch that divides by the processes, and fills up the last one with other rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import IterableDataset

from .token_budget import Batch

ROW_SHARES = "row_shares"  # [rows]: each one's weight in its process's loss, where that is not the plain mean


def load_whole_batches(loader: Any) -> None:
    """Undo Accelerate's sharding, so that every process goes through all batches."""
    shard: Any = loader.dataset if isinstance(loader.dataset, IterableDataset) else loader.batch_sampler
    shard.num_processes, shard.process_index, shard.even_batches = 1, 0, False


@dataclass(frozen=True)
class OwnRows:
    """Collates one process's rows of a batch. The mean of the processes' gradients is then the whole batch's."""

    collate: Callable[[Sequence[Any]], Batch]
    process: int
    processes: int

    def __call__(self, items: Sequence[Any]) -> Batch:
        batch = self.collate(items)
        count = len(batch["input_ids"])
        # A process that gets no row still has to take part in the exchange of gradients.
        first, share = (self.process, self.processes / count) if self.process < count else (0, 0.0)
        own = {name: values[first :: self.processes] for name, values in batch.items()}
        return own | {ROW_SHARES: torch.full((len(own["input_ids"]),), share)}


def without_shares(part: Batch, rows: int) -> tuple[Batch, float]:
    """The model's inputs, and the factor of their mean loss. `rows` are all that this process has of the batch."""
    inputs = {name: values for name, values in part.items() if name != ROW_SHARES}
    return inputs, part[ROW_SHARES].sum().item() if ROW_SHARES in part else len(part["input_ids"]) / rows
