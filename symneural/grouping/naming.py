"""A short name for phrases that are alike, in the words of one of them."""

import re
from collections import Counter
from collections.abc import Sequence

_FEW_WORDS, _MOST_WORDS = 3, 7
_COST_OF_A_WORD = 0.03  # in cosine, for each beyond the first few
_LINK = re.compile(r"^(?:(?:and|but|or|so|because|though|although|while|which|that|as|then|&)\s+)+")
MARKS = ' .,;:!?…-–—()[]"“”'


def _words(phrase: str) -> list[str]:
    return _LINK.sub("", phrase.strip(MARKS)).split() or [phrase]


def short_name(phrases: Sequence[tuple[str, float]]) -> str:
    """The most typical of the short phrases. Each comes in lower case, with its cosine to their centre.

    Of a long one, the run of words is kept that the phrases share most.

    >>> short_name([("and the wifi is slow!", 0.8), ("the wifi on this plane has been slow all day", 0.9)])
    'the wifi is slow'
    """
    best, _ = max(phrases, key=lambda pair: pair[1] - _COST_OF_A_WORD * max(len(_words(pair[0])), _FEW_WORDS))
    words = _words(best)
    shared = Counter(word for phrase, _ in phrases for word in set(_words(phrase)))
    runs = (words[start : start + _MOST_WORDS] for start in range(max(len(words) - _MOST_WORDS, 0) + 1))
    name = " ".join(max(runs, key=lambda run: sum(len(word) * shared[word] for word in run)))
    return name.strip(MARKS) or name
