"""Write an export's files, and put them in place only when they are whole."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..data import InputError
from ..runtime.folder import CONFIG, EXPORT_VERSION, FAMILIARITY, MODEL_TYPE, TOKENIZER, checksum, graph_file, is_export
from .int8 import quantize
from .networks import check_exportable, networks_of
from .tracing import traced


def check_destination(folder: Path, overwrite: bool) -> None:
    if is_export(folder):
        if not overwrite:
            raise InputError(
                f"{folder} already holds an export. Choose another folder, or replace it with --overwrite."
            )
    elif folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise InputError(f"{folder} is a file, or a folder that holds something else. Choose a new folder.")


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """A folder whose files move to `folder` if the block ends well. Other files there stay, and so do modes."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    draft.mkdir(parents=True)
    try:
        yield draft
        folder.mkdir(exist_ok=True)
        for path in draft.iterdir():
            if (folder / path.name).exists():
                shutil.copymode(folder / path.name, path)
        if is_export(folder):
            old = json.loads((folder / CONFIG).read_text(encoding="utf-8")).get("networks", ())
            # The config goes first and comes last, so that a mixture of two exports is never taken for one.
            for path in (folder / CONFIG, *(path for path in folder.glob("*.onnx") if path.stem in old)):
                path.unlink()
            (folder / FAMILIARITY).unlink(missing_ok=True)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == CONFIG):
            shutil.move(path, folder / path.name)
    finally:
        shutil.rmtree(draft)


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
