"""The flags of `symneural train` and `symneural pretrain`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NoReturn

import torch
from transformers import HfArgumentParser, TrainingArguments

from modeling_symneural.classifier.configuration_symneural import HEADS
from modeling_symneural.pipeline.devices import choose_device
from modeling_symneural.text.tokenizing import MAX_TOKENS
from modeling_symneural.text.unread import as_patterns, as_phrases

from ..data import InputError, ReadOptions
from .short_help import short_help

BATCH_ROWS, BATCH_TOKENS = 32, 512  # by default: in a classifier's training batch, and in pretraining's


def _flag(text: str, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"help": text, **more})


def _setting(text: str, **more: Any) -> Any:
    """A flag that overrides the config setting of the same name. Its class lists it in `settings`."""
    return _flag(f"{text} By default, as in the preset or checkpoint.", **more)


def _parse_overrides(text: str | None) -> dict[str, Any]:
    overrides = {}
    for item in filter(None, (text or "").split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"--config_overrides takes name=value pairs separated by commas, not {item!r}.")
        try:
            overrides[name] = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        except ValueError:
            overrides[name] = value
    return overrides


@dataclass
class _ModelArguments:
    """Flags that change a model's config: those named in `settings`, and `config_overrides` for the rest."""

    settings: ClassVar[tuple[str, ...]] = ()

    config_overrides: str | None = _flag("Any config settings, as in 'hidden_size=256,window_size=3'.")

    def overrides(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in self.settings}
        return _parse_overrides(self.config_overrides) | {k: v for k, v in named.items() if v is not None}


@dataclass
class ClassifierArguments(_ModelArguments):
    """What a classifier starts from, and how it differs from that."""

    settings: ClassVar[tuple[str, ...]] = (
        "head", "leaf_gru", "freeze_leaf_encoder", "top_down_layers", "objective", "exclusive", "chart_sum",
        "length_prior", "word_prior", "self_supervised_weight", "word_bonus", "unit",
    )  # fmt: skip

    model_name_or_path: str = _flag("A preset, one of our checkpoints, or a Hub encoder for the leaves.", "default")
    leaf_layers: int | None = _flag("How many of the encoder's layers make the leaves. By default it is chosen.")
    problem_type: str | None = _flag(
        "By default multi-label if more than a few rows have no label or several.",
        choices=["single_label_classification", "multi_label_classification"],
    )
    word_vectors: str | None = _flag("For a TreeLSTM preset: a GloVe text file, or a Hub encoder's embeddings.")
    max_word_vectors: int | None = _flag("Read only the first words of that file.")
    head: str | None = _setting("What reads the tree; pairs of texts take 'root'.", choices=list(HEADS))
    leaf_gru: bool | None = _setting("For a TreeLSTM preset: whether a GRU makes the leaves.")
    freeze_leaf_encoder: bool | None = _flag(
        "True is quicker. By default the recipe 'reasons' tunes the encoder, and else it is as in the preset."
    )
    top_down_layers: int | None = _setting("Layers of the top-down encoder.")
    objective: str | None = _setting("The loss.", choices=["reasons", "grouped", "paper", "full_permutation"])
    exclusive: str | None = _setting("Mutual exclusiveness.", choices=["none", "paper", "exact"])
    chart_sum: bool | None = _setting("Whether labels teach the parser through the chart.")
    length_prior: float | None = _setting("For the recipe 'values': more gives shorter spans.")
    word_prior: float | None = _setting(
        "For the recipe 'values': more ties spans closer to the words that go with the label."
    )
    ramp_priors: bool = _flag("Whether the priors rise from 0, or apply from the first step.", True)
    self_supervised_weight: float | None = _setting("1 gives the paper's Eq. 6.")
    keep_labels: bool | None = _flag(
        "Whether a classifier that is trained further keeps the labels that the rows lack, and its task. "
        "By default it does; with false, the rows alone decide both.",
        nargs="?",
        const=True,
    )
    word_bonus: float | None = _setting("For the recipe 'values': more gives longer spans and the same labels.")
    class_weights: str | None = _flag(
        "'balanced' gives rare labels as much weight as common ones.", choices=["balanced"]
    )
    rehearse: bool | None = _flag(
        "Whether a classifier that is trained further must keep its answers on other texts. By default it must with "
        "--unlabelled_file and no teacher, with too few rows of an old label, or with at most 500 rows and spans.",
        nargs="?",
        const=True,
    )
    recipe: str | None = _flag(
        "What the spans are for: the phrases behind the labels, or slot values. By default it is chosen from the data.",
        choices=["reasons", "values"],
    )
    phrases_file: str | None = _flag("Texts with a | between their phrases, [brackets] or a treebank, for the cutter.")
    unit: str | None = _setting(
        "What the recipe 'reasons' reads alone. Sentences cost less accuracy, and give coarser spans.",
        choices=["phrase", "sentence"],
    )
    ignore: list[str] | None = _flag(
        "Read each text as if it lacked this phrase, such as a signature, in training and in prediction. It may be "
        "repeated, and adds to the phrases of a classifier that is trained further.",
        action="extend",
    )
    ignore_pattern: list[str] | None = _flag(
        "As --ignore, for what a regular expression matches: '^>.*' leaves quoted lines unread.", action="extend"
    )

    def __post_init__(self) -> None:
        try:
            self.ignore = list(as_phrases(self.ignore)) or None
            self.ignore_pattern = list(as_patterns(self.ignore_pattern)) or None
        except ValueError as error:
            raise InputError(f"--{error}") from error
        if self.max_word_vectors is not None and self.max_word_vectors < 1:
            raise InputError(f"--max_word_vectors must be at least 1, not {self.max_word_vectors}.")


