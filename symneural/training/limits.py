"""What a run cannot do: the flags of `TrainingArguments` that do not work here."""

import os

from transformers.integrations import get_available_reporting_integrations

from ..data import InputError
from .arguments import TreeTrainingArguments
from .notices import say

_UNEVEN_PASSES = "how often a layer runs depends on the texts, so sharded processes would wait for each other for ever"
# Flags that must stay unset, and why.
_REFUSED = {
    "fsdp": _UNEVEN_PASSES,
    "neftune_noise_alpha": "it expects padded embeddings; --config_overrides merge_noise=X adds noise to the trees",
    "use_liger_kernel": "Liger has no kernels for these models",
    "ddp_static_graph": "each batch has its own trees, and so its own graph",
    "debug": "its hooks cannot read the masks that the layers pass on",
}
_REFUSED_IN_PRETRAINING = {
    "label_smoothing_factor": "there are no labels",
    "auto_find_batch_size": "--max_batch_tokens sets the size of a batch",
    "bf16_full_eval": "held-out text is scored as in training; use --bf16",
    "fp16_full_eval": "held-out text is scored as in training; use --fp16",
}
# These pick their own groups of parameters, or do their own backward pass.
_OPTIMIZERS_WITH_OWN_GROUPS = ("galore", "apollo", "lomo", "adalomo")
_AT_LEAST_ONE = ("per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps")
_PRETRAINING_METRICS = (None, "loss", "bilm_loss", "parser_loss")


def _check_pretraining_flags(args: TreeTrainingArguments) -> None:
    if getattr(args, "train_sampling_strategy", "random") not in ("random", "sequential"):  # Transformers 5.0 lacks it
        raise InputError(
            f"--train_sampling_strategy {args.train_sampling_strategy} is not supported: pretraining makes its own "
            "batches, of similar lengths."
        )
    if (args.chosen_metric and args.chosen_metric.removeprefix("eval_")) not in _PRETRAINING_METRICS:
        raise InputError("--metric_for_best_model must be loss, bilm_loss or parser_loss.")


def check_flags(args: TreeTrainingArguments, *, pretraining: bool = False) -> None:
    """Refuse by name, before anything is read, the flags that cannot work."""
    for name, reason in (_REFUSED | _REFUSED_IN_PRETRAINING if pretraining else _REFUSED).items():
        if getattr(args, name, None):
            raise InputError(f"--{name} is not supported: {reason}.")
    if os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true":
        raise InputError(f"accelerate launch --use_fsdp is not supported: {_UNEVEN_PASSES}.")
    if not 0 <= args.label_smoothing_factor < 1:
        raise InputError(f"--label_smoothing_factor must be at least 0 and below 1, not {args.label_smoothing_factor}.")
    for name in _AT_LEAST_ONE:
        if getattr(args, name) < 1:
            raise InputError(f"--{name} must be at least 1, not {getattr(args, name)}.")
    if args.shares_batches and getattr(args, "train_sampling_strategy", None) == "batch_rebalance":
        raise InputError("--train_sampling_strategy batch_rebalance needs --per_device_train_batch_size.")
    if args.optim.value.startswith(_OPTIMIZERS_WITH_OWN_GROUPS):
        raise InputError(f"--optim {args.optim.value} is not supported: it cannot give the parser its own rate.")
    if args.label_names not in (None, ["labels"]):
        raise InputError("--label_names is not supported: --label_column_name names the column of labels.")
    if args.save_strategy == "best" and args.eval_strategy == "no":
        raise InputError("--save_strategy best needs scores during training: pass --eval_strategy epoch or steps.")
    if args.save_strategy == "steps" and args.save_steps <= 0:
        raise InputError("--save_steps must be above 0. For no checkpoints, pass --save_strategy no.")
    for name in args.report_to:
        if isinstance(name, str) and name not in get_available_reporting_integrations():
            raise InputError(f"--report_to {name}: no such logger is installed and set up.")
    if pretraining:
        _check_pretraining_flags(args)


def use_one_gpu(args: TreeTrainingArguments, script: str) -> None:
    """Keep Trainer from DataParallel, whose threads would take turns at the Python that plans the trees."""
    if args.n_gpu > 1:
        say(args, f"Using 1 of {args.n_gpu} GPUs. To use all: accelerate launch --multi_gpu examples/{script} FLAGS")
        args._n_gpu = 1
