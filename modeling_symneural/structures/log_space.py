"""Sums of probabilities that are held as logarithms."""

import math

import numpy as np

from .arrays import LOWEST_EXPONENT, Array, Either, beside, library, logsumexp
from .arrays import at_least_float32 as at_least_float32

# Stands for log 0. A true -inf would turn the gradient of an impossible event into NaN.
IMPOSSIBLE = -1e9


def segment_logsumexp(values: Either, segment: Either, size: int) -> Either:
    """Sum the rows of each segment: [rows, ...] to [size, ...]. `segment` ascends, and no segment is empty.

    Only charts have segments of several rows, and those need tensors.
    """
    if values.shape[0] == size:
        return values
    if isinstance(values, np.ndarray):
        raise TypeError("A chart's scores must be tensors.")
    shape = (size, *values.shape[1:])
    index = segment.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    peak = values.new_full(shape, -math.inf).scatter_reduce_(0, index, values.detach(), "amax")
    shifted = (values - peak.index_select(0, segment)).clamp(min=LOWEST_EXPONENT).exp()
    return values.new_zeros(shape).index_add_(0, segment, shifted).log() + peak


def segment_log_softmax(values: Array, segment: Array, size: int) -> Array:
    return values - segment_logsumexp(values, segment, size).index_select(0, segment)


def logsumexp_of_others(values: Either) -> Either:
    """For each entry of the last dimension, the sum of all the other entries."""
    xp = library(values)
    largest = values.argmax(-1)[..., None] == beside(np.arange(values.shape[-1]), values)
    rest = xp.where(largest, IMPOSSIBLE, values)
    total = logsumexp(values)[..., None]
    # Any entry but the largest is at most half of the total, so taking it away loses no precision.
    return xp.where(largest, logsumexp(rest)[..., None], total + xp.log1p(-xp.exp(rest - total)))
