"""Learn from gold spans: count only the label trees that agree with them, by the same DP as without.

A label tree agrees with a row if

- a label that has gold spans covers exactly their words, however many spans that takes;
- each other label of the row occurs as it would without spans, on none of the words that are rejected for it.

A tree may lack a node for a gold span. Several nodes then cover it, each at `PIECE_COST`, so some label tree always
agrees, on any backbone. `boundary_losses` teaches the parser to build the node.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..label_trees.yield_dp import NodeScores
from ..structures.encoding import Encoding
from ..structures.log_space import IMPOSSIBLE

PIECE_COST = 2.0  # nats for each node that covers only a part of a gold span


class CellMarks(NamedTuple):
    """What a row's spans say about each cell."""

    label: np.ndarray  # [cells], that of the gold span which the cell lies in, or -1
    whole: np.ndarray  # [cells], whether it is all of that span
    touches: np.ndarray  # [cells], whether it has a word of any gold span
    banned: np.ndarray  # [cells, num_labels], whether it has such a word, or one that is rejected for the label


@dataclass(frozen=True)
class WordMarks:
    """A batch's spans on the model's words, which are counted across the batch."""

    span: np.ndarray  # [words], the number of the gold span that the word is in, or -1
    label: np.ndarray  # [words], that span's label, or -1
    rejected: np.ndarray  # [words, num_labels]
    starts_sentence: np.ndarray  # [words]
    marked: np.ndarray  # [batch], whether the row has a span of either kind
    placed: np.ndarray  # [batch], whether it has a gold span
    open_labels: np.ndarray  # [batch, num_labels], the row's labels that the label tree has yet to place

    def on_cells(self, encoding: Encoding) -> CellMarks:
        first, stop = encoding.first_word, encoding.first_word + encoding.words

        def has_any(flags: np.ndarray) -> np.ndarray:
            totals = np.insert(flags.cumsum(0, dtype=np.int32), 0, 0, axis=0)
            return totals[stop] > totals[first]

        span, touches = self.span[first], has_any(self.span >= 0)
        inside = (span >= 0) & (span == self.span[stop - 1])
        whole = inside & (encoding.words == np.bincount(self.span + 1)[span + 1])
        banned = has_any(self.rejected) | touches[:, None]
        return CellMarks(np.where(inside, self.label[first], -1), whole, touches, banned)


def checked_spans(spans: Tensor | None, name: str, rows: int, num_labels: int) -> list[tuple[int, int, int, int]]:
    """Each span's row, start, end and label, from the argument `name` of the classifier's `forward`."""
    if spans is None:
        return []
    given, found = spans.detach().long().cpu().numpy(), []
    if given.ndim != 3 or given.shape[::2] != (rows, 3):
        raise ValueError(f"{name} must have the shape [{rows}, spans, 3], not {list(given.shape)}.")
    for row, place in np.argwhere((given != -1).any(2)).tolist():
        start, end, label = given[row, place].tolist()
        if not (0 <= start < end and 0 <= label < num_labels):
            raise ValueError(f"{name} holds a start, an end and a label's id, or -1 thrice; not {[start, end, label]}.")
        found.append((row, start, end, label))
    return found


def _word_ranges(encoding: Encoding, spans: Tensor | None, name: str, num_labels: int) -> list[tuple[int, ...]]:
    """Each span's row, the first and past the last of the words that it touches, and its label."""
    forest = encoding.forest
    ranges: list[tuple[int, ...]] = []
    for row, start, end, label in checked_spans(spans, name, len(forest.roots), num_labels):
        leaves = slice(forest.start[forest.roots[row]], forest.end[forest.roots[row]])
        words = encoding.first_word[leaves][(encoding.spans[leaves, 0] < end) & (start < encoding.spans[leaves, 1])]
        if len(words):
            ranges.append((row, int(words[0]), int(words[-1]) + 1, label))
    return ranges


