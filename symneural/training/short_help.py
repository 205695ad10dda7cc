"""The `--help` of `symneural train` and `symneural pretrain`: the flags that most runs need, out of some 170."""

import argparse

# Each command shows those that it has.
_GROUPS = {
    "data": (
        "train_file", "validation_file", "validation_split", "test_file", "dataset_name", "text_column_names",
        "text_column_name", "label_column_name", "label_delimiter", "encoding", "nothing_label", "max_train_samples",
        "max_seq_length", "streaming", "train_on_spans", "ignore", "label_descriptions", "label_levels",
        "weight_column_name",
    ),
    "teacher": ("teacher", "unlabelled_file", "labels"),
    "model": (
        "recipe", "unit", "model_name_or_path", "leaf_layers", "freeze_leaf_encoder", "head", "problem_type",
        "class_weights", "embeddings_from", "vocab_size", "config_overrides",
    ),
    "training": (
        "num_train_epochs", "max_steps", "learning_rate", "per_device_train_batch_size", "max_batch_tokens",
        "gradient_accumulation_steps", "eval_strategy", "metric_name", "early_stopping_patience", "tune", "seed",
        "use_cpu", "use_mps", "bf16",
    ),
    "output": ("output_dir", "overwrite_output_dir", "resume_from_checkpoint", "push_to_hub", "hub_model_id"),
}  # fmt: skip
_MORE = "--help_all lists every flag, with those of Transformers' TrainingArguments. One .json file may hold the flags."


def short_help(parser: argparse.ArgumentParser) -> str:
    """A help page with those of the parser's flags that `_GROUPS` names, each in one spelling."""
    flags = {action.option_strings[0].removeprefix("--"): action for action in parser._actions}
    if "max_batch_tokens" in flags:  # it takes the place of a batch size
        del flags["per_device_train_batch_size"]
    page = argparse.ArgumentParser(parser.prog, parser.usage, epilog=_MORE, add_help=False)
    for title, names in _GROUPS.items():
        group = page.add_argument_group(title)
        for name in filter(flags.__contains__, names):
            flag = flags[name]
            default = "" if flag.default in (None, False, -1) else f" Default: {flag.default}."
            choices = f" One of: {', '.join(flag.choices)}." if flag.choices else ""
            value = "N" if flag.type in (int, float) else "VALUE"
            group.add_argument(f"--{name}", nargs=flag.nargs, metavar=value, help=f"{flag.help}{choices}{default}")
    return page.format_help()
