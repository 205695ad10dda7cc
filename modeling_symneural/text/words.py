"""Find words in token ids alone, so that a model takes a stock tokenizer's output as it is.

Each entry of the vocabulary has one of seven kinds. The table of kinds is worked out once from the tokenizer and
travels, compressed, in the model's config. In a script without spaces, each piece that starts with a letter is a word.
"""

import base64
import json
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from .written_words import starts_cluster

SKIP = 0  # special tokens and white space: no leaf, and the next token starts a word
START = 1  # starts a word
CONTINUE = 2  # joins the word before it
ALONE = 3  # punctuation and ideographs: starts a word, and so does the next token
JOINER = 4  # a mark with no space before it: part of the word in "don't" or "e-mail", and otherwise ALONE
BREAK = 5  # an empty line, or the line break before a list item: as SKIP, and the next word starts a sentence
INNER = 6  # a mark that the tokenizer found inside a word, as in "web-based" or "3.5": the next token continues it

BREAK_TOKEN = "⟦break⟧"
INNER_TOKENS = {f"⟦{mark}⟧": mark for mark in "-.,:"}

Word = tuple[int, ...]  # its token ids

_JOINERS = "'’-._"
# The first bytes of Thai, Lao, Myanmar and Khmer letters. One byte alone may also start other letters.
_SPACELESS_BYTES = set(map(bytes.fromhex, ["e0", "e0b8", "e0b9", "e0ba", "e0bb", "e1", "e180", "e181", "e19e"]))
_BYTE_FALLBACK = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level BPE writes printable bytes as themselves, and the others as the characters from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted(set(range(0x100)) - set(_PRINTABLE)))
}


def _stands_alone(character: str) -> bool:
    ideograph = "\u3400" <= character <= "\u9fff" or "\U00020000" <= character <= "\U0003ffff"
    return ideograph or unicodedata.category(character)[0] in "PS"


def _kind_of_piece(piece: bytes) -> int:
    """The kind of a piece that spells out its white space. It may start or end in the middle of a character."""
    text = piece.decode("utf-8", errors="surrogateescape")
    if not text.strip():
        return SKIP
    if "\udc80" <= text[0] <= "\udcff":  # part of a character: its first byte tells symbols, kana and ideographs
        return START if 0xE2 <= piece[0] <= 0xE9 or piece[0] >= 0xF0 or piece in _SPACELESS_BYTES else CONTINUE
    if text[0] in _JOINERS and (len(text) == 1 or text[1:].isalnum()):
        return JOINER if len(text) == 1 else CONTINUE
    if text[0].isspace() or _stands_alone(text[0]):
        return ALONE if text[-1].isspace() or _stands_alone(text[-1]) else START
    return START if starts_cluster(text) else CONTINUE


def _kind_of_added(token: str) -> int:
    """The kind of a token that is found in the text as it stands: a word, an emoji, or ModernBERT's runs of spaces."""
    if token == BREAK_TOKEN:
        return BREAK
    if token in INNER_TOKENS:
        return INNER
    if token.isspace():
        return SKIP
    return START if token[-1].isascii() or token[-1].isalnum() else ALONE


def token_kinds(tokenizer: Any) -> np.ndarray:
    """The kind of each token id of a WordPiece, byte-level BPE or SentencePiece tokenizer."""
    if not getattr(tokenizer, "is_fast", False):
        raise ValueError(f"{type(tokenizer).__name__} gives no character offsets; use one with a tokenizer.json.")
    layout = json.loads(tokenizer.backend_tokenizer.to_str())
    prefix = layout["model"].get("continuing_subword_prefix")
    byte_level = "ByteLevel" in json.dumps([layout["pre_tokenizer"], layout["decoder"]])
    vocabulary = tokenizer.get_vocab()
    marks_spaces = layout["model"]["type"] != "WordLevel" and any(token.startswith("▁") for token in vocabulary)
    if layout["model"].get("end_of_word_suffix"):
        raise ValueError("Tokenizers that mark the ends of words are not supported: use WordPiece, BPE or Unigram.")

    kinds = np.full(max(vocabulary.values()) + 1, START, dtype=np.uint8)
    for token, index in vocabulary.items():
        if prefix:
            rest = token.removeprefix(prefix)
            kinds[index] = CONTINUE if rest not in (token, "") and not starts_cluster(rest) else START
        elif byte_level and all(character in _BYTE_OF for character in token):
            kinds[index] = _kind_of_piece(bytes(_BYTE_OF[character] for character in token))
        elif match := _BYTE_FALLBACK.fullmatch(token):
            kinds[index] = _kind_of_piece(bytes.fromhex(match[1]))
        elif marks_spaces:
            kinds[index] = _kind_of_piece(token.replace("▁", " ").encode())
    for token, index in tokenizer.get_added_vocab().items():
        kinds[index] = _kind_of_added(token)
    kinds[tokenizer.all_special_ids] = SKIP
    if tokenizer.unk_token_id is not None and not byte_level:  # it stands for the user's text
        kinds[tokenizer.unk_token_id] = START if prefix or not marks_spaces else CONTINUE
    return kinds


