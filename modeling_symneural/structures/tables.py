"""The table that a sweep fills wave by wave, for tensors or arrays."""

from typing import Any

import numpy as np

from .arrays import Either


class _ArrayTable:
    """A `WaveTable` for numpy, which has no backward pass to look after."""

    def __init__(self, first: np.ndarray, size: int) -> None:
        self._storage, self._length = np.empty((size, *first.shape[1:]), dtype=first.dtype), 0
        self.append(first)

    def append(self, values: np.ndarray) -> None:
        start, self._length = self._length, self._length + len(values)
        self._storage[start : self._length] = values

    def read(self, index: np.ndarray) -> np.ndarray:
        return self._storage.take(index, 0)

    def finish(self) -> np.ndarray:
        return self._storage


def growing_table(first: Either, size: int) -> Any:
    """A table of `size` rows that starts with `first`."""
    if isinstance(first, np.ndarray):
        return _ArrayTable(first, size)
    from .wave_table import WaveTable  # it needs torch

    return WaveTable(first, size)
