"""`symneural evaluate`."""

import json
import sys
from collections.abc import Sequence

from ..data import read_corpus
from ..evaluation import score_results
from ..rendering.plain import describe_corpus
from ..rendering.tables import print_scores
from .common import explained, load_pipeline, model_parser, progress, read_options


def run(argv: Sequence[str]) -> None:
    """Score a classifier's labels, and its spans where the data has gold ones."""
    parser = model_parser("evaluate", run.__doc__)
    parser.add_argument("--data", required=True, help="A labelled file, in any format that `train` reads.")
    parser.add_argument("--json", action="store_true", help="Print one JSON object.")
    args = parser.parse_args(argv)
    pipeline = load_pipeline(args.model, args.device)
    labels = pipeline.model.config.label_names
    corpus = read_corpus(args.data, read_options(args), known_labels=labels)
    print(describe_corpus(corpus, known=labels), file=sys.stderr)
    results = [result for _, result in explained(pipeline, progress(corpus.examples), args.batch_size)]
    scores = score_results(results, corpus.examples)
    if args.json:
        print(json.dumps(scores))
    else:
        print_scores(scores)
