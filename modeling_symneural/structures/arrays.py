"""Operations that take a torch tensor or a numpy array alike, so that a recursion is written once for both.

Training runs them on tensors. A prediction on the host runs them on arrays, which need no torch and cost less for each
call. Where both libraries spell an operation alike, `library(values)` gives it.
"""

import math
import sys
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor
else:
    Tensor = Any  # annotations are evaluated where torch is not installed

# For the operations here: each gives the kind that it gets, and mypy checks its body once for each kind.
Either = TypeVar("Either", Tensor, np.ndarray)
# For a recursion that is written with them. It also has branches that only training takes, so mypy checks it as
# code for tensors, and the tests of the export run it on numpy's arrays.
Array: TypeAlias = Tensor

_MANY = 256  # entries; from here on numpy's vectorised exp and log beat its own `logaddexp`
LOWEST_EXPONENT = -50  # keeps exp out of the subnormal range, where CPUs are many times slower


def library(values: Either) -> Any:
    return np if isinstance(values, np.ndarray) else sys.modules["torch"]


def beside(values: Any, other: Either) -> Either:
    """Indices or a mask from the host, in the library and on the device of `other`."""
    if isinstance(other, np.ndarray):
        return np.asarray(values)
    return library(other).as_tensor(values, device=other.device)


def like(values: Any, other: Either) -> Either:
    """Numbers from the host, in the library, on the device and of the type of `other`."""
    if isinstance(other, np.ndarray):
        return np.asarray(values, dtype=other.dtype)
    return library(other).as_tensor(values, dtype=other.dtype, device=other.device)


def at_least_float32(values: Either) -> Either:
    if isinstance(values, np.ndarray) or values.dtype == library(values).float64:
        return values
    return values.float()


def on_host(values: Either) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else at_least_float32(values.detach()).cpu().numpy()


def padded(values: Either, axis: int, before: int = 0, after: int = 0, fill: float = 0) -> Either:
    """With this many entries of `fill` added at the start and the end of an axis, which counts from 0."""
    if not isinstance(values, np.ndarray):
        return library(values).constant_pad_nd(values, (0, 0) * (values.ndim - 1 - axis) + (before, after), fill)
    shape = list(values.shape)
    shape[axis] += before + after
    result = np.full(shape, fill, dtype=values.dtype)
    result[(slice(None),) * axis + (slice(before, shape[axis] - after),)] = values
    return result


def split(values: Either, sizes: Sequence[int]) -> Sequence[Either]:
    """Along the first axis. One split has a linear backward pass, where a slice for each part has a quadratic one."""
    if not isinstance(values, np.ndarray):
        return values.split_with_sizes(sizes)
    return [values[stop - size : stop] for size, stop in zip(sizes, accumulate(sizes), strict=True)]


def halves(values: Either, axis: int) -> tuple[Either, Either]:
    """The two entries along an axis of size 2."""
    if isinstance(values, np.ndarray):
        return values.take(0, axis), values.take(1, axis)
    first, second = values.unbind(axis)
    return first, second


def segment_sum(values: Either, segment: np.ndarray, size: int) -> Either:
    """Sum the rows of each segment: [rows, width] to [size, width]. `segment` ascends."""
    if not isinstance(values, np.ndarray):
        return values.new_zeros(size, values.shape[1]).index_add_(0, beside(segment, values), values)
    sums = np.zeros((size, values.shape[1]), dtype=values.dtype)
    for row, own in zip(values, segment.tolist(), strict=True):  # for wide rows, much quicker than `np.add.at`
        sums[own] += row
    return sums


def logaddexp(first: Either, second: Either) -> Either:
    if not isinstance(first, np.ndarray) or first.size < _MANY:
        return library(first).logaddexp(first, second)
    return np.maximum(first, second) + np.log1p(np.exp(np.maximum(-np.abs(first - second), LOWEST_EXPONENT)))


def softplus(values: Either) -> Either:
    """log(1 + exp(x))"""
    if not isinstance(values, np.ndarray):
        return library(values).nn.functional.softplus(values)
    return np.maximum(values, 0) + np.log1p(np.exp(np.maximum(-np.abs(values), LOWEST_EXPONENT)))


def log_expm1(values: Either) -> Either:
    """log(exp(x) - 1), which undoes `softplus`. At 0 it is `LOWEST_EXPONENT`."""
    xp, values = library(values), values.clip(min=math.exp(LOWEST_EXPONENT))
    return values + xp.log(-xp.expm1(-values))


def logsumexp(values: Either) -> Either:
    """Over the last axis, which goes."""
    if not isinstance(values, np.ndarray):
        return values.logsumexp(-1)
    peak = values.max(-1, keepdims=True)
    return np.log(np.exp(values - peak).sum(-1)) + peak[..., 0]


def log_softmax(values: Either) -> Either:
    """Over the last axis."""
    if not isinstance(values, np.ndarray):
        return values.log_softmax(-1)
    shifted = values - values.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
