"""`symneural export`."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data import Example, InputError, read_corpus, read_texts
from ..inference import load_pipeline
from ..rendering.plain import printable
from ..runtime import is_export
from .inputs import read_options
from .parser import model_parser


def _rows(args: argparse.Namespace, config: Any) -> list[Example]:
    """Those of --data. Where all have gold labels they are read as `evaluate` does, with their gold spans."""
    options, labels = read_options(args, config), config.class_names
    examples = list(read_texts(args.data, options, known_labels=labels))
    if not examples:
        raise InputError(f"--data {args.data} has no rows.")
    if any(example.labels is None for example in examples):
        return examples
    return read_corpus(args.data, options, known_labels=labels).examples


def _summary(report: dict[str, Any], source: str) -> str:
    lines = [
        f"On {report['rows']:,} {source}, against the checkpoint:",
        f"  the same labels            {report['same_labels']:.1%}",
        f"  the same labels and spans  {report['same_labels_and_spans']:.1%}",
        f"  and the same cores too     {report['same_labels_spans_and_cores']:.1%}",
        f"  a text's largest change in a span's share: {report['mean_share_change']:.2g} on average",
        f"  a text's largest change in a probability: {report['mean_probability_change']:.2g} on average, "
        f"{report['largest_probability_change']:.2g} at most",
    ]
    for name, score in report.get("export", {}).items():
        lines.append(f"  {name:<25}  {score:.1%}, and {report['checkpoint'][name]:.1%} for the checkpoint")
    return "\n".join(lines)


def run(argv: Sequence[str]) -> None:
    """Write a classifier for ONNX Runtime, where it runs without torch."""
    parser = model_parser("export", run.__doc__)
    parser.usage = "%(prog)s MODEL DEST [options]"
    parser.add_argument("destination", metavar="DEST", type=Path, help="A new folder.")
    parser.add_argument("--int8", action="store_true", help="Quantize the encoder: smaller, faster and less exact.")
    parser.add_argument("--data", help="Check on these texts, not on a bundled sample. Gold labels add scores.")
    parser.add_argument("--overwrite", action="store_true", help="Replace an export in DEST.")
    parser.add_argument("--json", action="store_true", help="Print the check as one JSON object.")
    args = parser.parse_args(argv)
    if is_export(args.model):
        raise InputError(f"{args.model} is an export already. Name the checkpoint that it was made from.")
    try:
        from ..exporting.agreement import agreement, results_for, sample_examples
        from ..exporting.networks import check_exportable
        from ..exporting.writing import draft_of, holding_destination, write_export
    except ModuleNotFoundError as error:
        raise InputError(f"Exporting needs {error.name}: pip install 'symneural[onnx]'") from error

    with holding_destination(args.destination, args.overwrite):
        checkpoint = load_pipeline(args.model, args.device)
        config = checkpoint.model.config
        check_exportable(config)
        examples = sample_examples(config.needs_trees) if args.data is None else _rows(args, config)
        expected = results_for(checkpoint, examples, args.batch_size)
        with draft_of(args.destination) as draft:
            write_export(checkpoint.model, checkpoint.tokenizer, draft, int8=args.int8)
            found = results_for(load_pipeline(str(draft)), examples, args.batch_size)
            report = agreement(expected, found, examples, config.nothing_label)
    print(json.dumps(report) if args.json else _summary(report, "rows" if args.data else "sample texts"))
    advice = " Texts of your own, with --data, say more about int8." if args.int8 and not args.data else ""
    print(printable(f"Exported to {args.destination}.{advice}"), file=sys.stderr)
