"""Find the words that a reader sees in a string, such as "isn't", "6:45" or an address.

Token ids cannot show these, since many tokenizers give "6:45" and "6 : 45" the same ids. White space always parts
words. In scripts that are written without spaces, a word is the smallest cluster of letters that can stand alone.
"""

import re
from bisect import bisect_left, bisect_right

import regex

# Thai, Lao, Khmer, Myanmar and their kin (Unicode's line-break class "South East Asian"), kana, and ideographs.
_SPACELESS = r"[\p{lb=SA}\p{Hiragana}\p{Katakana}\p{lb=CJ}\p{Han}\p{Bopomofo}\p{Yi}]"
# Letters that belong to the one before them: small kana, the mark of a long vowel, and some Thai and Lao vowels.
_TRAILING = r"[\p{lb=CJ}ะาำๅະາຳ]"
_LEADING = "[เ-ไເ-ໄ]"  # Thai and Lao vowels that are written before their consonant
_STACKER = r"[\u1039\u17d2]"  # Myanmar and Khmer signs that put the next consonant under the last
# It is at least a grapheme (\X), so it also keeps an emoji sequence whole.
_CLUSTER = rf"{_LEADING}?(?=\S)\X(?:(?={_TRAILING}|(?<={_STACKER})\w)\X)*+"
_FLAG = r"\p{Regional_Indicator}{2}"  # \X finds flags too, but takes quadratic time over a run of them

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_SPACELESS}]"  # or digit, in a script with spaces
_LINK = r"""
    ['’`´._&\-‐‑\u00ad\u200c\u200d] | _++       # isn't, e-mail, example.com, R&B
    | (?<=\d) [,:/，：．٫٬] (?=\d)                # 1,000  6:45  1/2
    | (?<=\d) [\u00a0\u202f] (?=\d{3}\b)        # the no-break spaces that group thousands
    | (?<=\d[eE]) \+ (?=\d)                     # 1e+5
    | \p{Sc} (?=\d) | (?<=\d) °                 # US$5  20°C
"""
_WORD = rf"""
    (?: (?<![\w.\-]) [+\-−±]? \p{{Sc}}? [\-−]? \.? (?=\d) | \p{{Sc}} (?=\d) )?  # -5  $5  .5
    {_LETTER}++ (?: (?:{_LINK}) {_LETTER}++ )*+
    (?: (?<=\d) [%％‰°\p{{Sc}}] \p{{M}}*+ | (?<=[AaPp]\.[Mm]) \. )?              # 5%  5€  p.m.
"""
# A clitic that stands apart, as in tokenized text ("it 's"), or a word that has lost its start.
_CLITIC = r"(?<!\w) ['’] (?i:s|d|m|re|ve|ll|em|tis|twas|til|cause|\d\ds?) (?![\w'’])"
_TAG = r"(?<![A-Za-z\d]) [\#＃@] \w++ (?: [.'’\-] \w++ )*+"  # a hashtag or a user's name
_MAILBOX = rf"[{_LETTER}._%+'\-]"
# The limits on lengths are those of RFC 5321 and RFC 1035. They also keep the search linear in the text's length.
_HOST = rf"(?: [{_LETTER}\-]{{1,63}}+ \. ){{1,8}} {_LETTER}{{2,63}}+"
_ADDRESS = rf"(?:mailto:)? {_LETTER} {_MAILBOX}{{0,63}}+ @ {_HOST}"
# Text may follow a URL without a space, so letters of such scripts count only as a part of the path or as a value.
_URL_CHARACTER = rf"""[^\s<>"“”()\[\]。、，！？（）「」{_SPACELESS}]"""
_URL = rf"""
    (?: [A-Za-z]{{2,16}}+ :// | {_HOST} (?= / | :\d | [?\#]\w++= ) )
    (?: {_URL_CHARACTER} | (?<=[/=]) {_SPACELESS}++ | [(\[] {_URL_CHARACTER}*+ [)\]] )+
    (?<! [.,;:!?'’…] )
"""
_WRITTEN_WORD = regex.compile(
    "|".join(f"(?:{pattern})" for pattern in (_URL, _ADDRESS, _TAG, _CLITIC, _WORD, _FLAG, _CLUSTER)),
    regex.VERSION1 | regex.VERBOSE,
)
# What lies between spaces. Most of it is a plain word with at most a full stop or the like, which needs no search.
_RUN = re.compile(r"([A-Za-z0-9]+)[,.!?]?(?![\S\u00a0\u202f])|[\S\u00a0\u202f]+")
_CLUSTER_START = regex.compile(rf"[{_SPACELESS}--{_TRAILING}--\p{{M}}]", regex.VERSION1)


def starts_cluster(text: str) -> bool:
    """Whether the first character is a letter that can start a word in a script without spaces."""
    return _CLUSTER_START.match(text) is not None


class WrittenWords:
    """The stretches of a text that no phrase may begin or end inside.

    >>> WrittenWords("Wake me at 6:45!").widen(5, 13)  # "me at 6:"
    (5, 15)
    """

    def __init__(self, text: str) -> None:
        spans: list[tuple[int, int]] = []
        for run in _RUN.finditer(text):
            spans += [run.span(1)] if run[1] else [word.span() for word in _WRITTEN_WORD.finditer(text, *run.span())]
        self.spans = spans
        self.starts, self.ends = [start for start, _ in spans], [end for _, end in spans]

    def widen(self, start: int, end: int) -> tuple[int, int]:
        """Characters `[start, end)`, with the whole of any word that they touch."""
        first, stop = bisect_right(self.ends, start), bisect_left(self.starts, end)
        if start == end or first >= stop:
            return start, end
        return min(start, self.starts[first]), max(end, self.ends[stop - 1])
