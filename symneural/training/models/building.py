"""Make a model and its tokenizer from a preset, one of our checkpoints, or an ordinary Hub encoder."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from modeling_symneural.backbones.configuration_backbone import BackboneConfig
from modeling_symneural.backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from modeling_symneural.backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2ForPreTraining
from modeling_symneural.backbones.latent_tree.configuration_latent_tree import LatentTreeConfig
from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.classifier.modeling_symneural import BACKBONES, SymNeuralForSequenceClassification
from modeling_symneural.reasons.configuration_phrase_reader import PhraseReaderConfig

from ...data import InputError
from ...data.bracketed import bundled_texts, read_bracketed
from .cutter_fitting import fit_cutter
from .inherited_weights import copy_heads, copy_weights
from .leaf_sources import has_uneven_taps, load_encoder, load_word_vectors, start_leaves, use_encoder
from .loading import load_config, load_tokenizer
from .presets import load_preset, preset_names

# Settings that only the data or the source of the weights decides.
_DERIVED = {"self", "kwargs", "backbone_config", "leaf_encoder_config", "token_kinds", "vocab_size"}
_DERIVED |= {"token_marks", "frame", "word_vector_size", "separator_token_id", "rules"}
_DERIVED |= {"phrasing", "token_flags", "fixed_pairs", "stop_tokens"}  # of older formats
_ENCODER_SETTINGS = ("vocab_size", "leaf_encoder_config", "freeze_leaf_encoder", "source_model", "token_kinds")
_TAPS = 3  # of a Fast-R2D2 that takes the place of a phrase reader


def _note_special_tokens(config: Any, tokenizer: Any) -> None:
    """The models do not use these ids, but `Trainer` warns if they differ from the tokenizer's."""
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        setattr(config, name, getattr(tokenizer, name))


def setting_names(config: Any) -> list[str]:
    """The settings of a config that a user may change."""
    return [name for name in inspect.signature(config.__init__).parameters if name not in _DERIVED]


def _override(configs: Sequence[Any], overrides: Mapping[str, Any]) -> None:
    settings = {name: config for config in configs for name in setting_names(config)}
    for name, value in overrides.items():
        if name not in settings:
            raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(sorted(settings))}.")
        setattr(settings[name], name, value)
    try:
        for config in configs:
            config.check()
    except ValueError as error:
        raise InputError(str(error)) from error


def _separator(tokenizer: Any) -> int:
    """The special token between the two texts of a pair, which must follow the second too."""
    encoded = tokenizer("a", "b")
    ids, parts = encoded["input_ids"], encoded.sequence_ids()
    between = [token for token, part in zip(ids[1 : parts.index(1)], parts[1:], strict=False) if part is None]
    if not between or parts[0] is not None or ids[-1] != between[0]:
        raise InputError("This tokenizer does not mark the two texts of a pair. Use one like BERT's or RoBERTa's.")
    return between[0]


@dataclass(frozen=True)
class Start:
    """What `--model_name_or_path` names, loaded once. Building a model leaves it as it is.

    Attributes:
        config: The classifier's config before any labels or overrides.
        saved: The config of the checkpoint, if `name` is a classifier or a backbone of ours.
        encoder: The config of the encoder, if `name` is an ordinary one.
    """

    name: str
    config: SymNeuralConfig
    saved: SymNeuralConfig | BackboneConfig | None = None
    encoder: Any = None

    @property
    def classifier(self) -> SymNeuralConfig | None:
        """The saved config, if it is a classifier's."""
        return self.saved if isinstance(self.saved, SymNeuralConfig) else None


def load_start(name: str) -> Start:
    if name in preset_names():
        return Start(name, load_preset(name))
    found = load_config(name)
    if isinstance(found, SymNeuralConfig):
        return Start(name, found, saved=found)
    if isinstance(found, BackboneConfig):
        objective = "reasons" if isinstance(found, PhraseReaderConfig) else "grouped"
        return Start(name, SymNeuralConfig(backbone_config=found, objective=objective), saved=found)
    config = load_preset("default")
    config.backbone_config.source_model = name
    config.backbone_config.leaf_encoder_config["num_hidden_layers"] = getattr(found, "num_hidden_layers", 0)
    return Start(name, config, encoder=found)


def _backbone_for(start: Start, settings: Mapping[str, Any]) -> BackboneConfig:
    """A copy of the start's, or one of another kind on the same encoder where the head or the loss needs that."""
    config, inner = start.config, copy.deepcopy(start.config.backbone_config)
    head, objective = (settings.get(name, getattr(config, name)) for name in ("head", "objective"))
    reasons = head == "yield" and objective == "reasons"
    if reasons == config.gives_reasons or not (reasons or config.reads_phrases):
        return inner
    if not inner.contextual_leaves:
        raise InputError(f"The recipe 'reasons' needs a pretrained encoder, which {start.name} lacks. Use 'values'.")
    shared = {name: getattr(inner, name) for name in _ENCODER_SETTINGS}
    return PhraseReaderConfig(**shared) if reasons else FastR2D2Config(**shared, leaf_taps=_TAPS)


def unread_by_reasons(settings: Mapping[str, Any]) -> list[str]:
    """Those of the settings that are Fast-R2D2's alone."""
    others = set(setting_names(FastR2D2Config)) - set(setting_names(PhraseReaderConfig))
    return [name for name in settings if name in others]


