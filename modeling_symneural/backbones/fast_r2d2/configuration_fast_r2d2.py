"""Configuration of the Fast-R2D2 backbone."""

import math
from typing import Any

from ...hub.old_formats import OLD_PARSERS, follow_vocabulary, migrate_backbone
from ...text.trivial_trees import TRIVIAL_TREES
from ..configuration_backbone import BackboneConfig


class FastR2D2Config(BackboneConfig):
    """The backbone of Hu et al. (2022). The defaults are a small model with token embeddings at its leaves.

    Args:
        vocab_size: Rows of the embedding tables.
        hidden_size: Width of a node's state.
        intermediate_size: Width of the composer's feed-forward layers.
        num_hidden_layers: Layers of the composer, and of the token decoder.
        num_attention_heads: Heads of the composer, the token decoder and the top-down encoder.
        hidden_dropout_prob: Dropout in the composer, the parser and the layers on top.
        composer: "transformer", or "mean" for the mean of a span's leaves, as in the paper's row "parser+BERT".
        parser: "lstm" learns from the labels or from raw text. The controls are "left", "right", "balanced" and
            "random".
        window_size: Candidate splits of a chart cell.
        merge_noise: Scale of the Gumbel noise on the merge order in training. 0 also makes the chart's choice of
            candidates deterministic.
        self_supervised_noise_factor: Multiplies that noise in the self-supervised loss. At 1, as in the original,
            a small model's parser and chart soon agree on chains and then see no other tree.
        score_resolution: Split scores are rounded to this before they are ranked, so that rounding errors, which
            vary with the batch, do not reorder gaps that tie. 0 ranks them as they are.
        tie_decoder: Use the composer's layers as the token decoder's.
        parser_embedding_size: Width of the parser's own embeddings. With `None` the parser reads the leaves.
        parser_hidden_size: Width of each direction of the parser's LSTM.
        parser_num_layers: Layers of that LSTM.
        leaf_unit: "word" averages a word's pieces into one leaf; "token" composes them, as the paper does.
        leaf_encoder_config: The config, as a dict, of a Transformer encoder that supplies the leaves. With `None`
            a leaf is a token embedding.
        leaf_taps: How many of that encoder's layers a leaf reads side by side. They are evenly spaced up to the last.
        normalize_taps: Bring each token's state in each of several such layers to mean 0 and variance 1. A new model
            does if its encoder's layers differ much in size, as ModernBERT's and GPT-2's do.
        freeze_leaf_encoder: Do not train that encoder.
        leaf_dropout_prob: Dropout on that encoder's output.
        source_model: The Hub model that the tokenizer and the first leaves come from. Loading never needs it.
        token_kinds: Which tokens start, continue or are no part of a word; see `set_vocabulary`. With `None` each
            token is a word.
    """

    model_type = "fast_r2d2"
    remote_classes = {
        "AutoConfig": "configuration_fast_r2d2.FastR2D2Config",
        "AutoModel": "modeling_fast_r2d2.FastR2D2Model",
        "AutoModelForPreTraining": "modeling_fast_r2d2.FastR2D2ForPreTraining",
    }

    def __init__(
        self,
        *,
        vocab_size: int = 30522,
        hidden_size: int = 128,
        intermediate_size: int = 256,
        num_hidden_layers: int = 1,
        num_attention_heads: int = 4,
        hidden_dropout_prob: float = 0.0,
        composer: str = "transformer",
        parser: str = "lstm",
        window_size: int = 4,
        merge_noise: float = 1.0,
        self_supervised_noise_factor: float = 1.0,
        score_resolution: float = 1e-3,
        tie_decoder: bool = True,
        parser_embedding_size: int | None = None,
        parser_hidden_size: int = 64,
        parser_num_layers: int = 1,
        leaf_unit: str = "word",
        leaf_encoder_config: dict[str, Any] | None = None,
        freeze_leaf_encoder: bool = True,
        leaf_dropout_prob: float = 0.1,
        source_model: str | None = None,
        token_kinds: str | None = None,
        leaf_taps: int = 1,
        normalize_taps: bool = False,
        **kwargs: Any,
    ) -> None:
        self.vocab_size = vocab_size
        self.hidden_size = hidden_size
        self.intermediate_size = intermediate_size
        self.num_hidden_layers = num_hidden_layers
        self.num_attention_heads = num_attention_heads
        self.hidden_dropout_prob = hidden_dropout_prob
        self.composer = composer
        self.parser = parser
        self.window_size = window_size
        self.merge_noise = merge_noise
        self.self_supervised_noise_factor = self_supervised_noise_factor
        self.score_resolution = score_resolution
        self.tie_decoder = tie_decoder
        self.parser_embedding_size = parser_embedding_size
        self.parser_hidden_size = parser_hidden_size
        self.parser_num_layers = parser_num_layers
        self.leaf_unit = leaf_unit
        self.leaf_encoder_config = leaf_encoder_config
        self.freeze_leaf_encoder = freeze_leaf_encoder
        self.leaf_dropout_prob = leaf_dropout_prob
        self.source_model = source_model
        self.token_kinds = token_kinds
        self.leaf_taps = leaf_taps
        self.normalize_taps = normalize_taps
        super().__init__(**kwargs)
        self.check()

    @property
    def has_chart(self) -> bool:
        return self.parser == "lstm"

    @property
    def tapped_layers(self) -> list[int]:
        """The leaf encoder's layers that the leaves read, where 0 is its embeddings."""
        if self.leaf_encoder_config is None:
            return []
        return sorted({math.ceil(self.encoder_depth * tap / self.leaf_taps) for tap in range(1, self.leaf_taps + 1)})

    @property
    def feature_size(self) -> int:
        if self.leaf_encoder_config is None:
            return 0
        return len(self.tapped_layers) * self.encoder_config().hidden_size

    def set_vocabulary(self, tokenizer: Any) -> None:
        super().set_vocabulary(tokenizer)
        follow_vocabulary(self, tokenizer)

    def resize_vocabulary(self, size: int, tokenizer: Any = None) -> None:
        super().resize_vocabulary(size, tokenizer)
        follow_vocabulary(self, None)

    def check(self) -> None:
        migrate_backbone(self)
        super().check()
        self.check_attention()
        self._require("leaf_unit", "word", "token")
        self._require("composer", "transformer", "mean")
        self._require("parser", "lstm", *TRIVIAL_TREES, *OLD_PARSERS)
        self._require_at_least(1, "intermediate_size", "num_hidden_layers", "window_size")
        self._require_at_least(1, "parser_hidden_size", "parser_num_layers", "leaf_taps")
        self._require("normalize_taps", True, False)
        self._require_at_least(0.0, "self_supervised_noise_factor", "leaf_dropout_prob")

    def check_self_supervised(self) -> None:
        if self.leaf_encoder_config is not None:
            raise ValueError(
                "The self-supervised loss needs context-free leaves: an encoder's leaves have seen their neighbours, "
                "so they leak the token to be predicted. Start from the preset 'small' or 'paper', or from a "
                "pretrained Fast-R2D2 checkpoint."
            )
        if self.leaf_unit != "token":
            raise ValueError('The self-supervised loss predicts tokens, so it needs leaf_unit="token".')
        if (self.composer, self.parser) != ("transformer", "lstm"):
            raise ValueError('The self-supervised loss needs composer="transformer" and parser="lstm".')
