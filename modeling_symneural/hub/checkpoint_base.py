"""What all our configs and models share: a format version, and code that travels with every saved folder."""

import warnings
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.models.auto.tokenization_auto import get_tokenizer_config

from .checkpoint_files import check_tokenizer_files, naming_damaged_weights, require_vocabulary, share_weights
from .model_card import MARKER, write_card
from .old_formats import old_code
from .saved_code import save_code

FORMAT_VERSION = 4
_TEMPLATE_LINE = "This model card has been automatically generated."
# The options of `from_pretrained` that say which files it read, so that a push finds the tokenizer beside them.
_SOURCE_OPTIONS = ("subfolder", "revision", "cache_dir", "local_files_only", "proxies")
# The Hub token that each model was loaded with. As an attribute it would be written to disk with a pickled model.
_ACCESS_TOKENS: WeakKeyDictionary[nn.Module, str | bool | None] = WeakKeyDictionary()


class _SavesItsOwnCode:
    """Keeps Transformers from copying our files, which it cannot do across folders. `save_code` does it."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Not needed: every save writes the code and the whole `auto_map`."""


class PortableConfig(_SavesItsOwnCode, PreTrainedConfig):
    """A config that writes its full `auto_map` and `custom_pipelines`; Transformers adds only the saved class."""

    remote_classes: ClassVar[dict[str, str]] = {}
    remote_pipelines: ClassVar[dict[str, dict[str, Any]]] = {}
    own_tokenizer: ClassVar[Any] = AutoTokenizer  # loads a tokenizer of our class, and runs no code from its folder

    def __init__(self, *, format_version: int = FORMAT_VERSION, **kwargs: Any) -> None:
        if format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {format_version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade symneural."
            )
        # `pipeline` demands trust_remote_code for any task named here, even one that the installed package registered.
        if not __name__.startswith("transformers_modules"):
            kwargs.pop("custom_pipelines", None)
        super().__init__(**kwargs)
        self.format_version = FORMAT_VERSION

    def to_dict(self) -> dict[str, Any]:
        values = super().to_dict()
        values["auto_map"] = dict(self.remote_classes)
        if self.remote_pipelines:
            values["custom_pipelines"] = dict(self.remote_pipelines)
        return values

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        if not Path(save_directory).is_file():  # Transformers refuses that
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            save_code([self.remote_classes["AutoConfig"]], Path(save_directory), old_code(self))
        super().save_pretrained(save_directory, *args, **kwargs)

    def _require(self, name: str, *choices: Any) -> None:
        if getattr(self, name) not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {getattr(self, name)!r}.")

    def _require_at_least(self, least: float, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, int if isinstance(least, int) else int | float) or not value >= least:
                kind = "whole number" if isinstance(least, int) else "number"
                raise ValueError(f"{name} must be a {kind} of at least {least}, not {value!r}.")


class PortableModel(_SavesItsOwnCode, PreTrainedModel):
    """PyTorch's own initialisation, which suits narrow layers better than BERT's, and frozen parts that stay so."""

    accepts_loss_kwargs = False  # losses are means over rows, so Trainer must divide by the accumulation steps
    _supports_sdpa = True
    is_classifier: ClassVar[bool] = False

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.MultiheadAttention):
            module._reset_parameters()
        elif callable(reset := getattr(module, "reset_parameters", None)):
            reset()

    def _freeze(self) -> None:
        for module in self.modules():
            if callable(freeze := getattr(module, "freeze", None)):
                freeze()

    def post_init(self) -> None:
        super().post_init()
        self._freeze()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Also names a damaged file, and notes where the tokenizer lies."""
        folder = Path(str(pretrained_model_name_or_path), kwargs.get("subfolder") or "")
        check_tokenizer_files(folder)  # `pipeline` reads them next, and its errors name no file
        with naming_damaged_weights(folder):
            loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model._freeze()  # loading replaces the parameters with trainable ones
        model._source_options = {option: kwargs[option] for option in _SOURCE_OPTIONS if kwargs.get(option)}
        _ACCESS_TOKENS[model] = kwargs.get("token")
        return loaded

    def save_pretrained(self, save_directory: Any, is_main_process: bool = True, *args: Any, **kwargs: Any) -> None:
        """Also writes the model code and a model card. A card of someone's own stays."""
        folder = Path(save_directory)
        writes = is_main_process and not folder.is_file()
        if writes:
            folder.mkdir(parents=True, exist_ok=True)
            save_code(self.config.remote_classes.values(), folder, old_code(self.config))
        super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        if writes:
            share_weights(folder)
            _replace_card(self, folder, MARKER)

    def _upload_modified_files(self, working_dir: Any, repo_id: str, *args: Any, **kwargs: Any) -> Any:
        """The last step of a push, which by itself leaves out the tokenizer and writes a blank card."""
        # Once more, since `save_pretrained(push_to_hub=True)` uploads only the files that are newer than its start.
        save_code(self.config.remote_classes.values(), Path(working_dir), old_code(self.config))
        complete_upload(self, Path(working_dir), kwargs.get("token"))
        return super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)

    def _finish_loss(self, loss: Tensor) -> Tensor:
        if not self.training:
            return loss
        self.config.training_record = None  # it describes the weights as they were
        if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
            return loss
        # DistributedDataParallel waits for a gradient for every parameter, and a batch of one-word texts, for one,
        # uses neither the parser nor the composer.
        # FSDP2 does not wait. What it has sharded again is a DTensor, which does not mix with plain tensors.
        from torch.distributed.tensor import DTensor

        weights = [weight for weight in self.parameters() if weight.requires_grad and not isinstance(weight, DTensor)]
        return loss + 0 * sum(weight.flatten()[:1].sum() for weight in weights)


def complete_upload(model: Any, folder: Path, token: str | bool | None = None) -> None:
    """Put our card in place of Transformers' template, and add the tokenizer that the model was loaded with."""
    _replace_card(model, folder, MARKER, _TEMPLATE_LINE)
    if (folder / "tokenizer.json").exists() or not model.name_or_path:
        return
    options = {"token": _ACCESS_TOKENS.get(model) or token, **getattr(model, "_source_options", {})}
    try:
        ours = "unread" in get_tokenizer_config(model.name_or_path, **options)
        load = model.config.own_tokenizer if ours else AutoTokenizer
        configured = {} if load is not AutoTokenizer else {"config": model.config}
        tokenizer = load.from_pretrained(model.name_or_path, trust_remote_code=False, **configured, **options)
        require_vocabulary(tokenizer)
    except (OSError, ValueError):
        warnings.warn(f"No tokenizer could be loaded from {model.name_or_path}. Push the tokenizer too.", stacklevel=2)
    else:
        tokenizer.save_pretrained(folder)


def _replace_card(model: Any, folder: Path, *marks: str) -> None:
    """Write our card, unless the folder has one without any of the `marks`. That one may have any encoding."""
    card = folder / "README.md"
    if not card.exists() or any(mark.encode() in card.read_bytes() for mark in marks):
        card.write_text(write_card(model.config, classifier=model.is_classifier), encoding="utf-8")
