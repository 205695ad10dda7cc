"""Cut texts into passages, which a leaf encoder reads apart.

A word in a long review then speaks for its own sentence and not for the whole text, and the cost grows linearly. A cut
after "Mr." only takes some context from the encoder: the parser reads across it, and says where phrases end.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import regex

from ..text.words import Units

_SHORTEST, _LONGEST = 12, 96  # words and marks in a passage
_SHORTEST_REST = 4  # fewer at the end of a text stay with the passage before them
_STOP = regex.compile(r"\W*\p{Sentence_Terminal}\W*")


def find_stop_tokens(tokenizer: Any) -> list[int]:
    """The tokens that may end a sentence, in any script."""
    ids = sorted(tokenizer.get_vocab().values())
    pieces = tokenizer.backend_tokenizer.decode_batch([[index] for index in ids])
    return [index for index, piece in zip(ids, pieces, strict=True) if _STOP.fullmatch(piece)]


def passage_starts(input_ids: np.ndarray, units: Units, stop_tokens: Collection[int]) -> np.ndarray:
    """[units]: whether each starts a passage. One that follows an empty line always does."""
    starts = units.after_break.copy()
    starts[units.offsets] = True
    if units.longest < _SHORTEST + _SHORTEST_REST:
        return starts
    stops = [token in stop_tokens for token in input_ids[units.row, units.spans[:, 1] - 1].tolist()]
    rest, length = (units.counts[units.row] - units.column).tolist(), 0
    for unit, forced in enumerate(starts.tolist()):
        ended = length >= _SHORTEST and stops[unit - 1] and not stops[unit] and rest[unit] >= _SHORTEST_REST
        if forced or ended or length >= _LONGEST:
            starts[unit], length = True, 0
        length += 1
    return starts
