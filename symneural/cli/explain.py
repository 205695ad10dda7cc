"""`symneural explain`."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..data import Example, InputError
from ..inference import explained, progress, reviewed, with_row
from ..inference.least_sure import least_sure
from ..rendering.alternatives import IN_A_REPORT
from ..rendering.annotation_tools import TOOLS, label_studio_config, task_file_parts
from ..rendering.plain import printable
from ..rendering.report import html_parts
from ..rendering.spreadsheet import write_results_csv
from ..rendering.terminal import TerminalWriter
from .inputs import input_examples
from .long_runs import add_resume_argument, long_run
from .output import open_output, output_format
from .parser import add_label_arguments, add_text_arguments, model_parser, phrase, positive, threshold_of

_FORMATS = {".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html", ".parquet": "parquet"}


def _pattern(text: str) -> str:
    from modeling_symneural.text.unread import as_patterns  # --help need not compile its expressions

    try:
        return as_patterns(text)[0]
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix("ignore_pattern ").removesuffix(".")) from error


def _with_gold(args: argparse.Namespace, config: Any) -> Iterator[Example]:
    """The input with its gold labels. A column that nobody asked for stops no run: the rest is then read without."""
    done = 0
    try:
        for example in input_examples(args, config, config.class_names):
            done += 1
            yield example
    except InputError as error:
        if args.label_column_name or args.input in (None, "-"):  # piped input cannot be read again
            raise
        yield from islice(input_examples(args, config), done, None)
        print(printable(f"Gold labels are not shown. {error}"), file=sys.stderr)


def _write_labelling_config(config: str, tasks: str | None) -> None:
    """Beside the file of tasks, or to standard error where they went to a pipe."""
    if tasks is None or not Path(tasks).is_file():
        print(f"Label Studio's labelling config:\n{config}", end="", file=sys.stderr)
        return
    path = Path(tasks).resolve().with_suffix(".config.xml")
    with open_output(str(path)) as file:
        file.write(config)
    print(printable(f"Label Studio's labelling config is in {path}."), file=sys.stderr)


def run(argv: Sequence[str]) -> None:
    """Show each text's labels, and the words that carry them."""
    parser = model_parser("explain", run.__doc__)
    add_text_arguments(parser)
    add_label_arguments(parser)
    parser.add_argument(
        "--format",
        choices=["text", "jsonl", "csv", "html", "parquet", *TOOLS],
        help="By default, as the suffix of --output says.",
    )
    parser.add_argument(
        "--least_sure", type=positive, metavar="N", help="Only the N texts whose labels the model is least sure of."
    )
    parser.add_argument(
        "--ignore",
        type=phrase,
        action="append",
        metavar="PHRASE",
        help="Read each text as if it lacked this phrase, such as a signature. It may be repeated.",
    )
    parser.add_argument(
        "--ignore_pattern",
        type=_pattern,
        action="append",
        metavar="REGEX",
        help="As --ignore, for what a regular expression matches: '^>.*' leaves quoted lines unread.",
    )
    parser.add_argument("--tree", action="store_true", help="Add the label tree.")
    parser.add_argument("--details", action="store_true", help="Add each phrase's evidence, flips and word rankings.")
    add_resume_argument(parser)
    args = parser.parse_intermixed_args(argv)
    kind = output_format(args, _FORMATS)
    if kind in ("csv", *TOOLS) and (args.tree or args.details):
        parser.error(f"--format {kind} has no place for --tree or --details: use --format jsonl or html")
    if kind == "parquet" and args.output is None:
        parser.error("--format parquet needs --output")
    with long_run(args) as pipeline:
        if pipeline is not None:
            _explain(pipeline, args, kind)


def _explain(pipeline: Any, args: argparse.Namespace, kind: str | None) -> None:
    config = pipeline.model.config
    if kind in TOOLS and config.sentence_pairs:
        raise InputError(f"A model for pairs has no spans to correct in {kind}. Use --format csv to correct labels.")
    labelling_config = label_studio_config(config.label_names) if kind == "label-studio" else None
    options = {"return_tree": args.tree or kind == "html", "return_details": args.details or kind == "html"}
    options["return_vectors"] = kind == "html"
    options["threshold"] = threshold_of(args, config.label_names)
    unread = {"ignore": args.ignore, "ignore_pattern": args.ignore_pattern}
    options |= unread
    options["top_k"] = getattr(args, "top_k", IN_A_REPORT if kind == "html" else 0)
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    with open_output(args.output, "utf-8-sig" if kind == "csv" else "utf-8") as output:
        shows_gold = kind not in ("jsonl", "parquet", *TOOLS)
        piped = args.input in (None, "-") and not args.label_column_name and kind != "html"
        examples: Iterable[Example] = (
            _with_gold(args, config) if shows_gold and not piped else input_examples(args, config)
        )
        if args.least_sure:
            examples = least_sure(pipeline, progress(examples), args.least_sure, args.batch_size, **unread)
        if shows_gold:
            rows: Iterable[dict[str, Any]] = reviewed(pipeline, examples, args.batch_size, **options)
        else:
            pairs = explained(pipeline, examples, args.batch_size, **options)
            rows = (with_row(example, result) for example, result in pairs)
        results = progress(rows, hide=output.isatty())
        if kind == "html":
            title = Path(args.input or "").name.strip("-") or "Explanations"
            output.writelines(html_parts(results, config.label_names, title, config.nothing_label, args.model))
        elif kind == "jsonl":
            output.writelines(json.dumps(result) + "\n" for result in results)
        elif kind == "csv":
            write_results_csv(results, output, config.nothing_label)
        elif kind == "parquet":
            from ..rendering.parquet import write_results_parquet  # pyarrow is slow to import

            write_results_parquet(results, output.buffer, details=args.details)
        elif kind in TOOLS:
            output.writelines(task_file_parts(kind, results))
        else:
            writer = TerminalWriter(output, config.label_names, config.nothing_label)
            for result in results:
                writer.write(result)
    if labelling_config:
        _write_labelling_config(labelling_config, args.output)