def _settled_config(start: Start, labels: Sequence[str], multi_label: bool, settings: Mapping[str, Any]) -> Any:
    config = copy.deepcopy(start.config)
    config.backbone_config = _backbone_for(start, settings)
    config.id2label, config.label2id = dict(enumerate(labels)), {label: index for index, label in enumerate(labels)}
    config.problem_type = "multi_label_classification" if multi_label else "single_label_classification"
    kept = {label: value for label, value in (config.label_thresholds or {}).items() if label in labels}
    config.label_thresholds = kept if kept and multi_label else None
    if multi_label or config.background_label not in labels or not config.reads_phrases:
        config.background_label = None
    if config.reads_phrases:
        settings = {name: value for name, value in settings.items() if name not in unread_by_reasons(settings)}
    elif start.config.reads_phrases:
        config.objective = "grouped"
    if settings.get("objective") == "conditional" != config.objective:
        raise InputError("Only the checkpoints that have the objective 'conditional' still train with it.")
    rules, config.rules = config.rules or [], None
    _override([config.backbone_config, config], settings)
    config.rules = [rule for rule in rules if config.reads_phrases and rule["label"] in config.class_names] or None
    return config


def build_classifier(
    name: str | Start,
    labels: Sequence[str],
    *,
    multi_label: bool,
    leaf_layers: int | None = None,
    word_vectors: str | None = None,
    max_word_vectors: int | None = None,
    phrases_file: str | Path | None = None,
    **overrides: Any,
) -> tuple[SymNeuralForSequenceClassification, Any]:
    """A classifier for `labels` that is ready to train, and its tokenizer.

    Args:
        name: A preset; a classifier of ours, with any labels; a backbone of ours; or a Hub encoder, which supplies
            the leaves of the default preset.
        leaf_layers: How many of an encoder's layers make the leaves.
        word_vectors: For a TreeLSTM preset: a GloVe file or a Hub encoder, in place of the preset's.
        max_word_vectors: Read only this many words of that file.
        phrases_file: Cut or bracketed texts or a treebank, which teach the cutter beside the bundled ones.
        overrides: Settings of `SymNeuralConfig` or of the backbone's config.
    """
    start = name if isinstance(name, Start) else load_start(name)
    name, config, saved = start.name, _settled_config(start, labels, multi_label, overrides), start.saved
    inner, vectors, encoder = config.backbone_config, None, None
    same_backbone = saved is not None and type(inner) is type(start.config.backbone_config)
    if phrases_file is not None and not config.reads_phrases:
        raise InputError("--phrases_file teaches the cutter of the recipe 'reasons', which this model does not have.")
    own_phrases = [] if phrases_file is None else read_bracketed(phrases_file)
    if leaf_layers is not None and (saved or inner.leaf_encoder_config is None):
        raise InputError(f"--leaf_layers does not apply to {name}: its leaves are not taken from a Hub encoder now.")
    if word_vectors is not None and (saved or not isinstance(inner, LatentTreeConfig)):
        raise InputError(f"--word_vectors does not apply to {name}, but to a TreeLSTM preset such as st-gumbel.")

    source = name if saved else word_vectors or str(inner.source_model)
    if not saved and isinstance(inner, LatentTreeConfig):
        vectors, tokenizer = load_word_vectors(source, max_word_vectors)
        inner.word_vector_size = vectors.shape[1]
        inner.source_model = Path(source).name if Path(source).is_file() else source
    elif not saved and inner.contextual_leaves:
        encoder, tokenizer = use_encoder(inner, leaf_layers, start.encoder)
        if isinstance(inner, FastR2D2Config) and "normalize_taps" not in overrides:
            inner.normalize_taps |= has_uneven_taps(encoder, tokenizer, inner.tapped_layers)
    else:
        tokenizer = load_tokenizer(source)
        if not saved:
            encoder = load_encoder(source, 0)
    if not same_backbone:
        inner.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    if config.sentence_pairs:
        config.separator_token_id = _separator(tokenizer)

    model = SymNeuralForSequenceClassification(config)
    backbone = model.symneural.backbone
    if isinstance(saved, SymNeuralConfig):
        old = SymNeuralForSequenceClassification.from_pretrained(name, config=saved)
        if same_backbone:
            copy_weights(model.symneural, old.symneural, name)
            copy_heads(model, old)
        else:
            copy_weights(backbone.leaves, old.symneural.backbone.leaves, name)
    elif saved:
        copy_weights(backbone, BACKBONES[saved.model_type].from_pretrained(name, config=saved), name)
    elif vectors is not None:
        backbone.get_input_embeddings().weight.data[: len(vectors)] = vectors[: inner.vocab_size]
    else:
        start_leaves(backbone, encoder)
    if config.reads_phrases and (own_phrases or not same_backbone):
        fit_cutter(backbone, tokenizer, bundled_texts() + own_phrases)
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
        copy_weights(model, FastR2D2ForPreTraining.from_pretrained(name), name)
        return model, load_tokenizer(name)

    config.source_model = None if tokenizer is not None else embeddings_from or config.source_model
    encoder = None if config.source_model is None else load_encoder(config.source_model, 0)
    tokenizer = tokenizer if config.source_model is None else load_tokenizer(config.source_model)
    config.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    model = FastR2D2ForPreTraining(config)
    if encoder is not None:
        start_leaves(model.fast_r2d2, encoder)
    return model, tokenizer
