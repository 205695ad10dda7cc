"""Refuse to train on texts that the encoder cannot read."""

from collections.abc import Sequence
from typing import Any

from modeling_symneural.text.readability import is_readable
from modeling_symneural.text.tokenizing import Item, tokenize

from ...data import InputError

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLE, _TOKENS = 500, 128  # so many texts, evenly spaced, and so much of each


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