def pack_kinds(kinds: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(kinds.astype(np.uint8).tobytes(), 9)).decode()


@lru_cache(maxsize=8)
def unpack_kinds(packed: str | None, vocab_size: int) -> np.ndarray:
    """The table for `vocab_size` ids. An id that `packed` does not cover is a word of its own."""
    kinds = np.full(vocab_size, START, dtype=np.uint8)
    if packed is not None:
        known = np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype=np.uint8)[:vocab_size]
        kinds[: len(known)] = known
    return kinds


@dataclass(frozen=True)
class Units:
    """The leaves of a batch, row after row: whole words, or single tokens.

    A row without any word has one empty unit, so that every row has a tree.
    """

    counts: np.ndarray  # [batch]
    row: np.ndarray  # [units]
    spans: np.ndarray  # [units, 2], half-open positions in `input_ids`
    word: np.ndarray  # [units], the word that the unit is part of, counted across the batch
    token_position: np.ndarray  # [tokens], each leaf token's index in the flattened `input_ids`
    token_unit: np.ndarray  # [tokens]
    after_break: np.ndarray  # [units], whether a BREAK lies between the unit and the one before it in its row

    @cached_property
    def offsets(self) -> np.ndarray:
        """[batch]: the index of each row's first unit."""
        return self.counts.cumsum() - self.counts

    @cached_property
    def longest(self) -> int:
        """The most units in a row."""
        return max(self.counts.tolist())

    @cached_property
    def column(self) -> np.ndarray:
        """[units]: each unit's index in its row."""
        return np.arange(len(self.row)) - self.offsets[self.row]

    def padded_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """[batch, most units] twice: each row's units, and the places in that flattened table that mirror each row."""
        column, last = np.arange(self.longest), self.counts[:, None] - 1
        mirror = np.where(column <= last, last - column, column) + len(column) * np.arange(len(last))[:, None]
        return self.offsets[:, None] + np.minimum(column, last), mirror

    @property
    def empty(self) -> np.ndarray:
        """[units]: whether the unit stands for a text with no words."""
        return self.spans[:, 0] == self.spans[:, 1]


def _leaf_tokens(kinds: list[int]) -> Iterator[tuple[int, bool, bool]]:
    """For each token of a row that is part of a word: its position, whether it starts one, and if after a BREAK."""
    before, broken = SKIP, False
    for position, (kind, after) in enumerate(pairwise([*kinds, SKIP])):
        if kind == JOINER:
            kind = CONTINUE if before in (START, CONTINUE) and after == CONTINUE else ALONE
        if kind == BREAK:
            broken = True
        elif kind != SKIP:
            continues = before == INNER or (kind in (CONTINUE, INNER) and before in (START, CONTINUE))
            yield position, not continues, broken
            broken = False
        before = kind


def find_units(input_ids: np.ndarray, mask: np.ndarray, kinds: np.ndarray, *, whole_words: bool) -> Units:
    if input_ids.size and not 0 <= input_ids.min() <= input_ids.max() < len(kinds):
        raise ValueError(f"input_ids must lie in [0, {len(kinds)}). Is this the model's own tokenizer?")
    units: list[list[int]] = []  # the row, start, end, word and break of each
    counts, token_position, token_unit = [], [], []
    word, width = -1, input_ids.shape[1]
    for row, own in enumerate(np.where(mask, kinds[input_ids], SKIP).tolist()):
        first = len(units)
        for position, starts_word, broken in _leaf_tokens(own):
            if starts_word or not whole_words:
                word += starts_word
                units.append([row, position, position, word, broken and len(units) > first])
            units[-1][2] = position + 1
            token_position.append(row * width + position)
            token_unit.append(len(units) - 1)
        if len(units) == first:
            word += 1
            units.append([row, 0, 0, word, False])
        counts.append(len(units) - first)
    table, tokens = np.array(units), np.array([token_position, token_unit], dtype=np.int64)
    return Units(np.array(counts), table[:, 0], table[:, 1:3], table[:, 3], tokens[0], tokens[1], table[:, 4] > 0)


def word_tokens(input_ids: np.ndarray, units: Units) -> list[Word]:
    """The batch's words in order. That of a text without words has no token."""
    words: list[list[int]] = [[] for _ in range(units.word[-1] + 1)]
    tokens = input_ids.ravel()[units.token_position].tolist()
    for word, token in zip(units.word[units.token_unit].tolist(), tokens, strict=True):
        words[word].append(token)
    return list(map(tuple, words))
