"""`symneural tune`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from ..data import InputError, read_corpus
from ..inference import load_pipeline
from ..rendering.plain import describe_corpus, printable
from ..rendering.tables import print_scores
from ..runtime import is_export
from .inputs import read_options
from .output import hide_loading_bars
from .parser import model_parser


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
    parser.add_argument("--output_dir", help="Write the tuned model to this new folder, and leave MODEL as it is.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    args = parser.parse_args(argv)
    if is_export(args.model):
        raise InputError(f"{args.model} is an export. Tune its checkpoint, and export that again.")

    from ..evaluation.tuning import check_target_precision, tune_pipeline
    from ..training import save_model
    from ..training.storage.output_folder import holds_model
    from ..training.storage.own_files import check_room_for_model
    from ..training.storage.replacing import holding

    check_target_precision(args.target_precision)
    folder = Path(args.output_dir or args.model)
    if args.output_dir is None and not folder.is_dir():
        raise InputError(f"{args.model} is not a folder. For a model on the Hub, name one with --output_dir.")
    hide_loading_bars()
    with holding(folder):
        check_room_for_model(folder)
        if holds_model(folder) and folder.resolve() != Path(args.model).resolve():
            raise InputError(f"--output_dir {folder} holds another model. Choose a new folder.")
        pipeline = load_pipeline(args.model, args.device)
        labels = pipeline.model.config.class_names
        corpus = read_corpus(args.data, read_options(args, pipeline.model.config), known_labels=labels)
        print(describe_corpus(corpus, known=labels), file=sys.stderr)
        report = tune_pipeline(pipeline, corpus.examples, args.batch_size, args.target_precision)
        save_model(pipeline.model, pipeline.tokenizer, folder, outdated=())
    if args.json:
        print(json.dumps(report))
    else:
        print_scores(report)
    print(
        printable(f"Stored in {folder}. These rows chose the values, so measure the gain on others."), file=sys.stderr
    )
