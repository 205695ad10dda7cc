"""Which tokens are marks and not words, and what each mark does at the edge of a phrase."""

from typing import Any

import numpy as np
import regex

WORD = 1  # also the value that `unpack_kinds` gives a token that was added later
ENDS_SENTENCE = 2
# A mark that only parts phrases is no part of one. A colon may start a smiley, so it is dropped at the end alone.
DROPPED_AT_END, DROPPED_AT_START = 4, 8

_MARK = regex.compile(r"[\p{P}\p{Sm}\p{Sk}]+")
_FLAGS = {
    ENDS_SENTENCE: regex.compile(r".*\p{Sentence_Terminal}.*"),
    DROPPED_AT_END: regex.compile(r"[,.…。、，،|\p{Pd}:;：；]+"),
    DROPPED_AT_START: regex.compile(r"[,.…。、，،|\p{Pd}•]+"),
}


def token_marks(tokenizer: Any) -> np.ndarray:
    """For each token id, `WORD` or a sum of the other flags. An emoji is a word."""
    ids = sorted(tokenizer.get_vocab().values())
    marks = np.full(ids[-1] + 1, WORD, dtype=np.uint8)
    for index, piece in zip(ids, tokenizer.backend_tokenizer.decode_batch([[index] for index in ids]), strict=True):
        if _MARK.fullmatch(piece := piece.strip()):
            marks[index] = sum(flag for flag, pattern in _FLAGS.items() if pattern.fullmatch(piece))
    return marks