@dataclass
class PretrainerArguments(_ModelArguments):
    """What a backbone starts from, and where its vocabulary comes from."""

    model_name_or_path: str = _flag("A preset with context-free leaves, or a Fast-R2D2 checkpoint.", "small")
    embeddings_from: str | None = _flag("The Hub encoder whose tokenizer and embeddings to start from.")
    tokenizer_name: str | None = _flag("Use this tokenizer, and start from random embeddings.")
    vocab_size: int | None = _flag("Learn a byte-level BPE tokenizer of this size from the text, in any language.")


@dataclass
class _SourceArguments:
    """The training and the held-out data: files, or the splits of a data set."""

    train_file: str | None = _flag("The training data.")
    validation_file: str | None = _flag("Held-out data, scored after training and as --eval_strategy says.")
    dataset_name: str | None = _flag("A Hub data set, or a folder that `datasets` reads, in place of files.")
    dataset_config_name: str | None = _flag("That data set's configuration.")
    train_split_name: str = _flag("Its training split.", "train")
    validation_split_name: str | None = _flag("Its held-out split; by default 'validation' or 'dev'.")
    max_train_samples: int | None = _flag("Train on at most this many rows.")
    max_eval_samples: int | None = _flag("Score at most this many held-out rows.")

    def __post_init__(self) -> None:
        if self.train_file and self.dataset_name:
            raise InputError("Pass either --train_file or --dataset_name, not both.")
        for item in fields(self):
            if item.name.startswith("max_") and (value := getattr(self, item.name)) is not None and value < 1:
                raise InputError(f"--{item.name} must be at least 1, not {value}.")


