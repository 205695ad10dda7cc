"""Teach a cutter from cut and bracketed texts, and keep the result for the next run on the same encoder."""

import hashlib
import inspect
import logging
import math
import random
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_symneural.label_trees.explanation import character_span
from modeling_symneural.methods.reasons.cutter import Cutter
from modeling_symneural.methods.reasons.cutting import cutter_inputs, find_words
from modeling_symneural.structures.encoding import LOOSEST_GAP
from modeling_symneural.structures.tensor_ops import norm
from modeling_symneural.text.readability import is_readable
from modeling_symneural.text.tokenizing import Item, padded_arrays, tokenize
from modeling_symneural.text.written_words import WrittenWords

from ...data import InputError
from ...data.bracketed import BracketedText

logger = logging.getLogger("symneural.training")

_TEXTS_PER_BATCH, _EPOCHS, _LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 32, 10, 5e-3, 0.05, 0.25
_NEIGHBOURS, _ORDER_SLOPE = 3, 3.0  # each gap is also ranked against so many that follow it
_MOST_TOKENS = 512  # of one text


class _Lesson(NamedTuple):
    """The arguments of `Cutter.forward` for a text, and what it should give. What is not known is NaN."""

    pieces: Tensor
    joined: Tensor
    targets: Tensor  # [words, 2]


def gap_sizes(text: BracketedText, units: Sequence[tuple[int, int]]) -> list[float]:
    """For each gap between these character spans, the logarithm of the words in the smallest bracket over it."""
    spans = WrittenWords(text.text).spans
    starts = [start for start, end in spans if any(map(str.isalnum, text.text[start:end]))]
    sizes = [(start, end, bisect_left(starts, end) - bisect_left(starts, start)) for start, end in text.phrases]
    sizes += [(start, end, 1) for start, end in spans]
    targets = []
    for (before, _), (_, after) in pairwise(units):
        over = [np.log(max(size, 1)) for start, end, size in sizes if start <= before and after <= end]
        targets.append(min([*over, LOOSEST_GAP]))
    return targets


def _lesson(config: Any, text: BracketedText, ids: list[int], offsets: Any) -> _Lesson:
    input_ids, mask = padded_arrays([ids])
    batch = find_words(config, input_ids, mask.astype(bool))
    units = [character_span(text.text, offsets, *span) for span in batch.units.spans.tolist()]
    targets = torch.full((len(units), 2), math.nan)
    if text.cuts is not None:
        cut = [any(before < place <= after for place in text.cuts) for (before, _), (after, _) in pairwise(units)]
        targets[1:, 0] = torch.tensor(cut)
    if text.phrases:
        targets[1:, 1] = torch.tensor(gap_sizes(text, units))
    pieces, joined = map(torch.from_numpy, cutter_inputs(batch))
    return _Lesson(pieces, joined, targets)


def _loss(scores: Tensor, targets: Tensor) -> Tensor:
    """For the cuts a cross-entropy. For the tree a squared error, and a cross-entropy for the order of nearby gaps."""
    (logits, sizes), (cuts, wanted) = scores.unbind(1), targets.unbind(1)
    known = ~targets.isnan()
    loss = 2 * F.binary_cross_entropy_with_logits(logits[known[:, 0]], cuts[known[:, 0]], reduction="sum")
    loss = loss + F.mse_loss(sizes[known[:, 1]], wanted[known[:, 1]], reduction="sum")
    for step in range(1, _NEIGHBOURS + 1):
        order = (wanted[step:] - wanted[:-step]).nan_to_num().sign()
        wrong = F.softplus(-_ORDER_SLOPE * order * (sizes[step:] - sizes[:-step])) * order.abs()
        loss = loss + wrong.sum() / _NEIGHBOURS
    return loss / len(scores)


def _fit(cutter: Cutter, embeddings: Tensor, lessons: Sequence[_Lesson]) -> None:
    """It learns a projection of the encoder's `embeddings`, and so also knows the words that the lessons lack."""
    rng, table = random.Random(0), norm(embeddings)
    projection = nn.Linear(table.shape[1], cutter.embedding.embedding_dim)
    layers = nn.ModuleList(layer for layer in cutter.modules() if isinstance(layer, nn.Linear)).requires_grad_(True)
    for layer in layers:
        layer.reset_parameters()  # type: ignore[operator]
    optimizer = torch.optim.AdamW(layers.append(projection).parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    firsts = range(0, len(lessons), _TEXTS_PER_BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, _EPOCHS * len(firsts), pct_start=0.15)
    for _ in range(_EPOCHS):
        order = rng.sample(lessons, len(lessons))
        for first in firsts:
            pieces, joined, targets = map(torch.cat, zip(*order[first : first + _TEXTS_PER_BATCH], strict=True))
            states = projection(F.dropout(table[pieces], _DROPOUT)).flatten(1)
            _loss(cutter.score(states, joined, _DROPOUT), targets).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    cutter.embedding.weight.data = projection(table).detach()
    cutter.zero_grad()
    cutter.freeze()


def _fingerprint(cutter: Cutter, embeddings: Tensor, inputs: Any) -> str:
    """It changes with the inputs, the embeddings, the cutter's sizes, its code and this file."""
    digest = hashlib.sha256(Path(__file__).read_bytes() + Path(inspect.getfile(Cutter)).read_bytes())
    digest.update(ascii(([tuple(weight.shape) for weight in cutter.parameters()], inputs)).encode())
    digest.update(embeddings.contiguous().numpy().data)
    return digest.hexdigest()[:32]


def _store(weights: dict[str, Tensor], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as draft:
        save_file(weights, Path(draft, path.name))
        Path(draft, path.name).replace(path)


def fit_cutter(backbone: Any, tokenizer: Any, texts: Sequence[BracketedText]) -> None:
    """Fill `backbone.parser`. The result is the same for every seed, and the random generators stay as they are."""
    config, cutter, embeddings = backbone.config, backbone.parser, backbone.get_input_embeddings().weight.detach()
    encoded, _ = tokenize(tokenizer, [Item(text.text) for text in texts], _MOST_TOKENS)
    name = f"{_fingerprint(cutter, embeddings, (config.token_kinds, encoded['input_ids'], texts))}.safetensors"
    try:
        cutter.load_state_dict(load_file(cached_assets_path("symneural", "cutters") / name))
        return
    except (OSError, SafetensorError):
        logger.info(f"Teaching the cutter from {len(texts)} texts. The next run will reuse it.")
    rows = zip(texts, encoded["input_ids"], encoded["offset_mapping"], strict=True)
    readable = [row for row in rows if is_readable(row[0].text, *row[1:], config, tokenizer.unk_token_id)]
    if not readable:
        raise InputError("The encoder can read none of the texts that teach the cutter. Add some with --phrases_file.")
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)  # `torch.manual_seed` would also seed the accelerators
        _fit(cutter, embeddings, [_lesson(config, *row) for row in readable])
    try:
        _store(cutter.state_dict(), cached_assets_path("symneural", "cutters") / name)
    except OSError as error:
        logger.info(f"The cutter could not be kept for the next run: {error}")
