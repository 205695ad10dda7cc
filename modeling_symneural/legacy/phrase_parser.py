"""A parser that learns from bracketed texts, before it sees a label."""

from typing import Any

import torch
from torch import Tensor, nn

from ..backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from ..backbones.recurrent import over_rows
from ..structures.tensor_ops import norm
from ..text.words import Units


def phrase_input_size(config: Any) -> int:
    """The width of the lowest tapped layer, or else of the parser's own embeddings."""
    if config.leaf_encoder_config is None:
        return config.parser_embedding_size or config.hidden_size
    return config.feature_size // len(config.tapped_layers)


class PhraseParser(nn.Module):
    """Scores each gap with the logarithm of the size of the smallest phrase over it, up to `LOOSEST_GAP`.

    So the scores order a tree, and also say how tightly two neighbours are bound. It reads the leaf encoder's lowest
    tapped layer, or embeddings of its own. Neither changes in training.
    """

    @staticmethod
    def fixed_layers(config: FastR2D2Config) -> int:
        return config.tapped_layers[0]

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__()
        hidden, self.input_size = config.parser_hidden_size, phrase_input_size(config)
        self.input_width = config.feature_size or self.input_size  # it is given all tapped layers
        self.embedding = None if config.contextual_leaves else nn.Embedding(config.vocab_size, self.input_size)
        self.projection = nn.Linear(self.input_size, 2 * hidden)
        self.rightward = nn.ModuleList([nn.LSTM(2 * hidden, hidden, batch_first=True)])
        self.leftward = nn.ModuleList([nn.LSTM(2 * hidden, hidden, batch_first=True)])
        self.scorer = nn.Sequential(nn.Linear(4 * hidden, hidden), nn.GELU(), nn.Linear(hidden, 1))

    def forward(self, inputs: Tensor, units: Units) -> Tensor:
        """[units, size] to [batch, most units - 1]. Scores past the end of a row mean nothing."""
        index, mirror = (torch.as_tensor(table, device=inputs.device) for table in units.padded_rows())
        inputs = inputs[:, : self.input_size].detach() if self.embedding is None else inputs
        return self.score_rows(inputs[index], mirror)

    def score_rows(self, inputs: Tensor, mirror: Tensor) -> Tensor:
        """The same for inputs [batch, most units, size] and a mirror from `Units.padded_rows`."""
        with torch.autocast(inputs.device.type, enabled=False):  # half precision would tie many gaps
            inputs = inputs[..., : self.input_size].to(getattr(self.projection.weight, "dtype", inputs.dtype))
            states = torch.cat(over_rows(self.rightward, self.leftward, self.projection(norm(inputs)), mirror), -1)
            return self.scorer(torch.cat([states[:, :-1], states[:, 1:]], -1))[..., 0]
