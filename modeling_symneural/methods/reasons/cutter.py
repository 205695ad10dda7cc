"""The network that scores the gaps between words. It learns from cut texts, before it sees a label."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...structures.tensor_ops import gelu, norm
from .configuration_phrase_reader import PhraseReaderConfig


class Cutter(nn.Module):
    """Convolutions over the words, each known by its first and its last piece.

    It has its own table, a projection of the encoder's first embeddings, so training on labels cannot move a cut. It
    sees only a few words on either side of a gap, so an edit does not move the cuts that are far from it.
    """

    def __init__(self, config: PhraseReaderConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocab_size, config.cutter_size // 2)
        size = 2 * self.embedding.embedding_dim
        self.layers = nn.ModuleList(nn.Linear(3 * size, size) for _ in range(config.cutter_layers))
        self.dense = nn.Linear(2 * size, size)
        self.output = nn.Linear(size, 2)

    def freeze(self) -> None:
        self.requires_grad_(False)

    def forward(self, pieces: Tensor, joined: Tensor) -> Tensor:
        """[words, 2] for the gap before each word: the logit of a cut, and the log size of the smallest node over it.

        Args:
            pieces: [words, 2], the ids of each word's first and last piece, for all texts in a row.
            joined: [words], 1 where a word follows another, and 0 where it starts a text or a paragraph.
        """
        with torch.autocast(pieces.device.type, enabled=False):  # half precision would move cuts
            return self.score(self.embedding(pieces).flatten(1), joined)

    def score(self, states: Tensor, joined: Tensor, dropout: float = 0.0) -> Tensor:
        """The same from the words' embeddings."""
        link = joined[:, None].to(states.dtype)

        def before(values: Tensor) -> Tensor:
            return torch.cat([values[-1:], values[:-1]]) * link

        def after(values: Tensor) -> Tensor:
            values = values * link
            return torch.cat([values[1:], values[:1]])

        for layer in self.layers:
            own = F.dropout(norm(states), dropout) if dropout else norm(states)
            states = states + gelu(layer(torch.cat([before(own), own, after(own)], 1)))
        states = norm(states)
        return self.output(gelu(self.dense(torch.cat([before(states), states], 1))))
