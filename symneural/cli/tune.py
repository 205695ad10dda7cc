"""`symneural tune`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from ..data import read_corpus
from ..rendering.plain import describe_corpus, printable
from ..rendering.tables import print_scores
from .inputs import read_options
from .parser import model_parser
from .storing import add_output_dir, changing_model


def run(argv: Sequence[str]) -> None:
    """Fit thresholds and calibration on held-out rows, and store them in the model."""
    parser = model_parser("tune", run.__doc__)
    parser.usage = "%(prog)s MODEL --data FILE [options]"
    parser.add_argument("--data", required=True, help="Labelled rows that the model was not trained on.")
    parser.add_argument(
        "--target_precision",
        type=float,
        metavar="P",
        help="Abstain as unsure on so many texts that this share of the answers is right, such as 0.95. 0 ends that.",
    )
    add_output_dir(parser)
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    args = parser.parse_args(argv)

    from ..evaluation.tuning import check_target_precision, tune_pipeline

    check_target_precision(args.target_precision)
    with changing_model(args) as pipeline:
        labels = pipeline.model.config.class_names
        corpus = read_corpus(args.data, read_options(args, pipeline.model.config), known_labels=labels)
        print(describe_corpus(corpus, known=labels), file=sys.stderr)
        report = tune_pipeline(pipeline, corpus.examples, args.batch_size, args.target_precision)
    folder = Path(args.output_dir or args.model)
    if args.json:
        print(json.dumps(report))
    else:
        print_scores(report)
    print(
        printable(f"Stored in {folder}. These rows chose the values, so measure the gain on others."), file=sys.stderr
    )
