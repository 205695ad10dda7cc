"""Recognise the rows that a model was trained on, whose scores would flatter it.

The config's `training_hashes` has an entry for each run: "BYTES:BASE64", of the sorted hashes of its texts. A hash has
16 to 24 bits more than it takes to number the run's texts. So a new text seldom passes for one of them, while countless
texts share each hash, and none can be read back from it.
"""

import base64
import hashlib
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from modeling_symneural.text.ignoring import without_unread
from modeling_symneural.text.unread import Unread

from ..data import Example, InputError
from ..data.duplicates import text_key

_SPARE_BITS = 16
_LEAST_ROWS = 20

logger = logging.getLogger(__name__)


def key_as_read(config: Any, example: Example) -> str:
    """What the texts have in common that the model reads as one."""
    item, _ = without_unread(example.item, Unread.of(config))
    return text_key(replace(example, text=item.text, text_pair=item.text_pair))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode("utf-8", "surrogatepass")).digest()


def _entries(config: Any) -> list[str]:
    return getattr(config, "training_hashes", None) or []


def were_trained_on(config: Any, examples: Sequence[Example]) -> list[bool]:
    """For each row. All are false for a model that has no record of its rows."""
    hashes, widths = set[bytes](), set[int]()
    for entry in _entries(config):
        count, _, encoded = entry.partition(":")
        width, packed = int(count), base64.b64decode(encoded)
        hashes.update(packed[start : start + width] for start in range(0, len(packed), width))
        widths.add(width)

    def known(example: Example) -> bool:
        keys = {key_as_read(config, example), text_key(example)}  # an earlier run may have ignored nothing
        return any(digest[:width] in hashes for digest in map(_digest, keys) for width in widths)

    return [bool(hashes) and known(example) for example in examples]


def record_training_rows(config: Any, examples: Sequence[Example]) -> None:
    """Add these rows to those of the runs that the model comes from."""
    known = were_trained_on(config, examples)
    if keys := {key_as_read(config, example) for example, old in zip(examples, known, strict=True) if not old}:
        width = math.ceil((len(keys).bit_length() + _SPARE_BITS) / 8)
        packed = b"".join(sorted(_digest(key)[:width] for key in keys))
        config.training_hashes = [*_entries(config), f"{width}:{base64.b64encode(packed).decode()}"]


def new_rows(configs: Iterable[Any], examples: Sequence[Example]) -> list[Example]:
    """The rows that none of the models was trained on."""
    known = zip(*(were_trained_on(config, examples) for config in configs), strict=True)
    return [example for example, flags in zip(examples, known, strict=True) if not any(flags)]


def are_enough(new: Sequence[Example], examples: Sequence[Example]) -> bool:
    """Whether the `new_rows` can stand for all. Few rows are the user's choice, unless most were left out."""
    return len(new) >= min(_LEAST_ROWS, len(examples) / 2)


def without_training_rows(configs: Sequence[Any], examples: Sequence[Example]) -> list[Example]:
    """The `new_rows`. It says how many are left out, and refuses if too few remain."""
    new = new_rows(configs, examples)
    whose = "the model" if len(configs) == 1 else "one of the models"
    found = f"{len(examples) - len(new)} of the {len(examples)} rows have a text that {whose} was trained on"
    if not are_enough(new, examples):
        raise InputError(f"{found}, and too few are left. Give rows that were kept out of training.")
    if len(new) < len(examples):
        logger.info(f"{found}. They are left out.")
    return new
