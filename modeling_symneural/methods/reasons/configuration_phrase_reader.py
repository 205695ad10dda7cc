"""Configuration of the backbone that reads each phrase alone."""

from typing import Any

from ...backbones.configuration_backbone import BackboneConfig
from ...text.words import pack_kinds, unpack_kinds
from .cutting import LONGEST
from .marks import token_marks


class PhraseReaderConfig(BackboneConfig):
    """A cutter, and a Transformer encoder that reads one phrase at a time.

    Args:
        vocab_size: Rows of the embedding tables.
        leaf_encoder_config: The encoder's config, as a dict.
        freeze_leaf_encoder: Do not train that encoder. Its embeddings and the lowest third of its layers never train.
        unit: What is read alone: a "phrase", a "sentence" or, as a control, the whole "text".
        cut_noise: While the encoder trains, the standard deviation of the noise on the cutter's logits.
        cutter_size: Width of the cutter.
        cutter_layers: Its layers. Each lets it see one word further on either side.
        source_model: The Hub model that the tokenizer and the encoder come from. Loading never needs it.
        token_kinds: Which tokens start, continue or are no part of a word; see `set_vocabulary`.
        token_marks: Which tokens are marks; see `marks`.
        frame: The special tokens that the encoder reads before each phrase, and those after it.
    """

    model_type = "phrase_reader"
    remote_classes = {
        "AutoConfig": "configuration_phrase_reader.PhraseReaderConfig",
        "AutoModel": "modeling_phrase_reader.PhraseReaderModel",
    }
    parser, leaf_unit = "cutter", "word"

    def __init__(
        self,
        *,
        vocab_size: int = 30522,
        leaf_encoder_config: dict[str, Any] | None = None,
        freeze_leaf_encoder: bool = True,
        unit: str = "phrase",
        cut_noise: float = 1.5,
        cutter_size: int = 96,
        cutter_layers: int = 4,
        source_model: str | None = None,
        token_kinds: str | None = None,
        token_marks: str | None = None,
        frame: list[list[int]] | None = None,
        **kwargs: Any,
    ) -> None:
        self.vocab_size = vocab_size
        self.leaf_encoder_config = leaf_encoder_config or {"model_type": "bert"}
        self.freeze_leaf_encoder = freeze_leaf_encoder
        self.unit = unit
        self.cut_noise = cut_noise
        self.cutter_size = cutter_size
        self.cutter_layers = cutter_layers
        self.source_model = source_model
        self.token_kinds = token_kinds
        self.token_marks = token_marks
        self.frame = frame or [[], []]
        super().__init__(**kwargs)
        self.check()

    @property
    def feature_size(self) -> int:
        return self.encoder_config().hidden_size

    def set_vocabulary(self, tokenizer: Any) -> None:
        super().set_vocabulary(tokenizer)
        self.token_marks = pack_kinds(token_marks(tokenizer))
        encoded = tokenizer("a")
        ids, own = encoded["input_ids"], [place for place, text in enumerate(encoded.sequence_ids()) if text == 0]
        self.frame = [ids[: own[0]], ids[own[-1] + 1 :]]

    def resize_vocabulary(self, size: int, tokenizer: Any = None) -> None:
        super().resize_vocabulary(size, tokenizer)
        if self.token_marks is not None:
            self.token_marks = pack_kinds(unpack_kinds(self.token_marks, size))

    def check(self) -> None:
        self._require("unit", *LONGEST)
        self._require_at_least(1, "vocab_size", "cutter_layers")
        self._require_at_least(2, "cutter_size")
        self._require_at_least(0.0, "cut_noise")
