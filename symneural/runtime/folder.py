"""What an exported folder holds: a config, a tokenizer, and a graph for each of the classifier's networks."""

import json
import zlib
from pathlib import Path
from typing import Any

from ..data import InputError

MODEL_TYPE = "symneural_export"  # unknown to Transformers, which so cannot take the folder for a checkpoint
EXPORT_VERSION = 3
CONFIG, TOKENIZER = "config.json", "tokenizer.json"
FAMILIARITY = "familiarity.npz"  # of a model that gives `novelty`
PROBE, PROBE_SIZE = "int8_probe", 16  # in int8 exports of version 1, it tells the kernel that suits the CPU
_BLOCK_BYTES = 2**20


def graph_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.onnx"


def checksum(path: Path) -> int:
    """CRC-32, which tells files apart that nobody made to look alike, in half the time of SHA-256."""
    value = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            value = zlib.crc32(block, value)
    return value


def _config(folder: Path) -> Any:
    return json.loads((folder / CONFIG).read_text(encoding="utf-8"))


def is_export(name: str | Path) -> bool:
    try:
        return _config(Path(name))["model_type"] == MODEL_TYPE
    except (OSError, ValueError, LookupError, TypeError):
        return False


def read_description(folder: Path) -> dict[str, Any]:
    """The config of an export that this release can run, and whose files are all there and belong to it."""
    description = _config(folder)
    if (version := description.get("export_version")) not in range(1, EXPORT_VERSION + 1):
        raise InputError(
            f"{folder} is an export of version {version}, and this release reads versions 1 to {EXPORT_VERSION}. "
            "Upgrade symneural, or export the model again."
        )
    checksums = description.get("checksums", {})  # the first exports have none
    graphs = [graph_file(folder, name) for name in description["networks"]]
    for path in (folder / TOKENIZER, *graphs, *(folder / name for name in {FAMILIARITY} & checksums.keys())):
        if not path.is_file():
            raise InputError(f"{folder}: this export lacks {path.name}. Copy the whole folder.")
        if path.name in checksums and checksum(path) != checksums[path.name]:
            raise InputError(
                f"{path} is damaged, or comes from another export than {CONFIG}. "
                "Copy the whole folder, or export the model again."
            )
    return description
