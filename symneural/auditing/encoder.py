"""A frozen encoder's vectors for texts, and each word's part in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.pipeline.devices import choose_device
from modeling_symneural.text.written_words import WrittenWords

from ..data import InputError
from ..inference import progress
from ..inference.loading import without_loading_bars
from ..loading import load_tokenizer
from ..training.models.leaf_sources import load_encoder
from ..training.models.presets import load_preset

_MOST_TOKENS = 256  # of each text


class Encoder:
    """A text's vector is the mean of its tokens' states, before the first layer and after the last.

    The last layer has the meaning, but spreads it over all tokens. The embeddings keep each word's own part.
    """

    def __init__(self, name: str | None, device: str | None, batch_size: int) -> None:
        name = name or load_preset("default").backbone_config.source_model
        with without_loading_bars():
            self.model, self.tokenizer = load_encoder(name, layers=None).eval(), load_tokenizer(name)
        try:
            self.model.to(choose_device(device))
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"--device {device}: {error}") from error
        self.batch_size = batch_size
        self.max_length = min(_MOST_TOKENS, getattr(self.model.config, "max_position_embeddings", _MOST_TOKENS))

    def _tokens(self, texts: Sequence[str], **options: Any) -> Any:
        return self.tokenizer(list(texts), truncation=True, max_length=self.max_length, **options)

    def _states(self, texts: Sequence[str]) -> Iterator[tuple[int, np.ndarray, list[list[int]]]]:
        """Each text's position, its tokens' states [tokens, width] and their offsets, in any order."""
        lengths = [len(self._tokens([text])["input_ids"][0]) for text in texts]
        for rows in batches_by_length(lengths, self.batch_size, BATCH_TOKENS):
            batch = self._tokens(
                [texts[row] for row in rows], padding=True, return_offsets_mapping=True, return_tensors="pt"
            )
            offsets, present = batch.pop("offset_mapping"), batch["attention_mask"].bool()
            with torch.inference_mode():
                layers = self.model(**batch.to(self.model.device), output_hidden_states=True).hidden_states
            states = torch.cat([layers[0], layers[-1]], dim=-1).cpu()
            for row, own, places, kept in zip(rows, states, offsets, present, strict=True):
                yield row, own[kept].numpy(), places[kept].tolist()

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width]"""
        means = {row: states.mean(0) for row, states, _ in progress(self._states(texts), total=len(texts))}
        return np.stack([means[row] for row in range(len(texts))])

    def word_parts(
        self, texts: Sequence[str], directions: Sequence[np.ndarray], centre: np.ndarray
    ) -> list[dict[tuple[int, int], float]]:
        """For each text, by a word's start and end, its part of `direction @ (vector - centre)`."""
        parts: list[dict[tuple[int, int], float]] = [defaultdict(float) for _ in texts]
        for row, states, offsets in progress(self._states(texts), total=len(texts)):
            text, words = texts[row], WrittenWords(texts[row])
            for (start, end), part in zip(offsets, (states - centre) @ directions[row] / len(states), strict=True):
                if piece := text[start:end].lstrip():  # some tokenizers count the space before a word
                    parts[row][words.widen(end - len(piece), end)] += float(part)
        return parts
