"""Train a classifier that explains itself, from texts and their labels alone.

    accelerate launch examples/run_classification.py --train_file train.csv --output_dir out

It takes the flags of `symneural train`, or one JSON file of them. See --help and --help_all.
"""

import sys

from symneural.cli import plain_errors
from symneural.training import CLASSIFICATION_ARGUMENTS, one_tracked_run, parse_arguments, train_classifier


def main() -> None:
    model_args, data_args, training_args = parse_arguments(CLASSIFICATION_ARGUMENTS, sys.argv[1:])
    with one_tracked_run(training_args):
        train_classifier(model_args, data_args, training_args)
    training_args.distributed_state.destroy_process_group()


if __name__ == "__main__":
    with plain_errors():
        main()
