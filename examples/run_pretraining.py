"""Pretrain a Fast-R2D2 backbone on raw text.

    accelerate launch examples/run_pretraining.py --train_file corpus.txt --output_dir backbone

It takes the flags of `symneural pretrain`, or one JSON file of them. See --help and --help_all.
"""

import sys

from symneural.cli import plain_errors
from symneural.training import PRETRAINING_ARGUMENTS, one_tracked_run, parse_arguments, pretrain


def main() -> None:
    model_args, data_args, training_args = parse_arguments(PRETRAINING_ARGUMENTS, sys.argv[1:])
    with one_tracked_run(training_args):
        pretrain(model_args, data_args, training_args)
    training_args.distributed_state.destroy_process_group()


if __name__ == "__main__":
    with plain_errors("pretrain"):
        main()
