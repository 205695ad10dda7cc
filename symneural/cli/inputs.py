"""The examples that a command line names: its TEXT arguments, a file, or standard input."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..data import Example, InputError, ReadOptions, read_texts
from ..inference import read_options_for
from ..rendering.plain import printable

if TYPE_CHECKING:
    from modeling_symneural import SymNeuralConfig


def read_options(args: argparse.Namespace, config: "SymNeuralConfig | None") -> ReadOptions:
    """The flags, with what the classifier needs of each row."""
    options = ReadOptions(**{item.name: getattr(args, item.name) for item in fields(ReadOptions)})
    return options if config is None else read_options_for(config, options, bool(getattr(args, "ignore_pattern", None)))


def _pairs(texts: Sequence[str]) -> list[Example]:
    if len(texts) % 2:
        raise InputError("This model classifies pairs, so give its texts two by two.")
    return [Example(first, text_pair=second) for first, second in zip(texts[::2], texts[1::2], strict=True)]


def input_examples(
    args: argparse.Namespace, config: "SymNeuralConfig | None", known_labels: Sequence[str] = ()
) -> Iterator[Example]:
    """The TEXT arguments (two by two for pairs), then the rows of --input. With neither, piped input."""
    source = args.input or ("-" if not args.texts and not sys.stdin.isatty() else None)
    if not args.texts and source is None:
        raise InputError("Give texts as arguments, or a file with --input.")
    if source and args.output and Path(source).resolve() == Path(args.output).resolve():
        raise InputError(f"--output {args.output} would overwrite the input.")
    options = read_options(args, config)
    yield from _pairs(args.texts) if config is not None and options.sentence_pairs else map(Example, args.texts)
    notes: list[str] = []
    read = partial(read_texts, options=options, known_labels=known_labels, notes=notes)
    if source == "-":
        with tempfile.TemporaryDirectory() as folder:  # telling the format takes more than one pass
            with (Path(folder) / "stdin").open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            yield from read(copy.name)
    elif source:
        yield from read(source)
    for note in notes:
        print(printable(f"{source}: {note}"), file=sys.stderr)
