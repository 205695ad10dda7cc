"""Fast-R2D2's top-down parser: a bidirectional LSTM that scores each gap between neighbouring leaves."""

import numpy as np
import torch
from torch import Tensor, nn

from .configuration_fast_r2d2 import FastR2D2Config
from .words import Units


class SplitParser(nn.Module):
    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__()
        hidden = config.parser_hidden_size
        sizes = [config.parser_embedding_size or config.hidden_size] + [2 * hidden] * (config.parser_num_layers - 1)
        self.embedding = nn.Embedding(config.vocab_size, sizes[0]) if config.parser_embedding_size else None
        # One-way LSTMs over rows that are mirrored in place need no packing, which keeps PyTorch's fused kernels.
        self.rightward = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.leftward = nn.ModuleList(nn.LSTM(size, hidden, batch_first=True) for size in sizes)
        self.scorer = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.GELU(), nn.Dropout(config.hidden_dropout_prob), nn.Linear(hidden, 1)
        )

    def forward(self, inputs: Tensor, units: Units) -> Tensor:
        """[units, size] to [batch, most units - 1]. Scores past the end of a row mean nothing."""
        # Half precision would tie many gaps, and some CPUs have no such LSTM.
        with torch.autocast(inputs.device.type, enabled=False):
            return self._score(inputs.to(next(self.scorer.parameters()).dtype), units)

    def _score(self, inputs: Tensor, units: Units) -> Tensor:
        column, last = np.arange(units.counts.max()), units.counts[:, None] - 1
        index = units.offsets[:, None] + np.minimum(column, last)
        mirror = np.where(column <= last, last - column, column) + len(column) * np.arange(len(last))[:, None]
        mirror_index = torch.as_tensor(mirror, device=inputs.device)

        states = inputs[torch.as_tensor(index, device=inputs.device)]
        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            from_left = rightward(states)[0]
            from_right = leftward(states.flatten(0, 1)[mirror_index])[0].flatten(0, 1)[mirror_index]
            states = torch.cat([from_left, from_right], -1)
        return self.scorer(torch.cat([from_left[:, :-1], from_right[:, 1:]], -1))[..., 0]
