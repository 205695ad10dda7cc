"""Teach a phrase parser from bracketed texts, and keep the result for the next run on the same encoder."""

import copy
import hashlib
import logging
import random
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.backbones.embedding_leaves import embed
from modeling_symneural.backbones.fast_r2d2.encoder_leaves import EncoderLeaves
from modeling_symneural.backbones.leaf_batch import Batch, find_batch
from modeling_symneural.pipeline.explanation import character_span
from modeling_symneural.structures.encoding import LOOSEST_GAP
from modeling_symneural.text.tokenizing import Item, padded_arrays, tokenize
from modeling_symneural.text.written_words import WrittenWords

from ...data.bracketed import BracketedText

logger = logging.getLogger("symneural.training")

_TEXTS_PER_BATCH, _EPOCHS, _LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 32, 10, 6e-3, 0.05, 0.2
_NEIGHBOURS, _ORDER_SLOPE = 3, 3.0  # each gap is also ranked against so many that follow it
_MOST_TOKENS = 512  # of one text


class _Lesson(NamedTuple):
    """A batch of texts, and the score that each gap should get. It is NaN past the end of a row."""

    batch: Batch
    targets: Tensor  # [texts, gaps]


def gap_targets(text: BracketedText, units: Sequence[tuple[int, int]]) -> list[float]:
    """For each gap between these character spans, the logarithm of the words in the smallest phrase over it."""
    spans = WrittenWords(text.text).spans
    starts = [start for start, end in spans if any(map(str.isalnum, text.text[start:end]))]
    sizes = [(start, end, bisect_left(starts, end) - bisect_left(starts, start)) for start, end in text.phrases]
    sizes += [(start, end, 1) for start, end in spans]
    targets = []
    for (before, _), (_, after) in zip(units, units[1:], strict=False):
        over = [np.log(max(size, 1)) for start, end, size in sizes if start <= before and after <= end]
        targets.append(min([*over, LOOSEST_GAP]))
    return targets


def _lessons(config: Any, encoded: Any, texts: Sequence[BracketedText]) -> list[_Lesson]:
    order, lessons = sorted(range(len(texts)), key=lambda row: len(encoded["input_ids"][row])), []
    for first in range(0, len(order), _TEXTS_PER_BATCH):
        rows = order[first : first + _TEXTS_PER_BATCH]
        input_ids, mask = padded_arrays([encoded["input_ids"][row] for row in rows])
        batch = find_batch(config, input_ids, mask.astype(bool))
        targets = torch.full(batch.past_end.shape, torch.nan)
        for place, (row, tokens) in enumerate(
            zip(rows, np.split(batch.units.spans, batch.units.offsets[1:]), strict=True)
        ):
            units = [character_span(texts[row].text, encoded["offset_mapping"][row], *span) for span in tokens.tolist()]
            targets[place, : len(units) - 1] = torch.tensor(gap_targets(texts[row], units))
        if targets.numel():
            lessons.append(_Lesson(batch, targets))
    return lessons


@torch.no_grad()
def _inputs(backbone: Any, batches: Sequence[Batch]) -> list[Tensor]:
    """What the parser reads of each batch. The encoder runs only as far as it must."""
    config = backbone.config
    if not config.contextual_leaves:
        return [embed(backbone.parser.embedding, batch) for batch in batches]
    leaves, (lowest, *higher), width = backbone.leaves, config.tapped_layers, config.phrase_input_size
    column = 0
    if higher:  # one layer more, since some encoders normalise the states of their last
        short = copy.deepcopy(config)
        short.leaf_taps = short.leaf_encoder_config["num_hidden_layers"] = lowest + 1
        if kinds := short.leaf_encoder_config.get("layer_types"):
            short.leaf_encoder_config["layer_types"] = kinds[: lowest + 1]
        leaves, column = EncoderLeaves(short), (lowest - 1) * width
        leaves.encoder.load_state_dict(backbone.leaves.encoder.state_dict(), strict=False)
    return [leaves.eval().features(batch)[:, column : column + width].clone() for batch in batches]


def _loss(scores: Tensor, targets: Tensor) -> Tensor:
    """The squared error, and a cross-entropy for the order of nearby gaps, which is what makes the tree."""
    known = ~targets.isnan()
    loss = F.mse_loss(scores[known], targets[known])
    for step in range(1, _NEIGHBOURS + 1):
        wanted = (targets[:, step:] - targets[:, :-step]).nan_to_num().sign()
        wrong = F.softplus(-_ORDER_SLOPE * wanted * (scores[:, step:] - scores[:, :-step])) * wanted.abs()
        loss = loss + wrong.sum() / known.sum() / _NEIGHBOURS
    return loss


def _fit(backbone: Any, lessons: Sequence[_Lesson]) -> None:
    parser, rng = backbone.parser, random.Random(0)
    pairs = list(zip(lessons, _inputs(backbone, [lesson.batch for lesson in lessons]), strict=True))
    torch.manual_seed(0)
    for module in parser.modules():
        if module is not parser.embedding and hasattr(module, "reset_parameters"):
            module.reset_parameters()
    weights = [weight for name, weight in parser.named_parameters() if not name.startswith("embedding")]
    optimizer = torch.optim.AdamW(weights, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, _EPOCHS * len(pairs), pct_start=0.1)
    for _ in range(_EPOCHS):
        for lesson, inputs in rng.sample(pairs, len(pairs)):
            _loss(parser(F.dropout(inputs, _DROPOUT), lesson.batch.units), lesson.targets).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def _fingerprint(backbone: Any, input_ids: Any, texts: Sequence[BracketedText]) -> str:
    """It changes with the texts, the tokenizer, the weights that the parser reads, its sizes and this file."""
    config, digest = backbone.config, hashlib.sha256(Path(__file__).read_bytes())
    shapes = [tuple(weight.shape) for weight in backbone.parser.parameters()]
    settings = (shapes, config.tapped_layers[:1], config.normalize_taps, config.leaf_unit, config.token_kinds)
    digest.update(ascii((settings, input_ids, texts)).encode())
    for weight in (backbone.parser.embedding or backbone.leaves.encoder).state_dict().values():
        digest.update(weight.contiguous().numpy())
    return digest.hexdigest()[:32]


def _store(weights: dict[str, Tensor], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as draft:
        save_file(weights, Path(draft, path.name))
        Path(draft, path.name).replace(path)


def fit_phrase_parser(backbone: Any, tokenizer: Any, texts: Sequence[BracketedText]) -> None:
    """Fill `backbone.parser`. The result is the same for every seed, and the random generators stay as they are."""
    encoded, _ = tokenize(tokenizer, [Item(text.text) for text in texts], _MOST_TOKENS)
    name = f"{_fingerprint(backbone, encoded['input_ids'], texts)}.safetensors"
    try:
        backbone.parser.load_state_dict(load_file(cached_assets_path("symneural", "parsers") / name))
        return
    except (OSError, SafetensorError):
        logger.info(f"Teaching the parser phrases from {len(texts)} bracketed texts. The next run will reuse it.")
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        _fit(backbone, _lessons(backbone.config, encoded, texts))
    try:
        _store(backbone.parser.state_dict(), cached_assets_path("symneural", "parsers") / name)
    except OSError as error:
        logger.info(f"The parser could not be kept for the next run: {error}")
