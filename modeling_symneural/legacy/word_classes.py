"""Find sentences, negations and function words in token ids alone.

Each entry of the vocabulary has a few flags. Like the table of kinds, they are worked out once from the tokenizer and
travel in the model's config, so a change to the lists below leaves saved models as they are.
"""

import base64
import unicodedata
import zlib
from collections.abc import Sequence
from enum import IntFlag, auto
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..text.words import Units, word_tokens

LONGEST_SENTENCE = 96  # words; a longer one is cut, which bounds the padding beside it
_SHORTEST_SENTENCE = 3  # words and marks; a shorter one, such as "Wow!", goes with the next
_NEGATION_REACH = 3  # words that a negation may pass over on the way to its word, as in "not at all good"


class Flag(IntFlag):
    """What a token may be."""

    FUNCTION = auto()
    DEGREE = auto()
    NEGATION = auto()
    PUNCTUATION = auto()
    STOP = auto()  # may end a sentence
    ABBREVIATION = auto()  # a full stop after it ends no sentence
    DOMAIN = auto()  # nor does one before it
    DIGITS = auto()
    APOSTROPHE = auto()
    CLITIC = auto()  # what follows the apostrophe in a contraction
    AUXILIARY = auto()  # what precedes the "t" in a negation that lacks its apostrophe
    T = auto()


# English, then German, French, Spanish, Italian, Portuguese and Dutch words that mean nothing else in English.
_WORDS = {
    Flag.FUNCTION: """a an the and but or nor that which of to in on at by for with from as than is are was were
        be been am it its this
        der das ein eine und aber oder le les une et mais ou el los las una pero il uma het een maar""",
    Flag.DEGREE: "very so too really quite even all much exactly particularly entirely always sehr très muy",
    Flag.NEGATION: """not no never cannot without hardly barely neither dont cant didnt doesnt isnt wasnt wont n't 't ’t
        nicht kein keine keinen nie pas jamais nunca não niet geen""",
    Flag.STOP: '. ! ? ... .. !! ?? !!! ?! ." !" ?" .) 。 ！ ？ । ؟',
    Flag.ABBREVIATION: "mr mrs ms dr prof st jr sr vs inc corp co ltd gov sen rep www bzw ca nr",
    Flag.DOMAIN: "com org net edu gov io ly",
    Flag.APOSTROPHE: "' ’ ` ´",
    Flag.CLITIC: "t s d m re ve ll",
    Flag.AUXILIARY: "don didn doesn isn wasn aren weren can won couldn wouldn shouldn haven hasn",
    Flag.T: "t",
}


def token_flags(tokenizer: Any) -> np.ndarray:
    """The flags of each token id."""
    ids = sorted(tokenizer.get_vocab().values())
    listed: dict[str, int] = {}
    for kind, words in _WORDS.items():
        for word in words.split():
            listed[word] = listed.get(word, 0) | kind
    flags = np.zeros(ids[-1] + 1, dtype=np.uint16)
    for index, piece in zip(ids, tokenizer.backend_tokenizer.decode_batch([[index] for index in ids]), strict=True):
        text = piece.strip().lower().removeprefix("##")
        flag = listed.get(text, 0)
        if text.isdecimal():
            flag |= Flag.DIGITS
        elif len(text) == 1 and text.isascii() and text.isalpha():
            flag |= Flag.ABBREVIATION
        elif text and all(character in "`´" or unicodedata.category(character)[0] == "P" for character in text):
            flag |= Flag.PUNCTUATION
        flags[index] = flag
    return flags


def pack_flags(flags: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(flags.astype("<u2").tobytes(), 9)).decode()


@lru_cache(maxsize=8)
def unpack_flags(packed: str | None) -> list[int]:
    return [] if packed is None else np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype="<u2").tolist()


class Phrasing(NamedTuple):
    """How a batch's leaves read as language. All arrays are [units]."""

    starts_sentence: np.ndarray
    bound: np.ndarray  # it stays with the leaf before it: in a word, a contraction, a negation or a fixed pair
    weak: np.ndarray  # a function word or a mark, which makes a poor edge for a span


# As plain numbers, which are many times quicker to test than an enum's members.
(
    _FUNCTION,
    _DEGREE,
    _NEGATION,
    _PUNCTUATION,
    _STOP,
    _ABBREVIATION,
    _DOMAIN,
    _DIGITS,
    _APOSTROPHE,
    _CLITIC,
    _AUXILIARY,
    _T,
) = map(int, Flag)


def _word_flags(pieces: list[int]) -> int:
    """The flags of a word, from those of its pieces."""
    if len(pieces) == 1:
        return pieces[0]
    if pieces[-1] & _T and pieces[-2] & (_APOSTROPHE | _AUXILIARY):
        return _NEGATION
    return pieces[-1] & _NEGATION if pieces[-2] & _AUXILIARY else pieces[0] & _DIGITS


def _bound_words(words: list[int]) -> list[bool]:
    """Whether each word of a text stays with the one before it."""
    bound, reach = [False] * len(words), 0
    for index, word in enumerate(words):
        contracted = index > 1 and word & _CLITIC and words[index - 1] & _APOSTROPHE
        if contracted:
            bound[index - 1] = bound[index] = True
        elif reach and not word & (_PUNCTUATION | _APOSTROPHE):
            bound[index] = True
        if word & _NEGATION or (contracted and word & _T):
            reach = _NEGATION_REACH + 1
        else:
            reach = reach - 1 if reach and word & (_FUNCTION | _DEGREE) else 0
    return bound


def _sentence_starts(words: list[int], bound: list[bool]) -> list[bool]:
    """Whether each word of a text starts a sentence. Marks that follow a stop belong to the sentence that it ends."""
    starts, length, stopped = [], 0, False
    for index, word in enumerate(words):
        ended = stopped and length >= _SHORTEST_SENTENCE and not word & _PUNCTUATION
        starts.append(index == 0 or (not bound[index] and (ended or length >= LONGEST_SENTENCE)))
        length = 1 if starts[-1] else length + 1
        if word & _STOP and 0 < index < len(words) - 1:
            before, after = words[index - 1], words[index + 1]
            abbreviated = before & _ABBREVIATION and not bound[index - 1]
            stopped = not (abbreviated or after & _DOMAIN or before & after & _DIGITS)
        elif not word & _PUNCTUATION:
            stopped = False
    return starts


def find_phrasing(
    input_ids: np.ndarray, units: Units, flags: list[int], fixed_pairs: Sequence[Sequence[Sequence[int]]] = ()
) -> Phrasing:
    """`flags` comes from `unpack_flags`. A token that it does not cover has none."""
    tokens = word_tokens(input_ids, units)
    words = [_word_flags([flags[token] if token < len(flags) else 0 for token in word] or [0]) for word in tokens]
    fixed = {(tuple(first), tuple(second)) for first, second in fixed_pairs}

    bound: list[bool] = []
    starts: list[bool] = []
    for last in units.word[units.offsets + units.counts - 1].tolist():
        text = words[len(bound) : last + 1]
        own = _bound_words(text)
        for index, pair in enumerate(pairwise(tokens[len(bound) : last + 1]), 1):
            own[index] |= pair in fixed
        starts += _sentence_starts(text, own)
        bound += own
    inside_word = np.concatenate([[False], units.word[1:] == units.word[:-1]])
    weak = np.array(words) & (_FUNCTION | _PUNCTUATION) > 0
    return Phrasing(
        np.array(starts)[units.word] & ~inside_word, np.array(bound)[units.word] | inside_word, weak[units.word]
    )
