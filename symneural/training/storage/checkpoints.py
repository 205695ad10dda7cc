"""A run's checkpoints: whether one is whole, whether it is this run's, and the weights of the last one."""

import hashlib
import json
import re
import zipfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from ...data import InputError
from ...loading import load_config
from ..models.configuring import setting_names

_WEIGHTS = "model.safetensors"
# In place of the weights of a checkpoint that has the same ones as the model beside it: their hash.
_WEIGHTS_HASH = "model.safetensors.sha256"
# What a checkpoint needs, under the names that Trainer, FSDP, PEFT and DeepSpeed (global_step*) give it.
_PARTS = {
    "the weights are": ("*model*.safetensors", "pytorch_model*", "global_step*"),
    "the optimizer is": ("optimizer*", "global_step*"),
    "the scheduler is": ("scheduler.pt", "global_step*"),
    "the random state is": ("rng_state*.pth",),
}
# Settings that do not bear on training.
_FREE_SETTINGS: tuple[str, ...] = (
    "source_model",
    "threshold",
    "label_thresholds",
    "logit_temperature",
    "decoding",
    "word_bonus",
)
_FREE_SETTINGS += ("target_precision", "unsure_threshold")
_FITTED_LATER = "training_statistics."  # the arrays that a model gains after its last training step


def step_of(checkpoint: Path) -> int:
    return int(checkpoint.name.removeprefix("checkpoint-"))


def list_checkpoints(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in folder.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(found, key=step_of)


def _hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _borrows_weights(checkpoint: Path) -> bool:
    note = checkpoint / _WEIGHTS_HASH
    return note.is_file() and note.read_text(encoding="ascii") == _hash(checkpoint.parent / _WEIGHTS)


def _trained_weights(path: Path) -> dict[str, Any]:
    return {name: values for name, values in load_file(path).items() if not name.startswith(_FITTED_LATER)}


def drop_copied_weights(checkpoint: Path) -> None:
    """Take a checkpoint's weights out if the model beside it has the same ones. It can still be resumed from."""
    if not (checkpoint / _WEIGHTS).is_file() or (digest := _hash(checkpoint.parent / _WEIGHTS)) is None:
        return
    own, theirs = (_trained_weights(folder / _WEIGHTS) for folder in (checkpoint, checkpoint.parent))
    if own.keys() == theirs.keys() and all(own[name].equal(theirs[name]) for name in own):
        del own, theirs  # they map the files
        (checkpoint / _WEIGHTS_HASH).write_text(digest, encoding="ascii")
        (checkpoint / _WEIGHTS).unlink()


def restore_weights(checkpoint: Path) -> None:
    """Undo `drop_copied_weights`."""
    if _borrows_weights(checkpoint):
        save_file(_trained_weights(checkpoint.parent / _WEIGHTS), checkpoint / _WEIGHTS, {"format": "pt"})
        (checkpoint / _WEIGHTS_HASH).unlink()


def _is_cut_short(path: Path) -> bool:
    """Both formats show it without being read: a zip ends in its index, and safetensors' header gives the size."""
    if path.suffix in (".pt", ".pth"):
        return not zipfile.is_zipfile(path)
    try:
        if path.suffix == ".safetensors":
            safe_open(path, "pt")
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
    except (SafetensorError, OSError, ValueError):
        return True
    return False


def fault_of(checkpoint: Path, process: int) -> str | None:
    """Why this process of a run cannot go on from the checkpoint, if it cannot."""
    if not (checkpoint / "trainer_state.json").is_file():
        return "trainer_state.json is missing"
    borrowed = _borrows_weights(checkpoint)
    for path in sorted(checkpoint.iterdir()):
        if _is_cut_short(path) and not (borrowed and path.name == _WEIGHTS):
            return f"{path.name} is damaged"
    for part, patterns in _PARTS.items():
        if not any(any(checkpoint.glob(pattern)) for pattern in patterns) and not (borrowed and "weights" in part):
            return f"{part} missing"
    # The first process writes the trainer's state last, but does not wait for the others' random states.
    if any(checkpoint.glob("rng_state_*.pth")) and not (checkpoint / f"rng_state_{process}.pth").exists():
        return "a process's random state is missing"
    return None


def _facts(config: Any) -> dict[str, Any]:
    """What makes two runs one, as it reads in config.json."""
    parts = [config.backbone_config, config] if hasattr(config, "backbone_config") else [config]
    facts = {"labels": getattr(config, "label_names", None), "problem_type": config.problem_type}
    facts |= {name: getattr(part, name, None) for part in parts for name in setting_names(part)}
    facts["leaf_layers"] = (getattr(parts[0], "leaf_encoder_config", None) or {}).get("num_hidden_layers")
    return json.loads(json.dumps({name: value for name, value in facts.items() if name not in _FREE_SETTINGS}))


def check_same_run(checkpoint: str, config: Any, record: dict[str, Any]) -> None:
    """Refuse a checkpoint whose weights were trained for other labels, on other data or with other settings."""
    if not (Path(checkpoint) / "config.json").exists():  # sharded checkpoints have none
        return
    saved = load_config(checkpoint)
    if saved.model_type != config.model_type:
        old, new = {"model_type": saved.model_type}, {"model_type": config.model_type}
    else:
        old, new = _facts(saved), _facts(config)
    changes = [f"{name} {old.get(name)} there and {new[name]} here" for name in new if old.get(name) != new[name]]
    before = getattr(saved, "training_record", None) or {}
    # The first release recorded no digest.
    if any(before[key] != record.get(key) for key in ("digest", "rows", "label_counts") if key in before):
        there, here = (f"{r.get('data')}, {r['rows']} rows" if "rows" in r else r.get("data") for r in (before, record))
        changes.insert(0, f"other training data or tokens ({there} there and {here} here)")
    if changes:
        raise InputError(
            f"--resume_from_checkpoint: {checkpoint} is from another run, with {'; '.join(changes)}. To train its "
            "model further, name the model with --model_name_or_path and leave out --resume_from_checkpoint."
        )
