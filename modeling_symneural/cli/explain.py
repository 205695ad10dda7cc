"""`symneural explain`."""

import json
from collections.abc import Sequence

from ..rendering.terminal import TerminalWriter
from .common import add_text_arguments, explained, input_examples, load_pipeline, model_parser, open_output, progress


def run(argv: Sequence[str]) -> None:
    """Show each text's labels, and the words that carry them."""
    parser = model_parser("explain", run.__doc__)
    add_text_arguments(parser)
    parser.add_argument("--format", choices=["text", "jsonl"], default="text")
    parser.add_argument("--tree", action="store_true", help="Show the label tree too.")
    args = parser.parse_intermixed_args(argv)
    pipeline = load_pipeline(args.model, args.device)
    with open_output(args.output) as output:
        examples = progress(input_examples(args), hide=output.isatty())
        writer = TerminalWriter(output, pipeline.model.config.label_names)
        for _, result in explained(pipeline, examples, args.batch_size, return_tree=args.tree):
            if args.format == "jsonl":
                print(json.dumps(result), file=output)
            else:
                writer.write(result)