@dataclass
class ClassificationDataArguments(ReadOptions, _SourceArguments):
    """A classifier's data, how to read it, and how to score on it."""

    test_file: str | None = _flag("Texts to explain after training; scored too if they have labels.")
    neutral_file: str | None = _flag("More training texts that say nothing: all their nodes learn φ_NT.")
    nothing_label: str | None = _flag("The class that means 'nothing found': its rows train as rows with no label.")
    test_split_name: str | None = _flag("The data set's split for that; 'test' with --do_predict.")
    max_predict_samples: int | None = _flag("Explain at most this many of them.")
    max_seq_length: int = _flag("Cut training texts after this many tokens.", MAX_TOKENS)
    shuffle_train_dataset: bool = _flag("Shuffle before --max_train_samples takes the first rows.", False)
    shuffle_seed: int = _flag("The seed for that.", 42)
    metric_name: str | None = _flag("The score that picks the best checkpoint: one of ours, or an `evaluate` metric.")
    tune: bool | None = _flag(
        "After training, fit thresholds and a temperature on the held-out data. By default 'reasons' does.",
        nargs="?",
        const=True,
    )
    train_on_spans: bool = _flag("Also learn from the gold and the rejected spans that rows have.", False)
    teacher: str | None = _flag("A text classifier to learn from: a folder or a Hub name.")
    unlabelled_file: str | None = _flag(
        "Texts for the teacher to label, alone or beside the labelled rows. Without a teacher, texts on which a "
        "classifier that is trained further must keep its answers."
    )
    labels: list[str] | None = _flag("For a zero-shot NLI teacher: the labels to ask it about.")
    hypothesis_template: str = _flag("What such a teacher is asked, with {} for the label.", "This example is {}.")
    teacher_cache: str | None = _flag("The folder that keeps the teacher's answers; by default --output_dir.")
    validation_split: float | None = _flag(
        "The share of the training rows to hold out. By default 'reasons' takes up to a tenth."
    )
    label_descriptions: str | None = _flag(
        "A table of label and description, with any number of rows for a label. It is enough without --train_file, "
        "and with it is where the rows start from."
    )
    weight_column_name: str | None = _flag("The column with each training row's weight. A row of weight 0 is left out.")


@dataclass
class PretrainingDataArguments(_SourceArguments):
    """Raw text, and how to cut it into sentences and batches."""

    train_file: list[str] | None = _flag("Raw text files: a paragraph or a sentence on each line.")  # type: ignore[assignment]
    text_column_name: str = _flag("The data set's text column.", "text")
    encoding: str | None = _flag("The files' encoding, if it is not UTF-8, UTF-16 or Windows-1252.")
    streaming: bool = _flag("Read the text as training goes, and not all at the start. Needs --max_steps.", False)
    split_sentences: bool = _flag("Whether to split lines into sentences.", True)
    max_seq_length: int = _flag("Longer sentences are cut into parts of at most this many tokens.", 200)
    max_batch_tokens: int | None = _flag(f"Tokens in a batch on each device. By default they share {BATCH_TOKENS}.")


