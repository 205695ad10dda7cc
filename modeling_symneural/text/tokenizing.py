"""From users' texts, and perhaps their trees, to token ids."""

import re
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .given_trees import split_scores

MAX_TOKENS = 16384
_CHARACTERS_PER_TOKEN = 16  # a text is cut to this many for each allowed token before the tokenizer sees it
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOKENIZER_LOCK = threading.Lock()  # a call sets its maximum length on the tokenizer, which all threads share


class Item(NamedTuple):
    """A text or a pair of texts, with or without bracketed trees."""

    text: str
    tree: str | None = None
    text_pair: str | None = None
    tree_pair: str | None = None

    @classmethod
    def of(cls, item: Any) -> "Item":
        found = cls._make(map(item.get, cls._fields)) if isinstance(item, Mapping) else cls(item)
        if not isinstance(found.text, str) or not all(isinstance(value, str | None) for value in found):
            raise TypeError(f"Each input must be a string, or a dict with a string under 'text'; got {item!r:.80}.")
        return found if type(found.text) is str else found._replace(text=str(found.text))  # as from a NumPy array


def _all_or_none(values: Sequence[str | None], what: str) -> list[str]:
    present = [value for value in values if value is not None]
    if 0 < len(present) < len(values):
        raise ValueError(f"Give {what} with every text, or with none.")
    return present


def tokenize(
    tokenizer: Any, items: Sequence[Item], max_length: int = MAX_TOKENS, *, truncation: bool | str = True
) -> tuple[Any, list[bool]]:
    """Unpadded `input_ids` and `offset_mapping`, and whether each item was cut. A literal "[SEP]" stays text.

    `truncation` is a tokenizer's, except that without it an item that is too long is refused.
    """
    seconds = _all_or_none([item.text_pair for item in items], "a second text")
    if max_length <= tokenizer.num_special_tokens_to_add(bool(seconds)) + bool(seconds):
        raise ValueError(f"A maximum length of {max_length} tokens leaves no room for any word.")
    limit = max_length * _CHARACTERS_PER_TOKEN
    columns = [[item.text for item in items], *([seconds] if seconds else [])]
    may_cut = truncation not in (False, "do_not_truncate")
    encode = getattr(tokenizer, "verbatim", tokenizer)  # callers have taken out what is unread
    with _TOKENIZER_LOCK:
        encoded = encode(
            *([_SURROGATE.sub("\ufffd", text[:limit]) for text in texts] for texts in columns),
            truncation=truncation if may_cut else True,
            max_length=max_length,
            return_offsets_mapping=True,
            return_token_type_ids=False,
            return_attention_mask=False,
            split_special_tokens=True,
        )
    # A Unigram model finds its special tokens in the text all the same. They come from characters, unlike real ones.
    if (unknown := tokenizer.unk_token_id) is not None:
        special = set(tokenizer.all_special_ids)
        for ids, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            ids[:] = [unknown if x in special and end else x for x, (_, end) in zip(ids, offsets, strict=True)]
    cut = [
        bool(encoding.overflowing or any(text[limit:].strip() for text in texts))
        for *texts, encoding in zip(*columns, encoded.encodings, strict=True)
    ]
    if any(cut) and not may_cut:
        text = items[cut.index(True)].text
        raise ValueError(f"The text {text[:40]!r}... has more than {max_length} tokens, and truncation is off.")
    return encoded, cut


def given_split_rows(encoded: Any, items: Sequence[Item]) -> list[list[float]]:
    """The rows of `given_splits`, if the items have trees. `encoded` comes from `tokenize`."""
    trees = [item.tree for item in items] + [item.tree_pair for item in items if item.text_pair is not None]
    rows = []
    for index, item in enumerate(items if _all_or_none(trees, "a tree") else ()):
        offsets, second = encoded["offset_mapping"][index], [*encoded.sequence_ids(index), 1].index(1)
        rows.append(split_scores(str(item.tree), item.text, offsets[:second]))
        if item.text_pair is not None:
            rows[-1] += split_scores(str(item.tree_pair), item.text_pair, offsets[second:])
    return rows


def padded_arrays(rows: Sequence[Sequence[float]], dtype: type = np.int64) -> tuple[np.ndarray, np.ndarray]:
    """Rows padded with zeros on the right, and their attention mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    values: np.ndarray = np.zeros(mask.shape, dtype=dtype)
    values[mask] = np.concatenate(rows)
    return values, mask.astype(np.int64)


def input_arrays(encoded: Any, items: Sequence[Item]) -> dict[str, np.ndarray]:
    """A model's inputs, by name. `encoded` comes from `tokenize`."""
    input_ids, attention_mask = padded_arrays(encoded["input_ids"])
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
    if rows := given_split_rows(encoded, items):
        inputs["given_splits"] = padded_arrays(rows, np.float32)[0]
    return inputs