def _with_room(labels: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Those of a row's labels [num_labels] that get a word of their own. allowed: [words, num_labels]."""
    kept, unused = np.zeros_like(labels), np.ones(len(allowed), dtype=bool)
    for label in sorted(np.flatnonzero(labels), key=lambda label: allowed[:, label].sum()):
        if len(words := np.flatnonzero(allowed[:, label] & unused)):
            kept[label], unused[words[0]] = True, False
    return kept


def mark_words(encoding: Encoding, gold: np.ndarray, spans: Tensor | None, rejected_spans: Tensor | None) -> WordMarks:
    """From spans [batch, spans, 3] of positions in `input_ids`. gold: [batch, num_labels], boolean.

    A span grows to whole words and bound groups, and is cut where a sentence ends. Of spans that overlap, the shorter
    gets the words. A label for which the spans leave no word is not asked of the label tree.
    """
    forest, num_labels = encoding.forest, gold.shape[1]
    first_words, lengths = encoding.first_word[forest.roots], encoding.words[forest.roots]
    count = int(lengths.sum())
    starts_sentence = np.isin(np.arange(count), first_words)
    if encoding.crosses_sentences is not None:
        starts_sentence[encoding.first_word[forest.split[encoding.crosses_sentences[forest.parent]]]] = True

    owner, label = np.full(count, -1), np.full(count, -1)
    ranges = _word_ranges(encoding, spans, "gold_spans", num_labels)
    for number, (row, first, stop, own) in enumerate(sorted(ranges, key=lambda found: found[1] - found[2])):
        if not gold[row, own]:
            raise ValueError(f"Row {row} has a gold span with the label {own}, which is not among its labels.")
        owner[first:stop], label[first:stop] = number, own
    span = np.where(owner >= 0, np.cumsum(starts_sentence | (owner != np.roll(owner, 1))), -1)
    placed = np.logical_or.reduceat(span >= 0, first_words)

    rejected = np.zeros((count, num_labels), dtype=bool)
    for row, first, stop, own in _word_ranges(encoding, rejected_spans, "rejected_spans", num_labels):
        rejected[first:stop, own] = gold[row, own]  # a label that the row lacks is ruled out anyway
    marked = placed | np.logical_or.reduceat(rejected.any(1), first_words)

    open_labels = gold.copy()
    for row in np.flatnonzero(marked).tolist():
        words = slice(first_words[row], first_words[row] + lengths[row])
        without_spans = gold[row] & ~np.isin(np.arange(num_labels), label[words])
        open_labels[row] = _with_room(without_spans, ~rejected[words] & (span[words, None] < 0))
    return WordMarks(span, label, rejected, starts_sentence, marked, placed, open_labels)


def agreeing(scores: NodeScores, encoding: Encoding, marks: WordMarks) -> NodeScores:
    """Scores under which the label trees that yield `marks.open_labels` are those that agree with the spans.

    A gold span's label need not be tracked, as nothing else may cover its words. So it counts as silence.
    """
    label, whole, touches, banned = (
        torch.as_tensor(part, device=scores.labels.device) for part in marks.on_cells(encoding)
    )
    own = scores.labels.gather(1, label.clamp(min=0)[:, None])[:, 0] - PIECE_COST * ~whole
    silent = torch.where(label >= 0, own, scores.silent.masked_fill(touches, IMPOSSIBLE))
    return replace(scores, labels=scores.labels.masked_fill(banned, IMPOSSIBLE), silent=silent)


def with_bonus(scores: NodeScores, bonus: np.ndarray) -> NodeScores:
    """Add `bonus` [cells] to each cell's labels, as the choice of the label tree to show does."""
    gain = torch.as_tensor(bonus[:, None], dtype=scores.labels.dtype, device=scores.labels.device)
    return replace(scores, labels=scores.labels + gain)


def boundary_losses(split_scores: Tensor, encoding: Encoding, marks: WordMarks) -> Tensor:
    """[batch]: the parser's cross-entropy for splitting at each end of a gold span before anywhere inside it.

    That is what makes the span a node of the parser's tree, and so a cell of its chart. split_scores: [batch, gaps].
    """
    forest, device = encoding.forest, split_scores.device
    # [words]: where in the flattened scores the gap before each word is
    leaves = np.searchsorted(encoding.first_word[: forest.num_leaves], np.arange(len(marks.span)))
    rows = forest.row[leaves]
    gaps = rows * split_scores.shape[1] + leaves - forest.start[forest.roots[rows]] - 1
    numbers, firsts, sizes = np.unique(marks.span, return_index=True, return_counts=True)
    chosen = np.append(~marks.starts_sentence, False)  # the parser does not choose where a sentence starts or ends
    contests = [
        (edge, first, size)
        for number, first, size in zip(numbers, firsts, sizes, strict=True)
        for edge in (first, first + size)
        if number >= 0 and size > 1 and chosen[edge]
    ]
    losses = split_scores.new_zeros(len(forest.roots))
    if not contests:
        return losses
    edges, firsts, sizes = np.array(contests).T
    # [contests, the longest span]: the word after the edge, and then each word of the span but its first
    places = np.arange(sizes.max())
    words = np.where((places > 0) & (places < sizes[:, None]), firsts[:, None] + places, edges[:, None])
    rivals = split_scores.flatten()[torch.as_tensor(gaps[words], device=device)]
    rivals = rivals.masked_fill(torch.as_tensor(places >= sizes[:, None], device=device), IMPOSSIBLE)
    return losses.index_add(0, torch.as_tensor(rows[firsts], device=device), -F.log_softmax(rivals, 1)[:, 0])
