"""Settle a classifier's config from what it starts from, its labels and the settings."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from modeling_symneural.backbones.configuration_backbone import BackboneConfig
from modeling_symneural.backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.hub.old_formats import is_old
from modeling_symneural.methods.reasons.configuration_phrase_reader import PhraseReaderConfig

from ...data import InputError
from ...loading import load_config
from .presets import load_preset, preset_names

# Settings that only the data or the source of the weights decides.
_DERIVED = {"self", "kwargs", "backbone_config", "leaf_encoder_config", "token_kinds", "vocab_size"}
_DERIVED |= {"token_marks", "frame", "word_vector_size", "separator_token_id", "rules"}
_ENCODER_SETTINGS = ("vocab_size", "leaf_encoder_config", "freeze_leaf_encoder", "source_model", "token_kinds")
_TAPS = 3  # of a Fast-R2D2 that takes the place of a phrase reader


def setting_names(config: Any) -> list[str]:
    """The settings of a config that a user may change."""
    return [name for name in inspect.signature(config.__init__).parameters if name not in _DERIVED]


def override(configs: Sequence[Any], overrides: Mapping[str, Any]) -> None:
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


def settled_config(start: Start, labels: Sequence[str], multi_label: bool, settings: Mapping[str, Any]) -> Any:
    """All but what only the tokenizer and the encoder tell."""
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
    rules, config.rules = config.rules or [], None
    override([config.backbone_config, config], settings)
    if is_old(config) and not is_old(start.config):
        raise InputError("Only old checkpoints still train with the objective 'conditional' or the parser 'phrases'.")
    config.rules = [rule for rule in rules if config.reads_phrases and rule["label"] in config.class_names] or None
    return config
