"""What the classifier and the tools may ask of any backbone's config."""

from typing import Any, ClassVar

from transformers import AutoConfig

from ..hub.checkpoint_base import PortableConfig
from ..text.words import pack_kinds, token_kinds, unpack_kinds


class BackboneConfig(PortableConfig):
    """The settings of a backbone, as far as the classifier and the tools read them.

    A subclass also sets `vocab_size`, `hidden_size`, `num_attention_heads`, `hidden_dropout_prob`, `parser`,
    `leaf_unit`, `leaf_encoder_config`, `source_model` and `token_kinds`.
    """

    keys_to_ignore_at_inference: ClassVar[list[str]] = ["node_spans", "last_hidden_state", "split_scores"]

    @property
    def feature_size(self) -> int:
        """The width of `Encoding.features`; 0 if there are none."""
        return 0

    @property
    def has_chart(self) -> bool:
        """Whether `encode` can return a chart, through which labels teach the parser."""
        return False

    @property
    def contextual_leaves(self) -> bool:
        """Whether a node's state may depend on words outside it."""
        return self.leaf_encoder_config is not None

    def encoder_config(self) -> Any:
        """`leaf_encoder_config` as an object. ModernBERT cannot be built without a layer, so it gets one to spare."""
        settings = dict(self.leaf_encoder_config or {})
        if settings["model_type"] == "modernbert" and settings.get("num_hidden_layers") == 0:
            settings |= {"num_hidden_layers": 1, "layer_types": None}
        return AutoConfig.for_model(**settings)

    @property
    def encoder_depth(self) -> int:
        """The layers of the leaf encoder, above its embeddings."""
        return self.leaf_encoder_config.get("num_hidden_layers", self.encoder_config().num_hidden_layers)

    def check(self) -> None:
        """Raise a `ValueError` that names the first setting that makes no sense."""
        self._require_at_least(1, "vocab_size", "hidden_size", "num_attention_heads")
        self._require_at_least(0.0, "hidden_dropout_prob", "merge_noise", "score_resolution")

    def check_attention(self) -> None:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be a multiple of num_attention_heads "
                f"({self.num_attention_heads})."
            )

    def check_self_supervised(self) -> None:
        """Raise a `ValueError` if the self-supervised loss is not valid for this backbone."""
        raise ValueError("Only Fast-R2D2 has a self-supervised loss. Start from the preset 'small' or 'paper'.")

    def set_vocabulary(self, tokenizer: Any) -> None:
        """Record how the tokenizer's pieces make words, and which of its tokens are no leaves."""
        kinds = token_kinds(tokenizer)
        self.token_kinds: str | None = pack_kinds(kinds)
        self.vocab_size = (self.leaf_encoder_config or {}).get("vocab_size", len(kinds))

    def resize_vocabulary(self, size: int, tokenizer: Any = None) -> None:
        """Follow a table that now has `size` rows. Without the tokenizer, forget only the tokens that are gone."""
        if tokenizer is not None:
            self.set_vocabulary(tokenizer)
        self.vocab_size = size
        if self.token_kinds is not None:
            self.token_kinds = pack_kinds(unpack_kinds(self.token_kinds, size))
        if self.leaf_encoder_config is not None:
            self.leaf_encoder_config: Any = self.leaf_encoder_config | {"vocab_size": size}
