"""An ordinary Transformer encoder inside a backbone: what of it trains, and how it reads rows of any length."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_backbone import BackboneConfig
from .encoder_passes import plan_passes
from .leaf_cache import LeafCache
from .tree_forward import is_replica


def _build_encoder(config: BackboneConfig) -> Any:
    # "sdpa" is also what a config says when nothing was asked for, and not every encoder has it.
    attention = None if config._attn_implementation == "sdpa" else config._attn_implementation
    encoder = AutoModel.from_config(config.encoder_config(), attn_implementation=attention)
    if config.encoder_depth == 0 and encoder.config.model_type == "modernbert":
        del encoder.layers[0]
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


@cache
def _with_checkpointing(layer_class: type) -> type:
    return type(layer_class.__name__, (layer_class, GradientCheckpointingLayer), {})


class TextEncoder(nn.Module):
    """The first layers of the encoder that a backbone's `leaf_encoder_config` describes.

    With `fixed_layers`, the embeddings and so many layers never train, and the others train without dropout.
    """

    cache_dtype: torch.dtype | None = None

    def __init__(self, config: BackboneConfig, fixed_layers: int | None = None) -> None:
        super().__init__()
        self.encoder = _build_encoder(config)
        # RoBERTa and its kin number their positions from the padding id on.
        padding = getattr(getattr(self.encoder, "embeddings", None), "padding_idx", None)
        positions = getattr(self.encoder.config, "max_position_embeddings", 512)
        self.limit = positions - (0 if padding is None else padding + 1)
        self.depth, self.width = config.encoder_depth, config.feature_size
        self._starts_frozen, self._fixed_layers = config.freeze_leaf_encoder, fixed_layers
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
        return [self.encoder] if self._fixed_layers is None else self.encoder_layers[self._fixed_layers : self.depth]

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

    def train(self, mode: bool = True) -> "TextEncoder":
        super().train(mode)
        self.encoder.train(mode and not self.frozen)
        if self._fixed_layers is not None:  # dropout costs a CPU much time
            for module in self.encoder.modules():
                if not isinstance(module, GradientCheckpointingLayer):  # those checkpoint only while they train
                    module.training = False
        return self

    @contextmanager
    def caching(self, max_bytes: int = 3 * 2**29) -> Iterator[None]:
        """Inside this block a frozen encoder runs once for each text, until its outputs fill `max_bytes`."""
        outer = self._cache
        if self.frozen and outer is None:
            self._cache = LeafCache(max_bytes, self.cache_dtype)
        try:
            yield
        finally:
            self._cache = outer

    def _read(self, **inputs: Tensor | None) -> Tensor:
        """One pass: [rows, positions, size]."""
        if self.depth == 0 and self.encoder.config.model_type == "deberta-v2":  # it cannot run without a layer
            return self.encoder.embeddings(mask=inputs.pop("attention_mask"), **inputs)
        return self.encoder(**inputs).last_hidden_state

    def _encode(self, rows: list[np.ndarray], input_ids: np.ndarray, inputs_embeds: Tensor | None) -> Tensor:
        weight = self.get_input_embeddings().weight
        device = torch.device("cpu") if weight.is_meta else weight.device  # an offloaded layer fetches its inputs
        if not any(map(len, rows)):
            return torch.zeros(0, self.width, dtype=weight.dtype, device=device)
        learning = self.training and torch.is_grad_enabled()
        index, passes, place = plan_passes(rows, self.limit, on_cpu=device.type == "cpu", training=learning)
        if inputs_embeds is None:
            name, values = "input_ids", torch.as_tensor(input_ids.ravel()[index], device=device)
        else:
            name, values = "inputs_embeds", inputs_embeds.flatten(0, -2)[torch.as_tensor(index, device=device)]
        if device.type == "cpu" and len(index) > 1 and self.encoder.training and inputs_embeds is None:
            # Once, since each lookup has a gradient as large as the table.
            name, values = "inputs_embeds", self.get_input_embeddings()(values)
        states = []
        for block in passes:
            used = index[block] >= 0
            mask = None if used.all() else torch.as_tensor(used, device=device).long()
            states.append(self._read(**{name: values[block]}, attention_mask=mask).flatten(0, 1))
        return torch.cat(states)[torch.as_tensor(place, device=states[0].device)]

    def states(self, rows: list[np.ndarray], input_ids: np.ndarray, inputs_embeds: Tensor | None = None) -> Tensor:
        """[positions, width], row after row. Each row, which is read alone, has positions in the flattened input."""
        if inputs_embeds is not None:
            return self._encode(rows, input_ids, inputs_embeds)
        if self._cache is not None and not is_replica(self):
            with torch.no_grad():
                return self._cache.read(rows, input_ids.ravel(), lambda missing: self._encode(missing, input_ids, None))
        # Checkpointing makes all embeddings ask for a gradient, which a frozen encoder has no use for.
        with torch.no_grad() if self.training and self.frozen else nullcontext():
            return self._encode(rows, input_ids, None)
