"""The command's argument parser, and the flags that several sub-commands share. It loads no torch."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NoReturn, get_args, get_type_hints

from ..data import InputError, ReadOptions

# The spellings that Transformers' parser takes, and so `symneural train`.
_TRUE, _FALSE = ("yes", "true", "t", "y", "1"), ("no", "false", "f", "n", "0")


class Parser(argparse.ArgumentParser):
    """Raises a one-line error in place of printing the whole usage, and takes `--a-b` for `--a_b`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_abbrev": False, **options})

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        dashed = [name.replace("_", "-") for name in names if name.startswith("--") and "_" in name]
        return super().add_argument(*names, *dashed, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See --help.")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def phrase(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it must not be blank")
    return text


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise argparse.ArgumentTypeError(f"it must be true or false, not {text!r}")
    return text.lower() in _TRUE


def add_read_flags(parser: Parser) -> None:
    """A flag for each field of `ReadOptions`, in the forms that `symneural train` takes."""
    hints = get_type_hints(ReadOptions)
    for item in fields(ReadOptions):
        kind, *_ = get_args(hints[item.name]) or [hints[item.name]]  # of `kind | None`
        value = {"type": _boolean, "metavar": "BOOL"} if kind is bool else {"type": kind, "metavar": "VALUE"}
        if hints[item.name] is bool:
            value |= {"nargs": "?", "const": True}
        parser.add_argument(f"--{item.name}", default=item.default, **value | dict(item.metadata))
        if item.default is True:
            parser.add_argument(f"--no_{item.name}", action="store_false", dest=item.name, help=f"--{item.name} false")


def add_device_arguments(parser: Parser) -> None:
    parser.add_argument("--batch_size", type=positive, default=32, metavar="N", help="Texts in one pass (%(default)s).")
    parser.add_argument("--device", help="Such as cpu, cuda:1 or mps. By default a GPU, but on a Mac the CPU.")


def add_model_arguments(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model's folder or Hub name.")
    add_device_arguments(parser)


def model_parser(command: str, description: str | None) -> Parser:
    """A parser with the model, the batch size, the device, and the flags that settle how a file is read."""
    parser = Parser(prog=f"symneural {command}", usage="%(prog)s MODEL [options]", description=description)
    add_model_arguments(parser)
    add_read_flags(parser)
    return parser


def add_text_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s MODEL [TEXT ...] [options]"
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="Texts to read, before those of --input.")
    parser.add_argument("--input", help="A file of texts: any table, or one text on each line. - is standard input.")
    parser.add_argument("--output", help="Write to this file, in UTF-8.")


def _count_or_all(text: str) -> int | None:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"it must be a whole number or 'all', not {text!r}")
    return None if text == "all" else int(text)


def _threshold(text: str) -> tuple[str, float]:
    """A label, which is empty for all labels, and its threshold."""
    label, _, number = text.rpartition("=")
    try:
        return label, float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"it must be a number or LABEL=NUMBER, not {text!r}") from None


def add_label_arguments(parser: Parser) -> None:
    """--threshold, which `threshold_of` reads, and --top_k, which is absent unless given, as `None` means all."""
    parser.add_argument(
        "--threshold",
        type=_threshold,
        action="append",
        metavar="[LABEL=]P",
        help="The probability above which a multi-label model gives any label, or that one. It may be repeated.",
    )
    parser.add_argument(
        "--top_k",
        type=_count_or_all,
        default=argparse.SUPPRESS,
        metavar="N",
        help="Add the N most probable labels that were not given, or 'all', and the words that speak for each.",
    )


def threshold_of(args: argparse.Namespace, labels: Sequence[str]) -> dict[str, float] | None:
    """The pipeline's `threshold`. A label's own goes before the one for all."""
    own = dict(args.threshold or ())
    shared = dict.fromkeys(labels, own.pop("")) if "" in own else {}
    return shared | own or None
