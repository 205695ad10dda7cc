"""From token ids and the cutter's scores to phrases. It needs no torch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...backbones.leaf_batch import Batch
from ...text.words import Units, find_units, unpack_kinds
from .marks import DROPPED_AT_END, DROPPED_AT_START, ENDS_SENTENCE, WORD

LONGEST = {"phrase": 14, "sentence": 64, "text": math.inf}  # the words in a unit, marks aside
_FAR = 1000.0  # beyond any score of the cutter

GapScorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # `Cutter.forward`, on arrays


@dataclass(frozen=True)
class Phrases:
    """A batch's phrases in order. Words are counted across the batch, and a mark is a word here.

    The marks that only part two phrases are in neither, so a text of such marks alone has no phrase.
    """

    batch: Batch
    first: np.ndarray  # [phrases], each one's first word
    stop: np.ndarray  # [phrases], the word after its last
    cuts: np.ndarray  # [words], whether the gap before the word is a cut
    sizes: np.ndarray  # [words], how late a tree closes that gap, among gaps of its kind

    @cached_property
    def row(self) -> np.ndarray:
        """[phrases]"""
        return self.batch.units.row[self.first]

    @cached_property
    def spans(self) -> np.ndarray:
        """[phrases, 2], half-open positions in `input_ids`."""
        words = self.batch.units.spans
        return np.stack([words[self.first, 0], words[self.stop - 1, 1]], 1)

    @cached_property
    def of_word(self) -> np.ndarray:
        """[words]: the phrase that each lies in, or -1."""
        words = np.arange(len(self.cuts))
        phrase = self.stop.searchsorted(words, "right")
        return np.where(np.append(self.first, len(words))[phrase] <= words, phrase, -1)


def find_words(config: Any, input_ids: np.ndarray, mask: np.ndarray) -> Batch:
    """`config` is the backbone's."""
    if config.token_kinds is None:
        raise ValueError(
            "This model does not know how its tokenizer's pieces make words. Call "
            "model.config.backbone_config.set_vocabulary(tokenizer), or use symneural.training.build_classifier."
        )
    kinds = unpack_kinds(config.token_kinds, config.vocab_size)
    return Batch(input_ids, mask, find_units(input_ids, mask, kinds, whole_words=True))


def cutter_inputs(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The arguments of `Cutter.forward`."""
    units = batch.units
    pieces = batch.input_ids[units.row[:, None], units.spans - [0, 1]]
    return pieces, ((units.column > 0) & ~units.after_break).astype(np.int64)


def _best_cuts(logits: list[float], counts: list[int], longest: float) -> list[int]:
    """The cuts in a stretch with the highest total logit that leave no part of more than `longest` words.

    Entry `i` of `logits` is for the gap before word `i`, and of `counts` the number of words before it.
    """
    totals, previous, earliest = [0.0], [0], 0
    for end in range(1, len(counts)):
        while counts[end] - counts[earliest] > longest:
            earliest += 1
        best = max(totals[earliest:])
        previous.append(totals.index(best, earliest))
        totals.append(best + (logits[end] if end < len(logits) else 0))
    cuts = [previous[-1]]
    while cuts[-1]:
        cuts.append(previous[cuts[-1]])
    return cuts


def _cuts(logits: np.ndarray, counts: np.ndarray, longest: float) -> np.ndarray:
    """[words]. Each gap with a positive logit is a cut, so only a stretch that is then too long needs a search."""
    cuts = logits > 0
    edges = np.append(cuts.nonzero()[0], len(cuts))
    for part in (np.diff(counts[edges]) > longest).nonzero()[0].tolist():
        first, stop = edges[part : part + 2].tolist()
        cuts[first:stop][_best_cuts(logits[first:stop].tolist(), counts[first : stop + 1].tolist(), longest)] = True
    return cuts


def _cuts_along(ranks: np.ndarray, logits: np.ndarray, counts: np.ndarray, longest: float, units: Units) -> np.ndarray:
    """[words]. From the root of a given tree down, a node splits if it is too long or the cutter would cut there."""
    cuts, pending = units.column == 0, list(pairwise([*units.offsets.tolist(), len(ranks)]))
    while pending:
        first, stop = pending.pop()
        if stop - first > 1:
            split = stop - 1 - int(ranks[stop - 1 : first : -1].argmax())  # of equal gaps, the last closes last
            if logits[split] > 0 or counts[stop] - counts[first] > longest:
                cuts[split] = True
                pending += [(first, split), (split, stop)]
    return cuts


def _after_sentence(marks: np.ndarray) -> np.ndarray:
    """[words]: whether a mark that ends a sentence lies between the word and the last word before it."""
    places = np.arange(len(marks))
    last_end, last_word = (np.maximum.accumulate(np.where(marks & flag, places, -1)) for flag in (ENDS_SENTENCE, WORD))
    return np.append(False, (last_end > last_word)[:-1])


def _without_separators(cuts: np.ndarray, marks: list[int], has_words: list[bool]) -> np.ndarray:
    """[2, phrases]: the first word of each phrase, and the one after its last."""
    phrases = []
    for first, stop in pairwise([*cuts.nonzero()[0].tolist(), len(cuts)]):
        while first < stop and marks[stop - 1] & DROPPED_AT_END:
            stop -= 1
        while first < stop and marks[first] & DROPPED_AT_START:
            first += 1
        if first < stop and has_words[first]:
            phrases.append((first, stop))
    return np.array(phrases, dtype=np.int64).reshape(-1, 2).T


def cut_phrases(config: Any, batch: Batch, score_gaps: GapScorer, given_splits: Any = None) -> Phrases:
    """`config` is the backbone's. With `given_splits`, every phrase is a node of the given tree."""
    units, longest = batch.units, LONGEST[config.unit]
    pieces, joined = cutter_inputs(batch)
    marks = unpack_kinds(config.token_marks, config.vocab_size)[pieces]
    marks = np.where(marks[:, 1] == WORD, WORD, marks[:, 0])
    counts = np.append(0, np.cumsum(marks == WORD))

    logits, sizes = score_gaps(pieces, joined).astype(np.float64).T
    if config.unit == "sentence":
        logits = logits - _FAR * ~_after_sentence(marks)
    logits = np.where(joined, logits, _FAR) if config.unit != "text" else np.where(units.column, -_FAR, _FAR)
    if given_splits is None:
        cuts, sizes = _cuts(logits, counts, longest), np.where(joined, sizes, _FAR)
    else:
        sizes[units.column > 0] = batch.fixed_scores("given", given_splits)[~batch.past_end]
        cuts, marks = _cuts_along(sizes, logits, counts, longest, units), np.zeros_like(marks)
    first, stop = _without_separators(cuts, marks.tolist(), (~units.empty).tolist())
    return Phrases(batch, first, stop, cuts, sizes)
