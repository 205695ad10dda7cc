"""`symneural mine`."""

import json
from collections.abc import Sequence
from typing import Any

from ..inference import load_pipeline
from ..mining import TOP, mined_rows
from ..rendering.tables import print_table, write_csv
from .inputs import input_examples
from .output import open_output, output_format
from .parser import add_text_arguments, model_parser, positive

_FIGURES = ("label", "phrase", "count", "share")


def _table(phrases: list[dict[str, Any]], by: str | None, examples: int) -> tuple[list[str], list[list[Any]]]:
    header = [*_FIGURES, "example", *(f"example {number}" for number in range(2, examples + 1)), "variants"]
    rows = []
    for phrase in phrases:
        texts = phrase["examples"] + [""] * (examples - len(phrase["examples"]))
        group = [] if by is None else [phrase["group"]]
        rows.append([*group, *(phrase[name] for name in _FIGURES), *texts, "; ".join(phrase["variants"])])
    if by is not None:
        header.insert(0, f"{by} (input)" if by in header else by)
    return header, rows


def run(argv: Sequence[str]) -> None:
    """List the phrases that carry each label across a corpus."""
    parser = model_parser("mine", run.__doc__)
    add_text_arguments(parser)
    formats = ["table", "csv", "json"]
    parser.add_argument("--format", choices=formats, help="By default, as the suffix of --output says.")
    parser.add_argument("--json", action="store_const", const="json", dest="format", help="--format json")
    parser.add_argument("--by", metavar="COLUMN", action="append", help="A list for each value of this column.")
    parser.add_argument("--top", type=positive, default=TOP, help="Phrases for each label (%(default)s).")
    parser.add_argument("--min_count", type=positive, default=1, help="Leave out rarer phrases.")
    parser.add_argument("--examples", type=positive, default=1, help="Example texts for each phrase (%(default)s).")
    meaning = "Count spans with the same key word together. By default they are grouped as in `themes`."
    parser.add_argument("--cores", action="store_true", default=None, help=meaning)
    parser.add_argument("--no_cores", action="store_false", dest="cores", default=None, help="Count whole spans.")
    args = parser.parse_intermixed_args(argv)
    args.by, *others = args.by or [None]
    if others:
        parser.error("--by takes one column here, and several in `symneural themes`")
    kind = output_format(args, {".csv": "csv", ".json": "json"})
    options = {name: getattr(args, name) for name in ("by", "cores", "batch_size", "top", "min_count", "examples")}

    pipeline = load_pipeline(args.model, args.device)
    with open_output(args.output) as output:
        phrases = mined_rows(pipeline, input_examples(args, pipeline.model.config), **options)
        if kind == "json":
            print(json.dumps(phrases, indent=2), file=output)
        else:
            write = write_csv if kind == "csv" else print_table
            write(*_table(phrases, args.by, args.examples), output)
