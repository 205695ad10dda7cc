"""Turn tokens into the states at a tree's leaves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from .backbone import Batch
from .composer import norm
from .configuration_fast_r2d2 import FastR2D2Config
from .words import Units

# These bound the encoder's memory. A CPU gains nothing from larger passes.
_TOKENS_PER_PASS, _TOKENS_PER_PASS_ON_CPU = 32768, 2048
_PADDING_PER_PASS = 64  # tokens; on a CPU, about what one more pass of training costs


def pool(tokens: Tensor, units: Units) -> Tensor:
    """Average the leaf tokens' states [tokens, size] over each unit. An empty unit is zero."""
    if len(tokens) == len(units.row) and not units.empty.any():
        return tokens
    pieces = np.maximum(np.bincount(units.token_unit, minlength=len(units.row)), 1)
    sums = tokens.new_zeros(len(pieces), tokens.shape[1])
    sums.index_add_(0, torch.as_tensor(units.token_unit, device=tokens.device), tokens)
    return sums / torch.as_tensor(pieces[:, None], dtype=tokens.dtype, device=tokens.device)


def embed(embedding: nn.Embedding, batch: Batch) -> Tensor:
    ids = batch.input_ids.ravel()[batch.units.token_position]
    return pool(embedding(torch.as_tensor(ids, device=embedding.weight.device)), batch.units)


class EmbeddingLeaves(nn.Module):
    """The paper's leaves: a token's embedding row, with no position, no norm and no context."""

    def __init__(self, vocab_size: int, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, size)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    def forward(self, batch: Batch, inputs_embeds: Tensor | None) -> Tensor:
        if inputs_embeds is None:
            return embed(self.embedding, batch)
        positions = torch.as_tensor(batch.units.token_position, device=inputs_embeds.device)
        return pool(inputs_embeds.flatten(0, 1)[positions], batch.units)


def _windows(length: int, limit: int) -> Iterator[tuple[np.ndarray, slice]]:
    """Cover `length` tokens with windows of at most `limit`: each window's tokens, and the part that it answers for.

    Every window keeps the text's first and last token, which are usually the special ones that the encoder expects.
    """
    if length <= limit:
        yield np.arange(length), slice(0, length)
        return
    inner, margin, done = limit - 2, limit // 8, 0
    while done < length:
        start = min(max(done - margin, 1), length - 1 - inner)
        stop = length if start + inner == length - 1 else start + inner - margin
        yield np.r_[0, start : start + inner, length - 1], slice(done - start + 1, stop - start + 1)
        done = stop


