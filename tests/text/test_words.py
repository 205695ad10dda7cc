"""Words from token ids, and words from the string."""

import time
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import make_tokenizer
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertTokenizer, PreTrainedTokenizerFast

from modeling_symneural.text import words
from modeling_symneural.text.words import find_units, pack_kinds, token_kinds, unpack_kinds
from modeling_symneural.text.written_words import WrittenWords

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
KINDS = np.array([words.SKIP, words.START, words.CONTINUE, words.ALONE, words.JOINER])  # each id is its own kind
ROWS = st.lists(st.lists(st.integers(0, 4), max_size=8), min_size=1, max_size=4)


def plain_words(row):
    """The rules of `find_units`, one token at a time."""
    kinds = [words.SKIP, *row, words.SKIP]
    resolved = [
        (words.CONTINUE if before in (words.START, words.CONTINUE) and after == words.CONTINUE else words.ALONE)
        if kind == words.JOINER
        else kind
        for before, kind, after in zip(kinds, kinds[1:], kinds[2:], strict=False)
    ]
    spans = []
    for position, (before, kind) in enumerate(zip([words.SKIP, *resolved], resolved, strict=False)):
        if kind == words.CONTINUE and before in (words.START, words.CONTINUE):
            spans[-1][1] += 1
        elif kind != words.SKIP:
            spans.append([position, position + 1])
    return spans or [[0, 0]]


@quick
@given(ROWS, st.integers(0, 4))
def test_units_are_each_rows_own_words_whatever_the_padding(rows, padding_id):
    ids = np.array([row + [padding_id] * (9 - len(row)) for row in rows])
    mask = np.arange(9) < np.array([len(row) for row in rows])[:, None]
    expected = [plain_words(row) for row in rows]
    units = find_units(ids, mask, KINDS, whole_words=True)
    assert units.spans.tolist() == sum(expected, []) and units.counts.tolist() == list(map(len, expected))
    pieces = find_units(ids, mask, KINDS, whole_words=False)
    groups = [list(group) for _, group in groupby(range(len(pieces.word)), pieces.word.__getitem__)]
    assert [[pieces.spans[group[0], 0], pieces.spans[group[-1], 1]] for group in groups] == units.spans.tolist()


@quick
@given(st.lists(st.integers(0, 4), max_size=20), st.integers(1, 25))
def test_the_table_of_kinds_survives_packing(kinds, size):
    assert unpack_kinds(pack_kinds(np.array(kinds)), size).tolist() == (kinds + [words.START] * size)[:size]


def model_words(tokenizer, text):
    encoded = tokenizer([text], return_offsets_mapping=True, return_tensors="np")
    units = find_units(encoded.input_ids, encoded.attention_mask > 0, token_kinds(tokenizer), whole_words=True)
    offsets = encoded.offset_mapping[0]
    return [text[offsets[first, 0] : offsets[stop - 1, 1]] for first, stop in units.spans]


def spaceless_tokenizer(kind, pieces):
    if kind == "wordpiece":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *("##" + piece for piece in pieces)]
        return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}, do_lower_case=False)
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in ["<unk>", "▁", *pieces]], unk_id=0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>")


@pytest.mark.parametrize("kind", ["wordpiece", "sentencepiece"])
@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["เปิด", "เพลง", "แจ", "๊", "ส", "ม", "า"], ["เปิด", "เพลง", "แจ๊", "ส", "มา"]),
        (["ジ", "ャズ", "を", "ギタ", "ー", "で"], ["ジャズ", "を", "ギター", "で"]),
        (["ເພງ", "ລາວ", "ភាសា", "မြန်", "မာ"], ["ເພງ", "ລາວ", "ភាសា", "မြန်", "မာ"]),
        (["नम", "स्ते", "при", "вет", "한", "국"], ["नमस्तेпривет한국"]),
    ],
)
def test_without_spaces_a_piece_that_starts_with_a_letter_is_a_word(kind, pieces, expected):
    assert model_words(spaceless_tokenizer(kind, pieces), "".join(pieces)) == expected


def test_bytes_of_thai_and_kana_make_a_word_of_each_character():
    assert model_words(make_tokenizer("byte_level"), "จองかけ") == list("จองかけ")


def written(text):
    found = WrittenWords(text)
    return [text[start:end] for start, end in zip(found.starts, found.ends, strict=True)]


WHOLE = [
    *["isn't", "I’d've", "n't", "'s", "e-mail", "R&B", "नमस्ते", "می\u200cروم"],
    *["6:45", "6:00pm", "6:45p.m.", "1,000.5", "1\u00a0000", "-5", ".5", "1/2", "2024-01-05", "1e+5", "5%", "20°C"],
    *["$1,000.50", "US$5", "5€", "-$3", "￥500"],
    *["https://a.org/x_(y)?q=1&b=2#z", "www.a.com/b/", "a.com:80/?x=%20", "http://[::1]/a", "https://a.jp/wiki/東京"],
    *["jane.doe+x@ex-ample.co.uk", "o'neil@a.ie", "#fun_day", "#เพลงไทย", "@jane"],
    *["👩‍👩‍👧", "🇫🇷", "1️⃣", "#️⃣", "👍🏽", "❤️", "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"],
    *["แจ๊", "น้ำ", "ジャ", "ター", "ខ្មែ"],
]


@pytest.mark.parametrize("word", WHOLE, ids=ascii)
def test_written_words_are_whole_and_leave_the_marks_around_them(word):
    assert written(word) == [word]
    assert written(f'({word}), "{word}"! {word}.') == ["(", word, ")", ",", '"', word, '"', "!", word, "."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("it is n't 6 : 45", "it|is|n't|6|:|45"),
        ("yes,no and/or 'me'", "yes|,|no|and|/|or|'|me|'"),
        ("🇫🇷🇩🇪😀a", "🇫🇷|🇩🇪|😀|a"),
        ("https://a.jp/bを6:45に", "https://a.jp/b|を|6:45|に"),
    ],
)
def test_other_things_are_words_apart(text, expected):
    assert written(text) == expected.split("|")


@quick
@given(st.lists(st.sampled_from([*WHOLE, *" \n.,'()/:@#"]) | st.characters(), max_size=8).map("".join), st.data())
def test_widening_ends_at_the_edges_of_words_and_goes_no_further(text, data):
    found = WrittenWords(text)
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
    inside = {place for first, stop in zip(found.starts, found.ends, strict=True) for place in range(first + 1, stop)}
    first, stop = found.widen(start, end)
    assert start == end or not {first, stop} & inside
    assert {*range(first + 1, start + 1), *range(end, stop)} <= inside


@pytest.mark.parametrize("unit", ["a+", "a.", "เ", "🇫", "http://("], ids=ascii)
def test_the_search_takes_linear_time(unit):
    def seconds(characters):
        start = time.process_time()
        WrittenWords(unit * (characters // len(unit)))
        return time.process_time() - start

    assert min(seconds(64000) for _ in range(3)) < 8 * 64 * max(seconds(1000) for _ in range(3))  # quadratic: 64 * 64
