"""Where a command writes, and in which format."""

import argparse
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..data import InputError


def output_format(args: argparse.Namespace, by_suffix: dict[str, str]) -> str | None:
    """--format, or else what the suffix of --output says. `None` is plain text, which .txt and no suffix mean."""
    suffix = Path(args.output or "").suffix.lower()
    if args.format or suffix in ("", ".txt", *by_suffix):
        return args.format or by_suffix.get(suffix)
    raise InputError(
        f"--output {args.output}: there is no format for {suffix}. End the name in {', '.join(by_suffix)} or .txt, "
        "or choose with --format."
    )


def set_stream_encodings() -> None:
    """Write UTF-8 to files and pipes, whatever the locale. A terminal keeps its encoding, and escapes what it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


@contextmanager
def open_output(path: str | None, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Standard output, or a file that replaces `path` only once it is whole, and keeps its mode."""
    if path is None:
        yield sys.stdout
        return
    target = Path(path).resolve()
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"--output {path}: {'this is a folder' if target.is_dir() else 'its folder does not exist'}.")
    special = target.exists() and not target.is_file()  # a device or a pipe must not be replaced
    draft = target if special else target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            if target.is_file():
                shutil.copymode(target, draft)  # before anything private is in it
            yield file
        draft.replace(target)
    finally:
        if not special:
            draft.unlink(missing_ok=True)


def remove_drafts(target: Path) -> None:
    """Remove what `open_output` left in runs that were killed. The caller knows that no other run is writing."""
    for draft in target.parent.glob(".*.partial"):
        if re.fullmatch(rf"\.{re.escape(target.name)}\.\d+\.partial", draft.name):
            draft.unlink()


def hide_loading_bars() -> None:
    """Keep Transformers' bars for loading and saving out of the output. It imports Transformers: parse flags first."""
    from transformers.utils import logging

    logging.disable_progress_bar()