def similar_lengths(lengths: np.ndarray) -> list[np.ndarray]:
    """Row numbers in groups that need little padding, each with its longest row first."""
    order, groups = np.argsort(-lengths, kind="stable"), []
    while len(order):
        padding = np.cumsum(lengths[order[0]] - lengths[order])
        size = min(int((padding <= _PADDING_PER_PASS).sum()), max(_TOKENS_PER_PASS_ON_CPU // lengths[order[0]], 1))
        groups.append(order[:size])
        order = order[size:]
    return groups


def length_blocks(lengths: np.ndarray) -> list[tuple[np.ndarray, slice]]:
    """Those groups as indices into a batch that is padded on the right."""
    return [(group, slice(lengths[group[0]])) for group in similar_lengths(lengths)]


class EncoderLeaves(nn.Module):
    """Leaves from the first layers of an ordinary Transformer encoder, projected to the tree's width."""

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__()
        assert config.leaf_encoder_config is not None
        encoder_config = AutoConfig.for_model(**config.leaf_encoder_config)
        self.encoder = AutoModel.from_config(encoder_config)
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None
        # RoBERTa and its kin number their positions from the padding id on.
        padding = getattr(getattr(self.encoder, "embeddings", None), "padding_idx", None)
        self.limit = getattr(encoder_config, "max_position_embeddings", 512) - (0 if padding is None else padding + 1)
        self.dropout = nn.Dropout(config.leaf_dropout_prob)
        self.projection = nn.Linear(encoder_config.hidden_size, config.hidden_size)
        self.frozen_part = "encoder" if config.freeze_leaf_encoder else None
        self._cache: dict[bytes, Tensor] | None = None
        self._cache_room = 0

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.get_input_embeddings()

    def train(self, mode: bool = True) -> "EncoderLeaves":
        super().train(mode)
        self.encoder.train(mode and not self.frozen_part)
        return self

    @contextmanager
    def caching(self, max_bytes: int = 2**30) -> Iterator[None]:
        """Inside this block a frozen encoder runs once for each text, until its outputs fill `max_bytes`."""
        self._cache, self._cache_room = ({} if self.frozen_part else None), max_bytes
        try:
            yield
        finally:
            self._cache = None

    def _encode(self, rows: list[np.ndarray], input_ids: np.ndarray, inputs_embeds: Tensor | None) -> Tensor:
        """The states [positions, size] at the given positions in the flattened input, row after row."""
        device = self.projection.weight.device
        windows = [(row[tokens], part) for row in rows if len(row) for tokens, part in _windows(len(row), self.limit)]
        if not windows:
            return self.projection.weight.new_zeros(0, self.projection.in_features)
        width = max(len(positions) for positions, _ in windows)
        index = np.full((len(windows), width), -1)
        answers = np.zeros(index.shape, dtype=bool)
        for number, (positions, part) in enumerate(windows):
            index[number, : len(positions)] = positions
            answers[number, part] = True

        if inputs_embeds is None:
            name, values = "input_ids", torch.as_tensor(input_ids.ravel()[index], device=device)
        else:
            name, values = "inputs_embeds", inputs_embeds.flatten(0, 1)[torch.as_tensor(index, device=device)]
        passes: Sequence[tuple[slice | np.ndarray, slice]]
        if self.encoder.training and device.type == "cpu":  # over half of a shuffled batch can be padding
            passes = length_blocks((index >= 0).sum(1))
            if inputs_embeds is None:  # once, since each lookup has a gradient as large as the table
                name, values = "inputs_embeds", self.get_input_embeddings()(values)
        else:
            step = max((_TOKENS_PER_PASS_ON_CPU if device.type == "cpu" else _TOKENS_PER_PASS) // width, 1)
            passes = [(slice(first, first + step), slice(width)) for first in range(0, len(windows), step)]
        states, place, done = [], np.zeros_like(index), 0
        for block in passes:
            used = index[block] >= 0
            mask = None if used.all() else torch.as_tensor(used, device=device).long()
            states.append(self.encoder(**{name: values[block]}, attention_mask=mask).last_hidden_state.flatten(0, 1))
            place[block] = done + np.arange(used.size).reshape(used.shape)
            done += used.size
        return torch.cat(states)[torch.as_tensor(place[answers], device=device)]

    def _encode_cached(self, rows: list[np.ndarray], input_ids: np.ndarray, cache: dict[bytes, Tensor]) -> Tensor:
        keys = [input_ids.ravel()[row].tobytes() for row in rows]
        missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in cache}
        states = self._encode(list(missing.values()), input_ids, None)
        fresh = dict(zip(missing, states.split([len(row) for row in missing.values()]), strict=True)) if missing else {}
        if states.nbytes <= self._cache_room:
            self._cache_room -= states.nbytes
            cache.update(fresh)
        return torch.cat([fresh[key] if key in fresh else cache[key] for key in keys])

    def forward(self, batch: Batch, inputs_embeds: Tensor | None) -> Tensor:
        input_ids, mask, units = batch.input_ids, batch.mask, batch.units
        # Each row is moved to the left, so that the padding side cannot change its positions.
        positions = np.flatnonzero(mask)
        rows = np.split(positions, np.cumsum(mask.sum(1))[:-1])
        if self._cache is None or inputs_embeds is not None:
            states = self._encode(rows, input_ids, inputs_embeds)
        else:
            states = self._encode_cached(rows, input_ids, self._cache)
        tokens = states[torch.as_tensor(np.searchsorted(positions, units.token_position), device=states.device)]
        return norm(self.projection(self.dropout(pool(tokens, units))))
