"""The pipeline for a command that may run long: shared among processes, and able to go on after an interruption."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..inference import load_pipeline
from ..inference.processes import own_device, shared
from ..inference.resuming import model_identity, recorded
from ..runtime import is_export
from .output import remove_drafts
from .parser import Parser


def add_resume_argument(parser: Parser) -> None:
    meaning = "Keep no record beside --output, and use none. With one, the same command goes on after an interruption."
    parser.add_argument("--no_resume", action="store_true", help=meaning)


def _file_to_resume(args: argparse.Namespace) -> Path | None:
    if args.no_resume or args.output is None:
        return None
    target = Path(args.output).resolve()
    return target if target.is_file() or (target.parent.is_dir() and not target.exists()) else None


@contextmanager
def long_run(args: argparse.Namespace) -> Iterator[Any]:
    """What stands for the model's pipeline, or `None` in a process that only helped the first and is now done."""
    device = args.device or (None if is_export(args.model) else own_device())
    with shared(load_pipeline(args.model, device)) as pipeline:
        if pipeline is None or (output := _file_to_resume(args)) is None:
            yield pipeline
            return
        with recorded(pipeline, output, model_identity(args.model)) as pipeline:
            remove_drafts(output)
            yield pipeline
        if pipeline.reused:
            print(f"{pipeline.reused} of {pipeline.asked} results came from an interrupted run.", file=sys.stderr)
