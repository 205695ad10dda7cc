"""Tell when the model under a name has changed, so that no stored answer of the old one is used."""

from pathlib import Path

_MODEL_FILES = ("config.json", "tokenizer*.json", "*.safetensors", "*.bin", "*.onnx")


def hub_commit(name: str) -> str | None:
    """The commit from which a Hub model was last loaded, or `None` for a folder. It does not ask the Hub."""
    if Path(name).is_dir():
        return None
    from transformers.utils import cached_file  # an export, which is a folder, runs without Transformers

    return Path(str(cached_file(name, "config.json", local_files_only=True))).parent.name  # snapshots/COMMIT/


def file_stamps(name: str) -> list[tuple[str, int, int]]:
    """The name, size and time of each file of a model in a folder. A Hub model has none."""
    files = sorted(path for pattern in _MODEL_FILES for path in Path(name).glob(pattern))
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
