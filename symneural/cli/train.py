"""`symneural train` and `symneural pretrain`. Their flags include Transformers', so `symneural.training` reads them."""

from collections.abc import Sequence

from .output import hide_loading_bars


def run_train(argv: Sequence[str]) -> None:
    """Train a classifier from texts and their labels."""
    from ..training import CLASSIFICATION_ARGUMENTS, one_tracked_run, parse_arguments, train_classifier

    hide_loading_bars()
    model_args, data_args, args = parse_arguments(CLASSIFICATION_ARGUMENTS, argv, "symneural train")
    with one_tracked_run(args):
        train_classifier(model_args, data_args, args)


def run_pretrain(argv: Sequence[str]) -> None:
    """Pretrain a Fast-R2D2 backbone on raw text."""
    from ..training import PRETRAINING_ARGUMENTS, one_tracked_run, parse_arguments, pretrain

    hide_loading_bars()
    model_args, data_args, args = parse_arguments(PRETRAINING_ARGUMENTS, argv, "symneural pretrain")
    with one_tracked_run(args):
        pretrain(model_args, data_args, args)
