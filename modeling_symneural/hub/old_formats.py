"""The one door to `legacy`, which has the parts of format versions 2 and 3 that no new model has.

Other code asks here for a part, and names today's. `legacy` is loaded by name and only for a config that needs it,
so a new checkpoint carries none of it.
"""

from importlib import import_module
from typing import Any

OLD_PARSERS, OLD_OBJECTIVES = ("phrases",), ("conditional",)
_BACKBONE_SETTINGS = {"phrasing": False, "token_flags": None, "fixed_pairs": None, "stop_tokens": None}
_HEAD_COSTS = {"span_cost": 1.0, "word_cost": 2.0, "edge_cost": 2.0, "bond_cost": 0.6, "gap_cost": 0.4}
_MODULES = ("old_batches", "old_reading", "old_networks")  # only the last needs torch


def _legacy(module: str) -> Any:
    """In a checkpoint, all modules lie side by side."""
    package = "modeling_symneural.legacy" if __package__ == "modeling_symneural.hub" else __package__
    return import_module(f"{package}.{module}")


def _has_old_backbone(backbone: Any) -> bool:
    return getattr(backbone, "phrasing", False) or getattr(backbone, "parser", None) in OLD_PARSERS


def old_method(config: Any) -> str | None:
    """The name of a classifier's method, if no new model has it."""
    if config.head != "yield" or config.reads_phrases:
        return None
    if config.objective in OLD_OBJECTIVES:
        return "additive" if config.at_most_one_label or not config.multi_label else "conditional"
    return "word_reasons" if config.objective == "reasons" else None


def is_old(config: Any) -> bool:
    """Of a classifier's config or a backbone's."""
    if not hasattr(config, "backbone_config"):
        return _has_old_backbone(config)
    return bool(old_method(config) or _has_old_backbone(config.backbone_config))


def old_code(config: Any) -> tuple[str, ...]:
    """The modules that a checkpoint needs beside those that its classes import."""
    return _MODULES if is_old(config) else ()


def migrate_backbone(backbone: Any) -> None:
    """An old backbone gets the settings that it lacks. Any other loses those, which it was once saved with."""
    old = _has_old_backbone(backbone)
    for name, default in _BACKBONE_SETTINGS.items():
        value = vars(backbone).pop(name, default)
        if old:
            setattr(backbone, name, value)


def migrate_classifier(config: Any) -> None:
    """An old head gets the settings that it lacks."""
    if old_method(config):
        for name, default in _HEAD_COSTS.items():
            setattr(config, name, getattr(config, name, default))
        config._require_at_least(0.0, *_HEAD_COSTS)


def follow_vocabulary(backbone: Any, tokenizer: Any) -> None:
    """Bring an old backbone's tables of tokens in line with the tokenizer, or with `None` with `vocab_size`."""
    if _has_old_backbone(backbone):
        _legacy("old_batches").follow_vocabulary(backbone, tokenizer)


def batch_class(backbone: Any, today: type) -> Any:
    return _legacy("old_batches").batch_class(backbone) if _has_old_backbone(backbone) else today


def parser_class(backbone: Any, today: type) -> Any:
    return _legacy("old_networks").PhraseParser if backbone.parser in OLD_PARSERS else today


def reading_class(config: Any, today: type) -> Any:
    return _legacy("old_reading").OldReading if is_old(config) else today


def old_head(config: Any) -> Any:
    """The class of the head, if the method is an `old_method`."""
    return _legacy("old_networks").HEADS[name] if (name := old_method(config)) else None
