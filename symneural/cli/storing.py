"""For the commands that change a saved model."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..data import InputError
from ..inference import load_pipeline
from ..runtime import is_export
from .output import hide_loading_bars
from .parser import Parser


def add_output_dir(parser: Parser) -> None:
    parser.add_argument("--output_dir", help="Write the changed model to this new folder, and leave MODEL as it is.")


@contextmanager
def changing_model(args: argparse.Namespace) -> Iterator[Any]:
    """MODEL's pipeline, which is saved whole if the block ends well. No other run writes to the folder meanwhile."""
    if is_export(args.model):
        raise InputError(f"{args.model} is an export. Change its checkpoint, and export that again.")

    from ..training import save_model
    from ..training.storage.output_folder import holds_model
    from ..training.storage.own_files import check_room_for_model
    from ..training.storage.replacing import holding

    folder = Path(args.output_dir or args.model)
    if args.output_dir is None and not folder.is_dir():
        raise InputError(f"{args.model} is not a folder. For a model on the Hub, name one with --output_dir.")
    hide_loading_bars()
    with holding(folder):
        check_room_for_model(folder)
        if holds_model(folder) and folder.resolve() != Path(args.model).resolve():
            raise InputError(f"--output_dir {folder} holds another model. Choose a new folder.")
        pipeline = load_pipeline(args.model, args.device)
        yield pipeline
        save_model(pipeline.model, pipeline.tokenizer, folder, outdated=())