@dataclass
class TreeTrainingArguments(TrainingArguments):
    """`TrainingArguments` with defaults that suit these models."""

    output_dir: str | None = _flag("The folder for the model, its checkpoints and its scores.")
    per_device_train_batch_size: int = _flag(f"Rows in a batch on each device. By default they share {BATCH_ROWS}.")
    per_device_eval_batch_size: int = _flag("Rows in an evaluation batch on each device.", 32)
    num_train_epochs: float = _flag("By default it is chosen from the size of the data.", -1.0)
    learning_rate: float | None = _flag("By default 1e-3, and 5e-5 for a Fast-R2D2 wider than 256.")
    parser_learning_rate: float = _flag("The parser's learning rate.", 2e-3)
    leaf_learning_rate: float | None = _flag("That of an encoder that is not frozen. By default 2e-4 or less.")
    warmup_steps: float = _flag("Steps of warm-up, or a share of all steps if below 1.", 0.03)
    logging_steps: float = _flag("Steps between logs, or a share of all steps if below 1.", 0.1)
    save_total_limit: int | None = _flag("Checkpoints to keep.", 2)
    ddp_find_unused_parameters: bool | None = _flag("Not needed: every parameter gets a gradient.", False)
    resume_from_checkpoint: str | None = _flag("A checkpoint folder, or 'last' for the last whole one in output_dir.")
    overwrite_output_dir: bool = _flag("Replace a model that output_dir already holds.", False)
    hub_strategy: str = _flag(
        "What --push_to_hub uploads. All but 'end' also put the unfinished model in the repository.",
        "end",
        choices=["end", "every_save", "checkpoint", "all_checkpoints"],
    )
    early_stopping_patience: int | None = _flag(
        "Stop after this many evaluations without a better score, and keep the best model. Unless --eval_strategy "
        "says otherwise, it evaluates after each epoch."
    )
    max_tokens_per_pass: int = _flag("A larger training batch goes through in parts, which bounds the memory.", 4096)
    use_mps: bool = _flag("On a Mac, train on its GPU. That is untested, and may be slower than the CPU.", False)

    def __post_init__(self) -> None:
        # Transformers fills in both, after which a user's choice cannot be told from its default.
        self.chosen_metric, self.chosen_direction = self.metric_for_best_model, self.greater_is_better
        self.default_batch = self.per_device_train_batch_size is None
        if self.default_batch:
            self.per_device_train_batch_size = BATCH_ROWS
        self._settle_mps()
        if self.max_tokens_per_pass < 1:
            raise InputError(f"--max_tokens_per_pass must be at least 1, not {self.max_tokens_per_pass}.")
        if self.early_stopping_patience is not None:
            if self.early_stopping_patience < 1:
                raise InputError(f"--early_stopping_patience must be at least 1, not {self.early_stopping_patience}.")
            self.eval_strategy: str = "epoch" if self.eval_strategy == "no" else self.eval_strategy
            self.save_strategy, self.load_best_model_at_end = "best", True
        super().__post_init__()

    def _settle_mps(self) -> None:
        """Transformers takes a Mac's GPU unless `use_cpu` is set."""
        on_mac = torch.backends.mps.is_available()
        if self.use_mps:
            if not on_mac or self.use_cpu:
                raise InputError("--use_mps needs a Mac whose GPU torch can use, and excludes --use_cpu.")
            choose_device("mps")
        elif on_mac and not self.use_cpu:
            self.use_cpu: bool = choose_device().type == "cpu"

    @property
    def shares_batches(self) -> bool:
        """Whether several processes divide each batch among them. With a size for each device, each has its own."""
        return self.default_batch and self.world_size > 1

    @property
    def total_batch_size(self) -> int:
        """The rows that all processes have in one pass."""
        return self.train_batch_size * (1 if self.default_batch else self.world_size)


CLASSIFICATION_ARGUMENTS = (ClassifierArguments, ClassificationDataArguments, TreeTrainingArguments)
PRETRAINING_ARGUMENTS = (PretrainerArguments, PretrainingDataArguments, TreeTrainingArguments)


class PlainParser(HfArgumentParser):
    """Raises a one-line error in place of printing the whole usage."""

    def __init__(self, types: Sequence[Any] = (), **options: Any) -> None:
        super().__init__(list(types), allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See --help.")


def parse_arguments(types: Sequence[Any], argv: Sequence[str], prog: str | None = None) -> tuple[Any, ...]:
    """Flags, or the path of one JSON file that holds them, as one object of each of `types`."""
    parser = PlainParser(types, prog=prog, usage="%(prog)s --train_file FILE --output_dir FOLDER [options]")
    parser.add_argument("--help_all", "--help-all", action="help", help="Show every flag, and exit.")
    if {"-h", "--help"} & set(argv):
        print(short_help(parser), end="")
        parser.exit()
    try:
        if len(argv) == 1 and argv[0].endswith(".json"):
            return parser.parse_json_file(argv[0])
        *parsed, unknown = parser.parse_args_into_dataclasses(list(argv), True, look_for_args_file=False)
    except ValueError as error:
        raise InputError(str(error)) from error
    if unknown:
        parser.error(f"unknown arguments: {' '.join(unknown)}")
    return tuple(parsed)
