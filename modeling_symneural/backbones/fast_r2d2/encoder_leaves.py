"""Leaves from an ordinary Transformer encoder."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel
from transformers.modeling_layers import GradientCheckpointingLayer

from ...structures.tensor_ops import norm
from ..leaf_batch import Batch, pool
from ..tree_forward import is_replica
from .configuration_fast_r2d2 import FastR2D2Config
from .encoder_passes import leaf_tokens, plan_passes, sentence_rows
from .leaf_cache import LeafCache


def _build_encoder(config: FastR2D2Config) -> Any:
    # "sdpa" is also what a config says when nothing was asked for, and not every encoder has it.
    attention = None if config._attn_implementation == "sdpa" else config._attn_implementation
    encoder = AutoModel.from_config(config.encoder_config(), attn_implementation=attention)
    if config.tapped_layers == [0] and encoder.config.model_type == "modernbert":
        del encoder.layers[0]
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


@cache
def _with_checkpointing(layer_class: type) -> type:
    return type(layer_class.__name__, (layer_class, GradientCheckpointingLayer), {})


class EncoderLeaves(nn.Module):
    """Leaves from the first layers of an ordinary Transformer encoder, projected to the tree's width."""

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__()
        self.encoder = _build_encoder(config)
        # RoBERTa and its kin number their positions from the padding id on.
        padding = getattr(getattr(self.encoder, "embeddings", None), "padding_idx", None)
        positions = getattr(self.encoder.config, "max_position_embeddings", 512)
        self.limit = positions - (0 if padding is None else padding + 1)
        self.dropout = nn.Dropout(config.leaf_dropout_prob)
        self.projection = nn.Linear(config.feature_size, config.hidden_size)
        self.layers = config.tapped_layers
        self.normalize_taps = config.normalize_taps
        self._starts_frozen = config.freeze_leaf_encoder
        self._parsed_layers = self.layers[0] if config.parser == "phrases" else None
        self._cache: LeafCache | None = None

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.get_input_embeddings()

    def __getstate__(self) -> dict[str, Any]:
        """Transformers collects layers' states by hooks that pickle refuses. It adds them again when it needs them."""
        for module in self.encoder.modules():
            vars(module).pop("_output_capturing_hooks_installed", None)
            for key, hook in list(module._forward_hooks.items()):
                if getattr(hook, "__name__", "") == "output_capturing_hook":
                    del module._forward_hooks[key]
        return super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        with torch.device("meta"):  # it knows where the hooks go only for a class that was built in this process
            AutoModel.from_config(self.encoder.config)

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.encoder.set_input_embeddings(value)

    @property
    def tunable_parts(self) -> list[nn.Module]:
        """The whole encoder, or its layers above the one that a phrase parser reads."""
        return (
            [self.encoder]
            if self._parsed_layers is None
            else self.encoder_layers[self._parsed_layers : self.layers[-1]]
        )

    def freeze(self) -> None:
        """As the config says."""
        self.encoder.requires_grad_(False)
        if not self._starts_frozen:
            self.thaw()

    def thaw(self) -> None:
        for part in self.tunable_parts:
            part.requires_grad_(True)

    @property
    def frozen(self) -> bool:
        """Whether the encoder stays as it is. One with an adapter, such as LoRA's, does not."""
        if is_replica(self):  # a replica lists no parameters
            return False
        return not any(weight.requires_grad for weight in self.encoder.parameters())

    @property
    def encoder_layers(self) -> list[nn.Module]:
        stacks = (module for module in self.encoder.modules() if isinstance(module, nn.ModuleList))
        return next((list(stack) for stack in stacks if len(stack) == self.encoder.config.num_hidden_layers), [])

    @property
    def gradient_checkpointing(self) -> bool:
        """Transformers sets this on each module that has it, on the outer ones first."""
        return any(getattr(layer, "gradient_checkpointing", False) for layer in self.encoder_layers)

    @gradient_checkpointing.setter
    def gradient_checkpointing(self, enable: bool) -> None:
        if enable and not self.encoder.supports_gradient_checkpointing:  # as MPNet: its layers get the attribute here
            for layer in self.encoder_layers:
                if not isinstance(layer, GradientCheckpointingLayer):
                    layer.__class__ = _with_checkpointing(cast(type, type(layer)))

    def train(self, mode: bool = True) -> "EncoderLeaves":
        super().train(mode)
        self.encoder.train(mode and not self.frozen)
        if self._parsed_layers is not None:  # dropout would change the parser's trees, and costs a CPU much time
            for module in self.encoder.modules():
                if not isinstance(module, GradientCheckpointingLayer):  # those checkpoint only while they train
                    module.training = False
        return self

    @contextmanager
    def caching(self, max_bytes: int = 3 * 2**29) -> Iterator[None]:
        """Inside this block a frozen encoder runs once for each text, until its outputs fill `max_bytes`."""
        outer = self._cache
        if self.frozen and outer is None:  # layers side by side would soon fill it at full precision
            self._cache = LeafCache(max_bytes, torch.float16 if len(self.layers) > 1 else None)
        try:
            yield
        finally:
            self._cache = outer

    def _read(self, **inputs: Tensor | None) -> Tensor:
        """One pass: [rows, positions, size]."""
        if self.layers == [0] and self.encoder.config.model_type == "deberta-v2":  # it cannot run without a layer
            return self.encoder.embeddings(mask=inputs.pop("attention_mask"), **inputs)
        if len(self.layers) == 1:
            return self.encoder(**inputs).last_hidden_state
        if is_replica(self):  # Transformers would add its hooks to tables that all replicas share, again in each step
            for module in self.encoder.modules():
                module._forward_hooks = module._forward_hooks.copy()
        output = self.encoder(**inputs, output_hidden_states=True)
        taps = [*(output.hidden_states[layer] for layer in self.layers[:-1]), output.last_hidden_state]
        return torch.cat([norm(tap) for tap in taps] if self.normalize_taps else taps, -1)

    def _encode(self, rows: list[np.ndarray], input_ids: np.ndarray, inputs_embeds: Tensor | None) -> Tensor:
        """The states [positions, size] at the given positions in the flattened input, row after row."""
        # A quantised layer has a method by this name. It runs on the CPU, in float32.
        weight = self.projection.weight if torch.is_tensor(self.projection.weight) else torch.empty(0)
        device = weight.device
        if not any(map(len, rows)):
            return weight.new_zeros(0, self.projection.in_features)
        learning = self.training and torch.is_grad_enabled()
        index, passes, place = plan_passes(rows, self.limit, on_cpu=device.type == "cpu", training=learning)
        if inputs_embeds is None:
            name, values = "input_ids", torch.as_tensor(input_ids.ravel()[index], device=device)
        else:
            name, values = "inputs_embeds", inputs_embeds.flatten(0, 1)[torch.as_tensor(index, device=device)]
        if device.type == "cpu" and len(index) > 1 and self.encoder.training and inputs_embeds is None:
            # Once, since each lookup has a gradient as large as the table.
            name, values = "inputs_embeds", self.get_input_embeddings()(values)
        states = []
        for block in passes:
            used = index[block] >= 0
            mask = None if used.all() else torch.as_tensor(used, device=device).long()
            states.append(self._read(**{name: values[block]}, attention_mask=mask).flatten(0, 1))
        return torch.cat(states)[torch.as_tensor(place, device=device)]

    def features(self, batch: Batch, inputs_embeds: Tensor | None = None) -> Tensor:
        """[units, width]: the encoder's own states, averaged over each leaf's tokens."""
        ids = batch.input_ids
        # Each row is moved to the left, so that the padding side cannot change its positions.
        rows = sentence_rows(batch.mask, batch.sentences)
        if inputs_embeds is not None:
            states = self._encode(rows, ids, inputs_embeds)
        elif self._cache is not None and not is_replica(self):
            with torch.no_grad():
                states = self._cache.read(rows, ids.ravel(), lambda missing: self._encode(missing, ids, None))
        else:
            # Checkpointing makes all embeddings ask for a gradient, which a frozen encoder has no use for.
            with torch.no_grad() if self.training and self.frozen else nullcontext():
                states = self._encode(rows, ids, None)
        return pool(states[torch.as_tensor(leaf_tokens(rows, batch.units), device=states.device)], batch.units)

    def project(self, features: Tensor) -> Tensor:
        return norm(self.projection(self.dropout(features)))

    def forward(self, batch: Batch, inputs_embeds: Tensor | None) -> Tensor:
        return self.project(self.features(batch, inputs_embeds))
