"""`symneural audit`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..auditing.findings import RARE_BELOW, audit
from .inputs import read_options
from .parser import Parser, add_device_arguments, add_read_flags, positive
from .sections import print_section, short_text


def _doubt(issue: dict[str, Any]) -> list[Any]:
    words = ", ".join(dict.fromkeys(word["text"] for word in issue["words"]))
    return [issue["score"], issue["label"] or "-", issue["suggested"] or "-", words, short_text(issue)]


def _repeat(entry: dict[str, Any]) -> list[Any]:
    counts = Counter(" + ".join(labels) or "-" for labels in entry["labels"])
    return [", ".join(f"{labels} ({count})" for labels, count in counts.most_common()), short_text(entry)]


def _print(found: dict[str, Any], top: int, tested: bool) -> None:
    header = ["score", "label", "suggested", "because of", "text"]
    print_section(
        "Labels in doubt, the likeliest mistakes first", header, list(map(_doubt, found["label_issues"])), top
    )
    for name, title in [("contradictions", "with different labels"), ("duplicates", "with the same labels")]:
        print_section(f"Repeated texts {title}", ["labels", "text"], list(map(_repeat, found[name])), top)
    if tested:
        rows = [[len(entry["indices"]), short_text(entry)] for entry in found["overlap"]]
        print_section("Test rows whose text is also in the data", ["copies", "text"], rows, top)
    rows = [[entry["label"], entry["count"]] for entry in found["rare_labels"]]
    print_section(f"Labels with fewer than {RARE_BELOW} rows", ["label", "rows"], rows, top)
    header = ["phrase", "label", "kind", "count", "precision", "recall"]
    rows = [[entry[name] for name in header] for entry in found["shortcuts"]]
    print_section("Phrases that give a label away", header, rows, top)
    if rows:
        print("If such a phrase is no real reason for its label, train with --ignore PHRASE.")


def run(argv: Sequence[str]) -> None:
    """Find likely wrong labels, duplicates, rare labels and shortcuts in labelled data."""
    parser = Parser(prog="symneural audit", usage="%(prog)s --data FILE [options]", description=run.__doc__)
    parser.add_argument("--data", required=True, help="A labelled file, in any format that `train` reads.")
    parser.add_argument("--test_file", help="Held-out texts, to find those that are also in --data.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object, with all findings.")
    parser.add_argument("--top", type=positive, default=20, help="Findings of each kind in the tables (%(default)s).")
    parser.add_argument("--model_name_or_path", help="The encoder that reads the texts. By default, that of `train`.")
    add_device_arguments(parser)
    add_read_flags(parser)
    args = parser.parse_args(argv)
    found = audit(
        args.data,
        args.test_file,
        model_name_or_path=args.model_name_or_path,
        device=args.device,
        batch_size=args.batch_size,
        **asdict(read_options(args, None)),
    )
    if args.json:
        print(json.dumps(found))
    else:
        _print(found, args.top, tested=args.test_file is not None)
