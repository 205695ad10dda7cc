"""Fast-R2D2's top-down parser: a bidirectional LSTM that scores each gap between neighbouring leaves."""

import torch
from torch import Tensor, nn

from ...text.words import Units
from ..recurrent import both_ways, over_rows
from .configuration_fast_r2d2 import FastR2D2Config


class SplitParser(nn.Module):
    """Proposes the tree: a span splits at its gap with the highest score."""

    @staticmethod
    def fixed_layers(config: FastR2D2Config) -> int | None:
        """Those of a leaf encoder that must stay as they are for this parser."""
        return None

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__()
        hidden = config.parser_hidden_size
        sizes = [config.parser_embedding_size or config.hidden_size] + [2 * hidden] * (config.parser_num_layers - 1)
        self.input_width = sizes[0]
        self.embedding = nn.Embedding(config.vocab_size, sizes[0]) if config.parser_embedding_size else None
        self.rightward = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.leftward = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.scorer = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.GELU(), nn.Dropout(config.hidden_dropout_prob), nn.Linear(hidden, 1)
        )

    def forward(self, inputs: Tensor, units: Units) -> Tensor:
        """[units, size] to [batch, most units - 1]. Scores past the end of a row mean nothing."""
        return self.score_gaps(*both_ways(self.rightward, self.leftward, inputs, units))

    def score_rows(self, inputs: Tensor, mirror: Tensor) -> Tensor:
        """The same for inputs [batch, most units, input_width] and a mirror from `Units.padded_rows`."""
        return self.score_gaps(*over_rows(self.rightward, self.leftward, inputs, mirror))

    def score_gaps(self, from_left: Tensor, from_right: Tensor) -> Tensor:
        with torch.autocast(from_left.device.type, enabled=False):  # half precision would tie many gaps
            return self.scorer(torch.cat([from_left[:, :-1], from_right[:, 1:]], -1))[..., 0]
