"""Configuration of the TreeLSTM backbones that Williams, Drozdov and Bowman (2017) compare."""

from typing import Any

from ...text.trivial_trees import TRIVIAL_TREES
from ..configuration_backbone import BackboneConfig


class LatentTreeConfig(BackboneConfig):
    """A TreeLSTM over word vectors, and where its trees come from.

    Args:
        vocab_size, word_vector_size: The shape of the table of word vectors. A word's pieces are averaged.
        freeze_word_vectors: Do not train that table.
        hidden_size: Width of a node's state.
        leaf_gru: Make the leaves with a bidirectional GRU, and not with one matrix.
        parser: "supervised" (SPINN: a shift/reduce parser, trained on given trees), "reinforce" (RL-SPINN: the same,
            trained on the task), "gumbel" (ST-Gumbel), "given" (SPINN-PI-NT: trees come with the texts), or one of
            the controls "left", "right", "balanced" and "random".
        tracker_size: Width of the shift/reduce parser's LSTM.
        compose_with_tracker: Whether the TreeLSTM reads that LSTM. Without this, SPINN is SPINN-NC.
        parser_loss_weight: The weight of the transitions' cross-entropy, or of REINFORCE's gradient.
        baseline_decay: Of the moving average of the task loss, REINFORCE's baseline.
        merge_noise: Scale of ST-Gumbel's noise in training.
        score_resolution: ST-Gumbel's scores are rounded to this in inference, so that rounding errors, which vary
            with the batch, do not choose among pairs that tie.
        hidden_dropout_prob: Dropout on the word vectors, and in the layers on top.
        num_attention_heads: Heads of a classifier's top-down encoder.
        source_model, token_kinds: As in `FastR2D2Config`.
    """

    model_type = "latent_tree"
    remote_classes = {
        "AutoConfig": "configuration_latent_tree.LatentTreeConfig",
        "AutoModel": "modeling_latent_tree.LatentTreeModel",
    }
    leaf_unit = "word"
    leaf_encoder_config = None

    def __init__(
        self,
        *,
        vocab_size: int = 30522,
        word_vector_size: int = 384,
        freeze_word_vectors: bool = True,
        hidden_size: int = 300,
        leaf_gru: bool = True,
        parser: str = "gumbel",
        tracker_size: int = 64,
        compose_with_tracker: bool = True,
        parser_loss_weight: float = 1.0,
        baseline_decay: float = 0.9,
        merge_noise: float = 1.0,
        score_resolution: float = 1e-3,
        hidden_dropout_prob: float = 0.1,
        num_attention_heads: int = 4,
        source_model: str | None = None,
        token_kinds: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.vocab_size = vocab_size
        self.word_vector_size = word_vector_size
        self.freeze_word_vectors = freeze_word_vectors
        self.hidden_size = hidden_size
        self.leaf_gru = leaf_gru
        self.parser = parser
        self.tracker_size = tracker_size
        self.compose_with_tracker = compose_with_tracker
        self.parser_loss_weight = parser_loss_weight
        self.baseline_decay = baseline_decay
        self.merge_noise = merge_noise
        self.score_resolution = score_resolution
        self.hidden_dropout_prob = hidden_dropout_prob
        self.num_attention_heads = num_attention_heads
        self.source_model = source_model
        self.token_kinds = token_kinds
        super().__init__(**kwargs)
        self.check()

    @property
    def shift_reduce(self) -> bool:
        return self.parser in ("supervised", "reinforce")

    @property
    def tracker_feeds_composition(self) -> bool:
        return self.shift_reduce and self.compose_with_tracker

    @property
    def contextual_leaves(self) -> bool:
        return self.leaf_gru or self.tracker_feeds_composition

    def check(self) -> None:
        super().check()
        self._require("parser", "supervised", "reinforce", "gumbel", "given", *TRIVIAL_TREES)
        for name in ("freeze_word_vectors", "leaf_gru", "compose_with_tracker"):
            self._require(name, True, False)
        self._require_at_least(1, "word_vector_size", "tracker_size")
        self._require_at_least(0.0, "parser_loss_weight", "baseline_decay")
        if self.baseline_decay > 1:
            raise ValueError(f"baseline_decay must lie between 0 and 1, not {self.baseline_decay!r}.")
