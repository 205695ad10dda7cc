"""`symneural rules`."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..data import InputError
from ..inference import load_pipeline
from ..rendering.plain import printable
from ..ruling import rules
from .inputs import read_options
from .parser import model_parser, positive
from .sections import print_section, short_text
from .storing import add_output_dir, changing_model


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = model_parser("rules", run.__doc__)
    change, pair = parser.add_mutually_exclusive_group(), ("WORDS", "LABEL")
    change.add_argument("--means", nargs=2, metavar=pair, action="append", help="A phrase with them speaks for it.")
    change.add_argument("--never", nargs=2, metavar=pair, action="append", help="Such a phrase is no evidence for it.")
    change.add_argument("--remove", type=positive, metavar="NUMBER", action="append", help="Take out this rule.")
    parser.add_argument("--data", help="Also list the rows of this file that change. They need no labels.")
    parser.add_argument("--dry_run", action="store_true", help="Write nothing.")
    parser.add_argument("--top", type=positive, default=10, help="Changed rows to show (%(default)s).")
    add_output_dir(parser)
    parser.add_argument("--json", action="store_true", help="Print one JSON object, with all changed rows.")
    args = parser.parse_args(argv)
    args.change = {name: given for name in ("means", "never", "remove") if (given := getattr(args, name))}
    if any(len(given) > 1 for given in args.change.values()):
        parser.error("make one change at a time")
    if args.output_dir and not args.change:
        raise InputError("--output_dir is for a changed model, so give --means, --never or --remove too.")
    return args


def _print(report: dict[str, Any], top: int) -> None:
    header = ["number", "words", "kind", "label"]
    print_section("Rules", header, [list(map(rule.get, header)) for rule in report["rules"]], len(report["rules"]))
    if "rows" not in report:
        return
    verdicts = f" That fixes {report['fixed']} and breaks {report['broken']}." if "fixed" in report else ""
    print(f"The scores of {report['moved']} of the {report['rows']} rows change.{verdicts}")
    rows = [
        [*(", ".join(names or "-") for names in (row["gold"], row["old"]["labels"], row["new"]["labels"]))]
        + [short_text(row)]
        for row in report["changed_rows"]
    ]
    print_section("Rows whose labels change", ["gold", "old", "new", "text"], rows, top)


def run(argv: Sequence[str]) -> None:
    """List a model's rules, or say that some words mean a label, or are never evidence for it."""
    args = _arguments(argv)
    writes, change = args.change and not args.dry_run, {name: given[0] for name, given in args.change.items()}
    with ExitStack() as stack:
        pipeline = stack.enter_context(changing_model(args)) if writes else load_pipeline(args.model, args.device)
        options = asdict(read_options(args, None))
        report = rules(pipeline, **change, data=args.data, batch_size=args.batch_size, **options)
    if args.json:
        print(json.dumps(report))
    else:
        _print(report, args.top)
    if change:
        done = f"Stored in {Path(args.output_dir or args.model)}." if writes else "Nothing was written."
        print(printable(done), file=sys.stderr)
