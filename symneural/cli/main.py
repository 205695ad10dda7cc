"""Choose a sub-command. Each one imports torch only once its flags are read, so that help comes at once."""

import sys
from collections.abc import Callable, Sequence

from .. import __version__
from . import audit, backbones, compare, demo, evaluate, explain, export, mine, rules, serve, themes, train, trees, tune
from .errors import plain_errors
from .output import set_stream_encodings
from .parser import Parser

COMMANDS: dict[str, Callable[[Sequence[str]], None]] = {
    "demo": demo.run,
    "audit": audit.run,
    "train": train.run_train,
    "explain": explain.run,
    "evaluate": evaluate.run,
    "compare": compare.run,
    "tune": tune.run,
    "rules": rules.run,
    "themes": themes.run,
    "mine": mine.run,
    "export": export.run,
    "serve": serve.run,
    "pretrain": train.run_pretrain,
    "parse": backbones.run_parse,
    "trees": trees.run,
    "convert": backbones.run_convert,
}


def _parser() -> Parser:
    parser = Parser(
        prog="symneural",
        description="Text classifiers that explain themselves.",
        epilog="symneural COMMAND --help lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"symneural {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.__doc__).set_defaults(run=command)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    name, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    set_stream_encodings()
    with plain_errors(name):
        try:
            # The command reads the rest: argparse cannot mix flags and TEXT arguments below a sub-parser.
            run = _parser().parse_args([name]).run
        except SystemExit:  # after --help or --version, where a calling program goes on
            return
        run(rest)
