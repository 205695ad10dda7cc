"""The binary TreeLSTM (Tai et al., 2015) and its leaves. A state is `[..., 2 * hidden]`: the output, then the cell."""

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from ..backbone import Batch
from ..embedding_leaves import EmbeddingLeaves
from ..recurrent import both_ways
from .configuration_latent_tree import LatentTreeConfig


def output_of(states: Tensor) -> Tensor:
    return states[..., : states.shape[-1] // 2]


class TreeLSTM(GradientCheckpointingLayer):
    """Joins two neighbouring states into their parent's, with a forget gate for each."""

    def __init__(self, hidden_size: int, context_size: int = 0) -> None:
        super().__init__()
        self.gates = nn.Linear(2 * hidden_size + context_size, 5 * hidden_size)

    def forward(self, pairs: Tensor, context: Tensor | None = None) -> Tensor:
        """The left and right children's states [pairs, 2, 2 * hidden] to their parents' [pairs, 2 * hidden]."""
        outputs, cells = pairs.chunk(2, -1)
        inputs = outputs.flatten(1) if context is None else torch.cat([outputs.flatten(1), context], 1)
        # [pairs, 1 or 2, hidden]
        write, keep, show, update = self.gates(inputs).unflatten(1, (5, -1)).split([1, 2, 1, 1], 1)
        cell = ((keep + 1).sigmoid() * cells).sum(1, keepdim=True) + write.sigmoid() * update.tanh()
        return torch.cat([show.sigmoid() * cell.tanh(), cell], 1).flatten(1)


class WordVectorLeaves(EmbeddingLeaves):
    """Word vectors through a bidirectional GRU, or through one matrix."""

    def __init__(self, config: LatentTreeConfig) -> None:
        size, hidden = config.word_vector_size, config.hidden_size
        super().__init__(config.vocab_size, size)
        self._frozen = config.freeze_word_vectors
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.projection = None if config.leaf_gru else nn.Linear(size, 2 * hidden)
        self.rightward = nn.ModuleList([nn.GRU(size, hidden, batch_first=True)] if config.leaf_gru else [])
        self.leftward = nn.ModuleList([nn.GRU(size, hidden, batch_first=True)] if config.leaf_gru else [])

    def freeze(self) -> None:
        """As the config says."""
        self.embedding.requires_grad_(not self._frozen)

    def forward(self, batch: Batch, inputs_embeds: Tensor | None) -> Tensor:
        vectors, units = self.dropout(super().forward(batch, inputs_embeds)), batch.units
        if self.projection is not None:
            return self.projection(vectors)
        # The directions are interleaved, so that both the output and the cell hear from both sides.
        states = torch.stack(both_ways(self.rightward, self.leftward, vectors, units), -1).flatten(2)
        return states.flatten(0, 1)[torch.as_tensor(units.row * states.shape[1] + units.column, device=states.device)]
