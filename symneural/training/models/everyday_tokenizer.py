"""Make an encoder's tokenizer read text as people write it: emoji, links, paragraphs and variants of characters.

Every rule is a step of the `tokenizers` library, so it is saved in tokenizer.json and needs no code of ours to run.
"""

from collections.abc import Sequence
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from modeling_symneural.text.words import BREAK_TOKEN, INNER_TOKENS

from .emoji_meanings import emoji_words

LINK_TOKEN = "⟦link⟧"

# The patterns are Oniguruma's.
_PICTURE = r"[\p{So}\x{1F000}-\x{1FAFF}]"
_UNREAD = "|".join([
    r"[\x{AD}\x{200B}\x{2060}\x{FEFF}™]",  # invisible characters, and a sign that NFKC would spell out inside its word
    r"[\x{FE0E}\x{FE0F}\x{20E3}\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]",  # an emoji's style, keycap, skin or region
    rf"\x{{200D}}(?:[♀♂]|(?={_PICTURE}))",  # its gender, and the joiner between the parts of a sequence
])  # fmt: skip
_APOSTROPHE = r"[‘’‛ʻʼʹ′´]|(?<=\p{L})[`｀](?=\p{L})"

_LINK_START = (
    r"(?i:h(?=ttps?://[\w\[])|f(?=tp://\w)|(?<![\w.@])w(?=ww\.\w))"
    r"|(?<![\w.@/\-])[a-z0-9](?=[a-z0-9.\-]{0,63}\.(?:com|org|net|edu|gov|io|co|ly)/\w)"
)
_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_IN_LINK = rf"""[^\s<>"()\[\]。、「」{_SPACELESS}{_PICTURE}]"""
_LINK_REST = rf"(?:{_IN_LINK}|(?<=[/=])[{_SPACELESS}]++|[(\[]{_IN_LINK}*+[)\]])+(?<![.,;:!?'])"

_LIST_ITEM = r"[•◦‣⁃▪●]|(?:[-*+–·]|\d{1,2}[.)]|\((?:\d{1,2}|[a-z])\)|[a-z]\))[ \t]"
_BREAK = rf"(?<=\S)[ \t]*+(?:(?:\R[ \t]*+\R|\x{{2029}})\s*+(?=\S)|\R[ \t]*+(?={_LIST_ITEM}))"

# WordPiece gives "web-based" the tokens of "web - based". A full stop between two words may end a sentence.
_INSIDE_WORDS = {
    "-": r"(?<=[\p{L}\d])-(?=[\p{L}\d])",
    ".": r"(?<=\d)\.(?=\d)|(?<=\p{L})\.(?=\p{L}\.)",
    ",": r"(?<=\d),(?=\d)",
    ":": r"(?<=\d):(?=\d)",
}


def _replace(pattern: str, content: str) -> normalizers.Normalizer:
    return normalizers.Replace(Regex(pattern), content)


def _rules() -> list[normalizers.Normalizer]:
    opening, closing = LINK_TOKEN[:-1], LINK_TOKEN[-1]
    return [
        _replace(_UNREAD, ""),
        _replace(_APOSTROPHE, "'"),
        _replace("[“”„]", '"'),
        normalizers.NFKC(),  # widths, spaces, ligatures and styled letters
        # A replacement has the offsets of the last character that it replaces. In two steps it has the whole link's.
        _replace(_LINK_START, opening),
        _replace(f"(?<={opening}){_LINK_REST}", closing),
        _replace(_BREAK, BREAK_TOKEN),
    ]


def _emoji() -> list[str]:
    """Those that `_rules` leave as they are. Not © and ®, with which a byte-level vocabulary writes bytes."""
    plain = normalizers.Sequence(_rules()).normalize_str
    return [sign for sign in emoji_words() if sign > "\xff" and plain(sign) == sign]


def _template(backend: Tokenizer, opening: Sequence[str]) -> processors.PostProcessor:
    """The backend's own special tokens, with `opening` right before each text."""
    templates, special = [], set(opening)
    for second in (None, "b"):
        encoded, pieces = backend.encode("a", second), []
        for token, text, kind in zip(encoded.tokens, encoded.sequence_ids, encoded.type_ids, strict=True):
            if text is None:
                special.add(token)
                pieces.append(f"{token}:{kind}")
            elif (place := f"${'AB'[text]}:{kind}") not in pieces:
                pieces += [*(f"{token}:{kind}" for token in opening), place]
        templates.append(pieces)
    ids = [(token, backend.token_to_id(token)) for token in sorted(special)]
    return processors.TemplateProcessing(single=templates[0], pair=templates[1], special_tokens=ids)


def everyday_tokenizer(source: Any, opening: Sequence[str] = (), *, for_phrases: bool = False) -> Any:
    """A copy of `source` with our rules and tokens. The special tokens `opening`, old or new, go before each text.

    With `for_phrases`, a word has the same tokens wherever it stands, and is never cut: a byte-level vocabulary puts a
    space before a text's first word too, and WordPiece gets tokens of their own for the marks inside a word.
    The copy is of the generic class, since a model's own, such as `BertTokenizer`, drops a saved normalizer.
    """
    backend = Tokenizer.from_str(source.backend_tokenizer.to_str())
    backend.no_padding()
    backend.no_truncation()
    wordpiece = isinstance(backend.model, models.WordPiece)
    inner = INNER_TOKENS if for_phrases and wordpiece else {}
    rules = [*_rules(), *(_replace(_INSIDE_WORDS[mark], token) for token, mark in inner.items())]
    backend.normalizer = normalizers.Sequence([step for step in (*rules, backend.normalizer) if step is not None])
    if wordpiece:  # one unknown symbol would make its whole word unknown
        steps = (backend.pre_tokenizer, pre_tokenizers.Split(Regex(_PICTURE), "isolated"))
        backend.pre_tokenizer = pre_tokenizers.Sequence([step for step in steps if step is not None])
    # Elsewhere a space is part of a token. An emoji takes those beside it, and so reads the same with or without them.
    strip = not wordpiece
    backend.add_tokens([BREAK_TOKEN, AddedToken(LINK_TOKEN, lstrip=strip), *inner])
    backend.add_tokens([AddedToken(sign, lstrip=strip, rstrip=strip) for sign in _emoji()])
    if spaced := for_phrases and isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel):
        backend.pre_tokenizer.add_prefix_space = True
    if opening or spaced:  # a byte-level post-processor would take the first letter for that space in the offsets
        backend.add_special_tokens(list(opening))
        backend.post_processor = _template(backend, opening)
    named = source.special_tokens_map
    kept = ("model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens")
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        extra_special_tokens=[token for token in (*source.all_special_tokens, *opening) if token not in named.values()],
        **named,
        **{name: getattr(source, name) for name in kept},
    )
