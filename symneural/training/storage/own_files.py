"""Tell the files that symneural wrote to a folder from the user's, whatever their names."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from modeling_symneural.classifier.configuration_symneural import BACKBONE_CONFIGS, SymNeuralConfig
from modeling_symneural.hub.saved_code import code_names, saved_code_in

from ...data import InputError

CONFIG, CARD = "config.json", "README.md"
STATE, ARGUMENTS, PREDICTIONS = "trainer_state.json", "training_args.bin", "predictions.jsonl"
ALL_RESULTS = "all_results.json"
# What a loader reads beside a config.
_LOADED = (
    "model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors", "pytorch_model.bin",
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja",
)  # fmt: skip
# The reports in JSON, each with the keys that it is known by.
_KEYS = {
    "train_results.json": {"train_loss"},
    "eval_results.json": {"eval_loss"},
    "predict_results.json": {"predict_rows"},
    ALL_RESULTS: {"train_loss", "eval_loss", "predict_rows"},
    STATE: {"log_history"},
}
# What a run says of its model, and is untrue of another.
RUN_REPORTS = (*_KEYS, ARGUMENTS, PREDICTIONS)
_IN_A_CHECKPOINT = (
    *_LOADED, CARD, STATE, ARGUMENTS, "*.sha256", "optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state*.pth",
    "global_step*", ".symneural-*",
)  # fmt: skip


def _json_object(path: Path) -> dict[str, Any] | None:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return found if isinstance(found, dict) else None


def _matching(folder: Path, patterns: Iterable[str]) -> set[str]:
    return {path.name for pattern in patterns for path in folder.glob(pattern)}


def _holds_our_model(folder: Path) -> bool:
    """One whose config is damaged is known by its code."""
    if (config := _json_object(folder / CONFIG)) is None:
        return bool(saved_code_in(folder))
    return config.get("model_type") in (SymNeuralConfig.model_type, *BACKBONE_CONFIGS)


def model_files(folder: Path) -> set[str]:
    """The files of the model that any release saved there, without its card."""
    return saved_code_in(folder) | (_matching(folder, (CONFIG, *_LOADED)) if _holds_our_model(folder) else set())


def report_files(folder: Path) -> set[str]:
    """Those of `RUN_REPORTS` that a run wrote."""
    names = {name for name, keys in _KEYS.items() if not keys.isdisjoint(_json_object(folder / name) or ())}
    if "predict_results.json" in names:
        names.add(PREDICTIONS)
    if _holds_our_model(folder):
        names.add(ARGUMENTS)
    return _matching(folder, names)


def is_our_checkpoint(path: Path) -> bool:
    """Also what is left of one that was being written or removed."""
    if not path.is_dir():
        return False
    usual = _matching(path, _IN_A_CHECKPOINT) | code_names()
    return _holds_our_model(path) or all(part.name in usual for part in path.iterdir())


def refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    """Refuse if the folder has any of these names, which are known not to be ours."""
    if taken := sorted(name for name in names if os.path.lexists(folder / name)):
        raise InputError(
            f"{folder} has {', '.join(taken)}, which this run would overwrite, and which no earlier run of its kind "
            f"wrote. Move {'it' if len(taken) == 1 else 'them'}, or choose another folder."
        )


def check_room_for_model(folder: Path) -> None:
    """Refuse before any work what saving would refuse, and others' files that a loader would take for the model's."""
    refuse_to_overwrite(folder, _matching(folder, (CONFIG, *_LOADED, *code_names())) - model_files(folder))
