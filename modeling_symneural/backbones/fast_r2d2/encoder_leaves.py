"""Leaves from an ordinary Transformer encoder."""

import torch
from torch import Tensor, nn

from ...structures.tensor_ops import norm
from ..encoder_passes import leaf_tokens
from ..leaf_batch import Batch, pool
from ..text_encoder import TextEncoder
from ..tree_forward import is_replica
from .configuration_fast_r2d2 import FastR2D2Config


class EncoderLeaves(TextEncoder):
    """Leaves from some of an encoder's layers side by side, projected to the tree's width."""

    def __init__(self, config: FastR2D2Config, fixed_layers: int | None = None) -> None:
        super().__init__(config, fixed_layers)
        self.dropout = nn.Dropout(config.leaf_dropout_prob)
        self.projection = nn.Linear(config.feature_size, config.hidden_size)
        self.layers = config.tapped_layers
        self.normalize_taps = config.normalize_taps
        if len(self.layers) > 1:  # side by side they would soon fill the cache at full precision
            self.cache_dtype = torch.float16

    def _read(self, **inputs: Tensor | None) -> Tensor:
        if len(self.layers) == 1:
            return super()._read(**inputs)
        if is_replica(self):  # Transformers would add its hooks to tables that all replicas share, again in each step
            for module in self.encoder.modules():
                module._forward_hooks = module._forward_hooks.copy()
        output = self.encoder(**inputs, output_hidden_states=True)
        taps = [*(output.hidden_states[layer] for layer in self.layers[:-1]), output.last_hidden_state]
        return torch.cat([norm(tap) for tap in taps] if self.normalize_taps else taps, -1)

    def features(self, batch: Batch, inputs_embeds: Tensor | None = None) -> Tensor:
        """[units, width]: the encoder's own states, averaged over each leaf's tokens."""
        # Each row is moved to the left, so that the padding side cannot change its positions.
        rows = batch.encoder_rows()
        states = self.states(rows, batch.input_ids, inputs_embeds)
        return pool(states[torch.as_tensor(leaf_tokens(rows, batch.units), device=states.device)], batch.units)

    def project(self, features: Tensor) -> Tensor:
        return norm(self.projection(self.dropout(features)))

    def forward(self, batch: Batch, inputs_embeds: Tensor | None) -> Tensor:
        return self.project(self.features(batch, inputs_embeds))
