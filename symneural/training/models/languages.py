"""Choose an encoder for the language of the training texts, and refuse one that cannot read them."""

import copy
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import chardet

from modeling_symneural.text.readability import is_readable
from modeling_symneural.text.tokenizing import Item, tokenize

from ...data import InputError
from .configuring import Start

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLE, _TOKENS = 500, 128  # so many texts, evenly spaced, and so much of each
_MULTILINGUAL_LAYERS = 12
_STRETCH = 200  # characters, from which the language is plain; a short text alone is often taken for another
_MOST_FOREIGN = 0.25


def tell_their_language(names: Sequence[str]) -> bool:
    """A few words in plain letters do not.

    >>> tell_their_language(["negative", "neutral", "positive"]), tell_their_language(["Rückgabe"])
    (False, True)
    """
    return len(text := " ".join(names)) >= _STRETCH or any(x.isalpha() and not x.isascii() for x in text)


def for_language(start: Start, texts: Sequence[str]) -> Start:
    """The preset `default` on the multilingual encoder, if that is the start and much of the text is not English."""
    if start.name != "default":
        return start
    sample = " ".join(text[:_STRETCH] for text in texts[:: len(texts) // _SAMPLE + 1])
    stretches = [stretch.encode(errors="ignore") for stretch in textwrap.wrap(sample, _STRETCH)]
    foreign = sum(chardet.detect(stretch)["language"] not in ("en", None) for stretch in stretches)
    if foreign <= _MOST_FOREIGN * len(stretches):
        return start
    config = copy.deepcopy(start.config)
    config.backbone_config.source_model = MULTILINGUAL_ENCODER
    config.backbone_config.leaf_encoder_config["num_hidden_layers"] = _MULTILINGUAL_LAYERS
    return replace(start, config=config)


def require_readable(config: Any, tokenizer: Any, texts: Sequence[str]) -> None:
    """Raise an `InputError` if most of the texts are not `is_readable`. `config` is the backbone's."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    if not sample:
        return
    encoded, _ = tokenize(tokenizer, [Item(text) for text in sample], _TOKENS)
    rows = zip(sample, encoded["input_ids"], encoded["offset_mapping"], strict=True)
    unread = [row[0] for row in rows if not is_readable(*row, config, tokenizer.unk_token_id)]
    if 2 * len(unread) > len(sample):
        advice = f"an encoder for their language, such as --model_name_or_path {MULTILINGUAL_ENCODER}"
        if config.source_model == MULTILINGUAL_ENCODER:
            advice = "an encoder for their language, with --model_name_or_path"
        raise InputError(
            f"{config.source_model or 'This model'} cannot read {len(unread) / len(sample):.0%} of the training "
            f"texts, such as {unread[0][:30]!r}: its vocabulary lacks their letters. Start from {advice}."
        )
