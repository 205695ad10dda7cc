"""A table that grows wave by wave, with a backward pass that is linear in its size.

Growing a tensor with `cat`, or writing into one in place, makes autograd handle the whole table in every wave.
Here the values live outside autograd. A storage-free handle of the table's shape is threaded through all reads and
writes, so the backward pass visits them in reverse order and hands one gradient buffer along, updated in place.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


def _new_handle(storage: Tensor) -> Tensor:
    return storage.new_empty(()).expand(storage.shape)  # nothing reads it, so no kernel has to fill it


class _Write(torch.autograd.Function):
    """Appends rows. Its backward pass takes their gradient out of the shared buffer."""

    @staticmethod
    def forward(ctx: Any, handle: Tensor, values: Tensor, table: "WaveTable", rows: slice) -> Tensor:
        ctx.rows = rows
        table.storage[rows] = values
        return _new_handle(handle)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, buffer: Tensor) -> tuple[Tensor | None, ...]:
        return buffer, buffer[ctx.rows].clone(), None, None


class _Read(torch.autograd.Function):
    """Gathers rows. Its backward pass adds their gradient to the shared buffer."""

    @staticmethod
    def forward(ctx: Any, handle: Tensor, table: "WaveTable", index: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(index)
        return _new_handle(handle), table.storage.index_select(0, index)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, buffer: Tensor, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return buffer.index_add_(0, ctx.saved_tensors[0], gradient), None, None


class _Finish(torch.autograd.Function):
    """Hands the table to autograd. Its backward pass starts the shared buffer."""

    @staticmethod
    def forward(ctx: Any, handle: Tensor, table: "WaveTable") -> Tensor:
        return table.storage.detach()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return gradient.clone(memory_format=torch.contiguous_format), None  # from here on the buffer is ours


class WaveTable:
    """`size` rows, the first of them given. Append the rest in order, reading earlier ones, then `finish`."""

    def __init__(self, first: Tensor, size: int) -> None:
        self.storage = first.new_empty((size, *first.shape[1:]))
        self._handle = _new_handle(self.storage) if torch.is_grad_enabled() else None
        self._length = 0
        self.append(first)

    def append(self, values: Tensor) -> None:
        rows = slice(self._length, self._length + values.shape[0])
        self._length = rows.stop
        if self._handle is None:
            self.storage[rows] = values
        else:
            self._handle = _Write.apply(self._handle, values.to(self.storage.dtype), self, rows)

    def read(self, index: Tensor) -> Tensor:
        if self._handle is None:
            return self.storage.index_select(0, index)
        self._handle, values = _Read.apply(self._handle, self, index)
        return values

    def finish(self) -> Tensor:
        return self.storage if self._handle is None else _Finish.apply(self._handle, self)
