"""Cut a batch into passes through an encoder: windows of long texts, and groups of similar length."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..text.words import Units

# These bound the encoder's memory. A CPU gains nothing from larger passes.
TOKENS_PER_PASS, TOKENS_PER_PASS_ON_CPU = 32768, 2048
# In tokens of padding, about what one more pass costs on a CPU: in training, and without a backward pass.
_PADDING_PER_PASS, _PADDING_PER_FORWARD_PASS = 64, 24


def text_windows(length: int, limit: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Cover `length` tokens with windows of at most `limit`: each window's tokens, and the part that it answers for.

    Every window keeps the text's first and last token, which are usually the special ones that the encoder expects.
    """
    if length <= limit:
        yield np.arange(length), slice(0, length)
        return
    inner, margin, done = limit - 2, limit // 8, 0
    while done < length:
        start = min(max(done - margin, 1), length - 1 - inner)
        stop = length if start + inner == length - 1 else start + inner - margin
        yield np.r_[0, start : start + inner, length - 1], slice(done - start + 1, stop - start + 1)
        done = stop


def _without_breaks(mask: np.ndarray, units: Units) -> np.ndarray:
    """The mask without what lies between two words at a break. No encoder has learned that token."""
    mask, tokens = mask.copy(), units.token_position
    for first in units.token_unit.searchsorted(units.after_break.nonzero()[0]).tolist():
        mask.flat[tokens[first - 1] + 1 : tokens[first]] = False
    return mask


def text_rows(mask: np.ndarray, units: Units) -> list[np.ndarray]:
    """What the encoder reads of each text, as positions in the flattened input."""
    return [own.nonzero()[0] + row * mask.shape[1] for row, own in enumerate(_without_breaks(mask, units))]


def similar_lengths(lengths: np.ndarray, most_padding: int = _PADDING_PER_PASS) -> list[np.ndarray]:
    """Row numbers in groups that need little padding, each with its longest row first."""
    order, groups = np.argsort(-lengths, kind="stable"), []
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        size = min(int((padding <= most_padding).sum()), max(TOKENS_PER_PASS_ON_CPU // lengths[order[0]], 1))
        groups.append(order[:size])
        order = order[size:]
    return groups


def length_blocks(lengths: np.ndarray, most_padding: int = _PADDING_PER_PASS) -> list[tuple[np.ndarray, slice]]:
    """Those groups as indices into a batch that is padded on the right."""
    return [(group, slice(lengths[group[0]])) for group in similar_lengths(lengths, most_padding)]


class Passes(NamedTuple):
    """How an encoder gets through some rows."""

    positions: np.ndarray  # [windows, width], positions in the flattened input, and -1 in padding
    blocks: Sequence[tuple[slice | np.ndarray, slice]]  # the part of `positions` that each pass reads
    place: np.ndarray  # [positions of the rows]: where each one's state is in the passes' flattened outputs


def plan_passes(rows: list[np.ndarray], limit: int, *, on_cpu: bool = True, training: bool = False) -> Passes:
    """Each row is a sequence of positions in the flattened input, and at least one is not empty."""
    windows = [(row[tokens], part) for row in rows if len(row) for tokens, part in text_windows(len(row), limit)]
    width = max(len(positions) for positions, _ in windows)
    if len(windows) == 1:
        return Passes(windows[0][0][None], [(slice(1), slice(width))], np.arange(width))
    index = np.full((len(windows), width), -1)
    answers = np.zeros(index.shape, dtype=bool)
    for number, (positions, part) in enumerate(windows):
        index[number, : len(positions)] = positions
        answers[number, part] = True

    blocks: Sequence[tuple[slice | np.ndarray, slice]]
    if on_cpu:  # over half of a batch can be padding
        blocks = length_blocks((index >= 0).sum(1), _PADDING_PER_PASS if training else _PADDING_PER_FORWARD_PASS)
    else:
        step = max(TOKENS_PER_PASS // width, 1)
        blocks = [(slice(first, first + step), slice(width)) for first in range(0, len(windows), step)]
    place, done = np.zeros_like(index), 0
    for block in blocks:
        own = index[block]
        place[block] = done + np.arange(own.size).reshape(own.shape)
        done += own.size
    return Passes(index, blocks, place[answers])


def leaf_tokens(rows: list[np.ndarray], units: Units) -> np.ndarray:
    """[tokens]: where each leaf token is among the positions of all `rows`."""
    if len(rows) == 1:
        return rows[0].searchsorted(units.token_position)
    positions = np.concatenate(rows)
    place = np.zeros(positions.max(initial=0) + 1, dtype=np.int64)
    place[positions] = np.arange(len(positions))
    return place[units.token_position]
