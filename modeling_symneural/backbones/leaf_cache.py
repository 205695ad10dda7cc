"""Keep a frozen encoder's states from one epoch to the next."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor


class LeafCache:
    """The states of token sequences, by their ids, until they fill `max_bytes`.

    They are stored as `dtype` and on the host, which leaves an accelerator's memory to training.
    """

    def __init__(self, max_bytes: int, dtype: torch.dtype | None = None) -> None:
        self.room, self.dtype = max_bytes, dtype
        self.states: dict[bytes, Tensor] = {}

    def read(self, rows: Sequence[np.ndarray], ids: np.ndarray, encode: Callable[[list[np.ndarray]], Tensor]) -> Tensor:
        """What `encode(rows)` gives. Each row is a sequence of positions in `ids`."""
        keys = [ids[row].tobytes() for row in rows]
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in self.states}
        states = encode(list(missing.values()))
        fresh: dict[bytes, Tensor] = {}
        if missing:
            stored = states.to(self.dtype or states.dtype).cpu()
            fresh = dict(zip(missing, stored.split([len(row) for row in missing.values()]), strict=True))
            if stored.nbytes <= self.room:
                self.room -= stored.nbytes
                self.states.update(fresh)
        with torch.autocast("cpu", enabled=False):  # under bf16 it refuses to join tensors of fp16
            found = torch.cat([fresh[key] if key in fresh else self.states[key] for key in keys])
        return found.to(states.device).to(states.dtype)
