"""`symneural compare`."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..comparing import compare, render_comparison
from ..comparing.differences import verdict
from ..data import InputError
from ..rendering.tables import print_table
from .inputs import read_options
from .output import open_output
from .parser import Parser, add_device_arguments, add_read_flags, positive
from .sections import print_section, short_text


def _changed_row(row: dict[str, Any]) -> list[str]:
    labels = (row["gold"], row["old"]["labels"], row["new"]["labels"])
    return [*(", ".join(names) or "-" for names in labels), short_text(row)]


def _print(comparison: dict[str, Any], top: int) -> None:
    print(verdict(comparison))
    print_table(
        ["score", "old", "new", "change"], [[name, *row.values()] for name, row in comparison["scores"].items()]
    )
    header = ["support", "old_recall", "new_recall", "old_f1", "new_f1", "change"]
    rows = [[label, *map(row.get, header)] for label, row in comparison["labels"].items() if row["change"]]
    rows.sort(key=lambda row: -abs(row[-1]))
    print_section("Labels whose F1 changed", ["label", *header], rows, top)
    header = ["label", "phrase", "old", "new", "change"]
    rows = [list(map(phrase.get, header)) for phrase in comparison["phrases"]]
    print_section("Phrases whose weight changed most", header, rows, top)
    for name in ("broken", "fixed"):
        rows = list(map(_changed_row, comparison[f"{name}_rows"]))
        print_section(f"{name.capitalize()} rows", ["gold", "old", "new", "text"], rows, top)


def run(argv: Sequence[str]) -> None:
    """Tell whether a new model is better than an old one, and which rows, labels and phrases changed."""
    parser = Parser(prog="symneural compare", usage="%(prog)s OLD NEW --data FILE [options]", description=run.__doc__)
    parser.add_argument("old", metavar="OLD", help="A model's folder or Hub name.")
    parser.add_argument("new", metavar="NEW", help="Another.")
    parser.add_argument("--data", required=True, help="Labelled rows that neither model was trained on.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object, with all changed rows.")
    parser.add_argument("--output", help="Also write a report to this .html file.")
    parser.add_argument("--top", type=positive, default=10, help="Entries in each table (%(default)s).")
    add_device_arguments(parser)
    add_read_flags(parser)
    args = parser.parse_args(argv)
    if args.output and Path(args.output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output {args.output}: the report is a web page, so end the name in .html.")
    with open_output(args.output) if args.output else nullcontext() as page:
        options = asdict(read_options(args, None))
        comparison = compare(args.old, args.new, args.data, device=args.device, batch_size=args.batch_size, **options)
        if page:
            page.write(render_comparison(comparison, f"From {args.old} to {args.new}"))
    if args.json:
        print(json.dumps(comparison))
    else:
        _print(comparison, args.top)
