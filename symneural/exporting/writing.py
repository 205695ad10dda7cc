"""Write an export's files, and put them in place only when they are whole."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..data import InputError
from ..runtime.folder import CONFIG, EXPORT_VERSION, FAMILIARITY, MODEL_TYPE, TOKENIZER, checksum, graph_file, is_export
from ..training.storage.locking import LOCK
from ..training.storage.replacing import holding, replacing
from .int8 import quantize
from .networks import check_exportable, networks_of
from .tracing import traced


@contextmanager
def holding_destination(folder: Path, overwrite: bool) -> Iterator[None]:
    """Keep other runs out of the folder, which must be empty or hold an export that may be replaced."""
    refusal = InputError(f"{folder} is a file, or a folder that holds something else. Choose a new folder.")
    if folder.is_file():
        raise refusal
    with holding(folder):
        if is_export(folder) and not overwrite:
            raise InputError(
                f"{folder} already holds an export. Choose another folder, or replace it with --overwrite."
            )
        if not is_export(folder) and any(path.name != LOCK for path in folder.iterdir()):
            raise refusal
        yield


def _export_files(folder: Path) -> set[str]:
    if not is_export(folder):
        return set()
    description = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
    names = {CONFIG, TOKENIZER, *(graph_file(folder, name).name for name in description.get("networks", ()))}
    if description.get("classifier", {}).get("familiarity_shapes"):
        names.add(FAMILIARITY)
    return names & {path.name for path in folder.iterdir()}


def draft_of(folder: Path) -> AbstractContextManager[Path]:
    """A folder whose files replace the export in `folder` if the block ends well. Other files stay, and so do modes."""
    return replacing(folder, _export_files, keep_modes=True)


def write_export(model: Any, tokenizer: Any, folder: Path, *, int8: bool = False) -> None:
    """Into an empty folder. The model is left on the CPU, in float32 and with plain attention."""
    check_exportable(model.config)
    parts = networks_of(model.cpu().float().eval())
    for name, part in parts.items():
        graph = traced(model, name, part)
        if int8 and part.large:
            quantize(graph)
        graph_file(folder, name).write_bytes(graph.SerializeToString())
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
    if model.familiarity is not None:
        np.savez(folder / FAMILIARITY, **model.familiarity._asdict())
    settings = json.loads(model.config.to_json_string(use_diff=False))
    settings["backbone_config"]["feature_size"] = model.config.backbone_config.feature_size
    description = {
        "model_type": MODEL_TYPE,
        "export_version": EXPORT_VERSION,
        "symneural_version": __version__,
        "int8": int8,
        "networks": sorted(path.stem for path in folder.glob("*.onnx")),
        "checksums": {path.name: checksum(path) for path in sorted(folder.iterdir())},
        "encoder_limit": getattr(model.symneural.backbone.leaves, "limit", None),
        "tokenizer": {
            name: getattr(tokenizer, name) for name in ("unk_token_id", "all_special_ids", "truncation_side")
        },
        "classifier": settings,
    }
    (folder / CONFIG).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
