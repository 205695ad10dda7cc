"""Load configs and tokenizers, with plain errors."""

from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from modeling_symneural.text.tokenizing import MAX_TOKENS

from .data import InputError
from .runtime import is_export


def load_config(name: str) -> Any:
    """The config in a folder or a Hub repository, with a plain error if there is none."""
    if is_export(name):
        raise InputError(f"{name} is an export, which can only predict. Name its checkpoint.")
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        raise InputError(f"{name}: this is not a model folder, as it has no config.json.")
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: cannot load it as a folder or a Hub model. {str(error).splitlines()[0]}") from error


def load_tokenizer(name: str) -> Any:
    """A tokenizer that pads, keeps a literal "[SEP]" as text, and does not cut texts at an encoder's length."""
    tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, model_max_length=MAX_TOKENS)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # Transformers makes an empty one where the files are missing
        raise InputError(f"{name}: it has no tokenizer files. Save the tokenizer beside the model.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer
