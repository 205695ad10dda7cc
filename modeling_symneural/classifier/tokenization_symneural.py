"""The tokenizer that leaves unread what the pipeline does, so that the bare model gives the pipeline's labels."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, normalizers
from transformers import PreTrainedTokenizerFast

from ..hub.saved_code import save_code
from ..text.ignoring import Shortened
from ..text.unread import Unread

_REFERENCE = "tokenization_symneural.SymNeuralTokenizer"
# It takes the place of each unread character, and the normalizer drops it. So all offsets are those of the whole text.
_FILLER = "\ufdd0"  # Unicode keeps this code point for a program's own use
_KEPT = ("model_max_length", "model_input_names", "padding_side", "truncation_side", "split_special_tokens")


class SymNeuralTokenizer(PreTrainedTokenizerFast):
    """Applies the settings under `unread` in tokenizer_config.json, which are a copy of the config's."""

    @classmethod
    def of(cls, source: Any, unread: Unread) -> "SymNeuralTokenizer":
        """A copy of any fast tokenizer."""
        backend = Tokenizer.from_str(source.backend_tokenizer.to_str())
        backend.no_padding()
        backend.no_truncation()
        if "unread" not in source.init_kwargs:
            steps = (normalizers.Replace(_FILLER, ""), backend.normalizer)
            backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        named = source.special_tokens_map
        return cls(
            tokenizer_object=backend,
            unread=unread.settings(),
            auto_map={"AutoTokenizer": [None, _REFERENCE]},
            extra_special_tokens=[token for token in source.all_special_tokens if token not in named.values()],
            **named,
            **{name: getattr(source, name) for name in _KEPT},
        )

    def _masked(self, texts: Any) -> Any:
        if isinstance(texts, list | tuple):
            return type(texts)(map(self._masked, texts))
        if not isinstance(texts, str):
            return texts
        settings = self.init_kwargs["unread"]
        unread = Unread(read_html=settings["read_html"]).plus(settings["ignore"], settings["ignore_pattern"])
        short = Shortened.of(texts, unread)
        return texts if short.text == texts else short.padded(_FILLER)

    def __call__(self, text: Any = None, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(self._masked(text), self._masked(text_pair), *args, **kwargs)

    def encode(self, text: Any, text_pair: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().encode(self._masked(text), self._masked(text_pair), *args, **kwargs)

    def verbatim(self, *args: Any, **kwargs: Any) -> Any:
        """The plain call, for texts that already are as the model reads them."""
        return super().__call__(*args, **kwargs)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Not needed: every save writes the code, which Transformers cannot copy across folders."""

    def _save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> Any:
        save_code([_REFERENCE], Path(save_directory))
        return super()._save_pretrained(save_directory, *args, **kwargs)
