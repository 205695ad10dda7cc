"""Tell whether a tokenizer could read a text, or lacks its script. It needs no torch."""

from collections.abc import Sequence
from typing import Any

from .words import SKIP, unpack_kinds

_MOST_LOST = 1 / 3  # of a text's letters


def is_readable(
    text: str, input_ids: Sequence[int], offsets: Sequence[tuple[int, int]], config: Any, unknown_id: int | None
) -> bool:
    """Whether at most a third of the letters are lost: in an unknown token, or broken into several, such as bytes.

    Only the letters that the tokens cover count, so a text that was cut is judged by its start. `config` is the
    backbone's, and `unknown_id` the tokenizer's `unk_token_id`. `input_ids` may be padded on the right.
    """
    if unknown_id not in input_ids and text.isascii():
        return True
    kinds = unpack_kinds(config.token_kinds, config.vocab_size)
    seen: set[int] = set()
    lost: set[int] = set()
    for token, (start, end) in zip(input_ids, offsets, strict=False):
        if kinds[token] != SKIP:
            letters = {place for place in range(start, end) if text[place].isalpha()}
            lost |= letters if token == unknown_id else letters & seen
            seen |= letters
    return len(lost) <= _MOST_LOST * len(seen)
