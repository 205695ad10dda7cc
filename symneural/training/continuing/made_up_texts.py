"""Make up texts that resemble a few given ones, from the model's own vocabulary and in any language."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from modeling_symneural.text.words import SKIP, unpack_kinds

_SPLICED = 0.7  # the share of the texts that start as one given text and end as another
# A token that one given text has is replaced so often. One that many have, such as "the", mostly stays.
_REPLACED = 0.7
_NEIGHBOURS = 40
_TOKENS_PER_SEARCH = 128  # it bounds the memory, for a vocabulary of any size


@torch.no_grad()
def _neighbours(model: Any, tokens: np.ndarray) -> np.ndarray:
    """[tokens, neighbours]: those with the nearest embeddings, of the same kind. A special token has only itself."""
    backbone = model.config.backbone_config
    kinds = unpack_kinds(backbone.token_kinds, backbone.vocab_size)
    table = model.get_input_embeddings().weight[: len(kinds)].float().cpu()
    table, found = F.normalize(table - table.mean(0), dim=1), []
    for part in np.split(tokens, range(_TOKENS_PER_SEARCH, len(tokens), _TOKENS_PER_SEARCH)):
        nearest = (table[part] @ table.T).topk(min(_NEIGHBOURS, len(table))).indices.numpy()
        fits = (kinds[nearest] == kinds[part, None]) & (kinds[nearest] != SKIP)
        found.append(np.where(fits, nearest, part[:, None]))
    return np.concatenate(found)


def made_up_texts(model: Any, texts: Sequence[Sequence[int] | np.ndarray], count: int, seed: int) -> list[np.ndarray]:
    """Token ids: the start of one text and the end of another, with many tokens replaced by similar ones."""
    rng = np.random.default_rng(seed)
    tokens, rows_with = np.unique(np.concatenate([np.unique(text) for text in texts]), return_counts=True)
    neighbours, made = _neighbours(model, tokens), []
    for first, second in rng.integers(len(texts), size=(count, 2)):
        text, ending = texts[first], texts[second]
        if rng.random() < _SPLICED and min(len(text), len(ending)) > 2:  # both keep their special tokens
            text = [*text[: int(rng.integers(2, len(text)))], *ending[int(rng.integers(1, len(ending) - 1)) :]]
        index = np.searchsorted(tokens, text)
        replaced = rng.random(len(text)) < _REPLACED / np.sqrt(rows_with[index])
        made.append(np.where(replaced, neighbours[index, rng.integers(neighbours.shape[1], size=len(text))], text))
    return made
