"""What Transformers' tools ask of a model, for every model that is or holds a backbone."""

from typing import Any

from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer

from ..hub.checkpoint_base import PortableModel


class BackboneHolder(PortableModel):
    """Passes checkpointing, compiling and changes of the vocabulary on to the parts that they concern."""

    supports_gradient_checkpointing = True
    _supports_flash_attn = _supports_flex_attn = True  # a leaf encoder refuses what it lacks
    # A tree's states go back and forth between a backbone's parts, which so must share a device.
    _no_split_modules = [
        "SymNeuralModel", "FastR2D2Model", "LatentTreeModel", "PhraseReaderModel", "PhraseHead", "ValuesHead",
        "PaperHead", "RootHead", "InstanceHead", "PairHead", "ReasonHead", "ConditionalHead", "AdditiveHead",
    ]  # fmt: skip

    def _backbone(self) -> Any:
        return next(module for module in self.modules() if "leaves" in dict(module.named_children()))

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self._backbone().leaves.set_input_embeddings(value)

    def resize_token_embeddings(
        self,
        new_num_tokens: int | None = None,
        pad_to_multiple_of: int | None = None,
        mean_resizing: bool = True,
        tokenizer: Any = None,
    ) -> nn.Embedding:
        """As in Transformers, for every table that has a row for each token.

        A new token is a word of its own. With `tokenizer`, the config records anew what each token is, so that a new
        special token is no leaf.
        """
        backbone = self._backbone()
        table = backbone.resize_tables(new_num_tokens, pad_to_multiple_of, mean_resizing)
        backbone.config.resize_vocabulary(table.num_embeddings, tokenizer)
        return table

    def resize_tables(self, size: int | None, multiple: int | None, mean_resizing: bool) -> nn.Embedding:
        """The weights' part of `resize_token_embeddings`. A backbone with more tables than one overrides it."""
        return super().resize_token_embeddings(size, multiple, mean_resizing)

    def compile_layers(self, **options: Any) -> None:
        """Compile in place, with `torch.compile`'s options, the layers of the leaf encoder and of the composer.

        They hold most of the arithmetic. `torch.compile(model)` alone changes nothing, as planning is Python.
        """
        layers = {module for module in self.modules() if isinstance(module, GradientCheckpointingLayer)}
        for layer in layers.union(getattr(self._backbone().leaves, "encoder_layers", ())):
            layer.compile(**{"dynamic": True} | options)
