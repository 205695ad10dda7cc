"""Make a model and its tokenizer from a preset, one of our checkpoints, or an ordinary Hub encoder."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from ..composer import norm
from ..configuration_fast_r2d2 import FastR2D2Config
from ..configuration_symneural import SymNeuralConfig
from ..data import InputError
from ..modeling_fast_r2d2 import FastR2D2ForPreTraining, FastR2D2Model
from ..modeling_symneural import LabelHead, SymNeuralForSequenceClassification
from ..pipeline_span_explanation import MAX_TOKENS
from .presets import load_preset, preset_names

# Settings that only the data or the source of the weights decides.
_DERIVED = {"self", "kwargs", "backbone_config", "leaf_encoder_config", "token_kinds", "vocab_size"}


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the report of unused weights, when leaving layers out is the intention."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def load_config(name: str) -> Any:
    """The config in a folder or a Hub repository, with a plain error if there is none."""
    if Path(name).exists() and not (Path(name) / "config.json").is_file():
        raise InputError(f"{name}: this is not a model folder, as it has no config.json.")
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: cannot load it as a folder or a Hub model. {str(error).splitlines()[0]}") from error


def load_tokenizer(name: str) -> Any:
    """A tokenizer that pads, keeps a literal "[SEP]" as text, and does not cut texts at an encoder's length."""
    tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, model_max_length=MAX_TOKENS)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # Transformers makes an empty one where the files are missing
        raise InputError(f"{name}: it has no tokenizer files. Save the tokenizer beside the model.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def _note_special_tokens(config: Any, tokenizer: Any) -> None:
    """The models do not use these ids, but `Trainer` warns if they differ from the tokenizer's."""
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        setattr(config, name, getattr(tokenizer, name))


def _override(configs: Sequence[Any], overrides: Mapping[str, Any]) -> None:
    settings = {
        name: config
        for config in configs
        for name in inspect.signature(type(config)).parameters
        if name not in _DERIVED
    }
    for name, value in overrides.items():
        if name not in settings:
            raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(sorted(settings))}.")
        setattr(settings[name], name, value)
    try:
        for config in configs:
            config.check()
    except ValueError as error:
        raise InputError(str(error)) from error


def _load_encoder(name: str, layers: int | None) -> Any:
    config = load_config(name)
    if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
        raise InputError(f"{name}: a {config.model_type} model cannot supply leaves. Choose a text encoder.")
    if layers is not None:
        if not 0 <= layers <= config.num_hidden_layers:
            raise InputError(f"--leaf_layers must lie between 0 and {config.num_hidden_layers} for {name}.")
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    with _quiet():
        return AutoModel.from_pretrained(name, config=config, dtype=torch.float32)


def _use_encoder(config: FastR2D2Config, layers: int | None) -> Any:
    """Describe the first layers of `config.source_model` in the config, and return them."""
    assert config.source_model is not None and config.leaf_encoder_config is not None
    if layers is None:
        layers = min(
            config.leaf_encoder_config["num_hidden_layers"],
            getattr(load_config(config.source_model), "num_hidden_layers", 0),
        )
    encoder = _load_encoder(config.source_model, layers)
    dropped = ("architectures", "dtype", "id2label", "label2id", "transformers_version")
    values = {key: value for key, value in encoder.config.to_diff_dict().items() if key not in dropped}
    config.leaf_encoder_config = values | {"num_hidden_layers": layers}
    return encoder


@torch.no_grad()
def _start_embeddings(embedding: nn.Embedding, source: torch.Tensor) -> None:
    """Fill a table from another's principal components, at the scale of a composed state."""
    source, width = source[: embedding.num_embeddings].float(), embedding.embedding_dim
    source = source - source.mean(0)
    if source.shape[1] > width:
        source = source @ torch.linalg.eigh(source.T @ source).eigenvectors[:, -width:]
    embedding.weight[: len(source), : source.shape[1]] = norm(source)


def _start_leaves(backbone: FastR2D2Model, encoder: Any) -> None:
    if backbone.config.leaf_encoder_config is not None:
        target = backbone.leaves.get_submodule("encoder")
        weights = encoder.state_dict()
        target.load_state_dict({name: weights[name] for name in target.state_dict()})
    else:
        _start_embeddings(backbone.get_input_embeddings(), encoder.get_input_embeddings().weight)
    if backbone.parser.embedding is not None:
        _start_embeddings(backbone.parser.embedding, encoder.get_input_embeddings().weight)


@torch.no_grad()
def _relabel(head: LabelHead, old: LabelHead, old_labels: Sequence[str], labels: Sequence[str]) -> None:
    """Keep the rows of the labels that stay, and of φ_T and φ_NT. A new label starts as an average old one."""
    head.dense.load_state_dict(old.dense.state_dict())
    rows = {name: row for row, name in enumerate(old_labels)}
    for new, previous in ((head.output.weight, old.output.weight), (head.output.bias, old.output.bias)):
        new[:-2] += previous[:-2].mean(0)
        new[-2:] = previous[-2:]
        for row, name in enumerate(labels):
            if name in rows:
                new[row] = previous[rows[name]]


