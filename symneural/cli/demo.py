"""`symneural demo`."""

import shlex
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from . import explain, train
from .parser import Parser

SAMPLE = Path(__file__).parent.parent / "data" / "requests.csv"
_UNSEEN = (
    "Book a table, then play some jazz",
    "Is it going to snow in Denver tonight? If so, get me a taxi to the hotel.",
    "dim the bedroom lights and wake me up at 6:45",
    "Tell Priya I'm running late and find the fastest way to the office",
    "We're low on olive oil, so add it to the list and remind me to go shopping on Friday",
    "Thanks, that's all for now",
)


def run(argv: Sequence[str]) -> None:
    """Train on a bundled sample of requests, and explain some new ones."""
    parser = Parser(prog="symneural demo", description=f"{run.__doc__} Other flags go to `symneural train`.")
    parser.add_argument("--output_dir", help="Keep the model in this folder.")
    args, flags = parser.parse_known_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.output_dir or scratch
        print("Training on model-labelled requests. The model sees each request's intents, and no spans.", flush=True)
        quick = ["--recipe", "reasons", "--save_strategy", "no", "--logging_strategy", "no"]
        with redirect_stdout(sys.stderr):
            train.run_train(["--train_file", str(SAMPLE), "--output_dir", folder, *quick, *flags])
        print("\nRequests that it has not seen:\n")
        explain.run([folder, *_UNSEEN])
    if args.output_dir:
        print(f'Try your own: symneural explain {shlex.quote(folder)} "your text"')