def _copy_weights(model: nn.Module, source: nn.Module, name: str) -> None:
    """Copy what both have. A part that only one has, such as a top-down encoder, is new or left behind."""
    own = model.state_dict()
    weights = {key: value for key, value in source.state_dict().items() if key in own}
    if wrong := [key for key, value in weights.items() if value.shape != own[key].shape]:
        raise InputError(f"{name}: the settings change the shape of {wrong[0]}, so its weights do not fit.")
    model.load_state_dict(weights, strict=False)


def build_classifier(
    name: str, labels: Sequence[str], *, multi_label: bool, leaf_layers: int | None = None, **overrides: Any
) -> tuple[SymNeuralForSequenceClassification, Any]:
    """A classifier for `labels` that is ready to train, and its tokenizer.

    Args:
        name: A preset; a classifier of ours, with any labels; a pretrained Fast-R2D2 backbone; or a Hub encoder,
            which supplies the leaves of the default preset.
        leaf_layers: How many of an encoder's layers make the leaves.
        overrides: Settings of `SymNeuralConfig` or of the backbone's config.
    """
    found = None if name in preset_names() else load_config(name)
    saved = isinstance(found, SymNeuralConfig | FastR2D2Config)
    if isinstance(found, SymNeuralConfig):
        config = found
    elif isinstance(found, FastR2D2Config):
        config = SymNeuralConfig(backbone_config=found)
    else:
        config = load_preset(name if found is None else "default")
        config.backbone_config.source_model = config.backbone_config.source_model if found is None else name
    inner = config.backbone_config
    _override([inner, config], overrides)
    if leaf_layers is not None and (saved or inner.leaf_encoder_config is None):
        raise InputError(f"--leaf_layers does not apply to {name}: its leaves are not taken from a Hub encoder now.")
    config.id2label, config.label2id = dict(enumerate(labels)), {label: index for index, label in enumerate(labels)}
    config.problem_type = "multi_label_classification" if multi_label else "single_label_classification"

    source = name if saved else str(inner.source_model)
    tokenizer = load_tokenizer(source)
    if not saved:
        contextual = inner.leaf_encoder_config is not None
        encoder = _use_encoder(inner, leaf_layers) if contextual else _load_encoder(source, 0)
        inner.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    model = SymNeuralForSequenceClassification(config)
    if isinstance(found, SymNeuralConfig):
        old = SymNeuralForSequenceClassification.from_pretrained(name)
        _copy_weights(model.symneural, old.symneural, name)
        old_labels = old.config.label_names
        _relabel(model.head, old.head, old_labels, labels)
        if model.chart_head is not None:
            _relabel(model.chart_head, old.chart_head or old.head, old_labels, labels)
    elif saved:
        _copy_weights(model.symneural.backbone, FastR2D2Model.from_pretrained(name), name)
    else:
        _start_leaves(model.symneural.backbone, encoder)
    return model, tokenizer


def build_pretrainer(
    name: str, *, tokenizer: Any = None, embeddings_from: str | None = None, **overrides: Any
) -> tuple[FastR2D2ForPreTraining, Any]:
    """A backbone that is ready for self-supervised training, and its tokenizer.

    Args:
        name: A preset, or a Fast-R2D2 checkpoint to go on from.
        tokenizer: For a preset: use this one, and start from random embeddings.
        embeddings_from: For a preset: the Hub encoder whose tokenizer and embeddings to start from, in place of the
            preset's own.
        overrides: Settings of `FastR2D2Config`.
    """
    saved = name not in preset_names()
    config = load_config(name) if saved else load_preset(name).backbone_config
    if not isinstance(config, FastR2D2Config):
        raise InputError(f"{name} is not a Fast-R2D2 backbone. To start from an encoder, pass --embeddings_from.")
    if saved + (tokenizer is not None) + (embeddings_from is not None) > 1:
        raise InputError("A checkpoint, --embeddings_from and a tokenizer each fix the vocabulary: give only one.")
    _override([config], overrides)
    try:
        config.check_self_supervised()
    except ValueError as error:
        raise InputError(str(error)) from error
    if saved:
        model = FastR2D2ForPreTraining(config)
        _copy_weights(model, FastR2D2ForPreTraining.from_pretrained(name), name)
        return model, load_tokenizer(name)

    config.source_model = None if tokenizer is not None else embeddings_from or config.source_model
    encoder = None if config.source_model is None else _load_encoder(config.source_model, 0)
    tokenizer = tokenizer if config.source_model is None else load_tokenizer(config.source_model)
    config.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    model = FastR2D2ForPreTraining(config)
    if encoder is not None:
        _start_leaves(model.fast_r2d2, encoder)
    return model, tokenizer
