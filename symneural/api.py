"""The Python API: the commands' own code, for data in memory. Torch is imported when a function needs it."""

import logging
import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from .data import Corpus, Example, ReadOptions, read_data, read_texts
from .inference import evaluate_pipeline, load_pipeline, progress, read_options_for, reviewed
from .inference.loading import without_loading_bars
from .keywords import flag_values, training_arguments
from .messages import showing_log
from .rendering.alternatives import IN_A_REPORT
from .rendering.plain import describe_corpus, describe_run
from .rendering.report import Html, render_html

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

BATCH_SIZE = 32  # as the commands'; Transformers' own default is 1

logger = logging.getLogger(__name__)


def _rows(data: Any) -> Any:
    """A polars DataFrame as its rows: iterating over it would give its columns."""
    return data.to_dicts() if hasattr(data, "to_dicts") else data


def train(
    data: Any = None,
    eval_data: Any = None,
    *,
    test_data: Any = None,
    output_dir: str | os.PathLike[str] | None = None,
    unlabelled_data: Any = None,
    verbose: bool = True,
    **flags: Any,
) -> "SpanExplanationPipeline":
    """Train a classifier as `symneural train` does, and return its pipeline.

    Args:
        data: Texts and their labels: a path, a DataFrame of pandas or polars, a `Dataset` or a list of dicts.
        eval_data, test_data: The same, for --validation_file and --test_file.
        output_dir: Where to save the model. Without it, nothing stays on disk unless a push fails.
        unlabelled_data: Texts for --unlabelled_file, as a list or in any form of `data`.
        verbose: Show the log and a progress bar on standard error. Without it, `logging` decides where the log goes.
        flags: Any other flags of the command, such as `num_train_epochs=3` or `label_column_name="topic"`.
            `disable_tqdm=True` hides the progress bar. `label_descriptions` may also be a DataFrame, a dict by label
            or a list of names, and needs no `data`.
    """
    with showing_log(verbose), without_loading_bars(), ExitStack() as stack:
        from accelerate.utils import extract_model_from_parallel

        from modeling_symneural import SpanExplanationPipeline

        from .progress_bar import ProgressBar
        from .training import fit_classifier, one_tracked_run
        from .training.storage.uploads import scratch_folder

        if output_dir is None:
            if flags.get("push_to_hub") and not flags.get("hub_model_id"):
                raise ValueError("push_to_hub takes the repository's name from hub_model_id or output_dir. Give one.")
            if not flags.get("load_best_model_at_end"):
                flags.setdefault("save_strategy", "no")
        folder = output_dir or stack.enter_context(scratch_folder())
        model_args, data_args, args = training_arguments(flags | {"output_dir": folder, "disable_tqdm": True})
        sources = {"train": ("data", data), "eval": ("eval_data", eval_data), "predict": ("test_data", test_data)}
        sources["unlabelled"] = "unlabelled_data", unlabelled_data
        given = {
            role: source if isinstance(source, Corpus) else partial(read_data, _rows(source), name=name)
            for role, (name, source) in sources.items()
            if source is not None
        }
        stack.enter_context(one_tracked_run(args))
        bar = stack.enter_context(ProgressBar(hide=bool(flags.get("disable_tqdm", not verbose))))
        model, tokenizer, metrics = fit_classifier(model_args, data_args, args, given, display=bar)
        if args.process_index == 0:
            logger.info(describe_run(metrics, output_dir))
    model = extract_model_from_parallel(model, keep_fp32_wrapper=False)  # predict as the saved model does
    return SpanExplanationPipeline(model=model, tokenizer=tokenizer, device=args.device, batch_size=BATCH_SIZE)


def load(model: str | os.PathLike[str], *, device: str | None = None) -> "SpanExplanationPipeline":
    """The pipeline of a saved classifier: a folder or a Hub name. By default on a GPU, but not on a Mac's.

    A folder from `symneural export` gives the same interface on ONNX Runtime, and loads no torch.
    """
    return load_pipeline(os.fspath(model), device, batch_size=BATCH_SIZE)


def _read_options(explain: "SpanExplanationPipeline", options: dict[str, Any], patterns: bool = False) -> ReadOptions:
    return read_options_for(explain.model.config, ReadOptions(**flag_values(options, fields(ReadOptions))), patterns)


def _labelled(explain: "SpanExplanationPipeline", data: Any, options: dict[str, Any], verbose: bool) -> list[Example]:
    """Read the rows, and say what was understood."""
    labels = explain.model.config.class_names
    corpus = read_data(_rows(data), _read_options(explain, options), known_labels=labels)
    with showing_log(verbose):
        logger.info(describe_corpus(corpus, known=labels))
    return corpus.examples


def evaluate(
    explain: "SpanExplanationPipeline",
    data: Any,
    *,
    batch_size: int = BATCH_SIZE,
    faithfulness: int | None = None,
    verbose: bool = True,
    **read_options: Any,
) -> dict[str, Any]:
    """The scores that `symneural evaluate --json` prints.

    Args:
        data: Texts and their labels, in any form that `train` takes.
        faithfulness: Also check on this many rows that the spans decide the labels.
        verbose: Show on standard error what was understood of the data.
        read_options: The flags that settle how data is read, such as `label_column_name`.
    """
    if isinstance(faithfulness, bool) or (faithfulness is not None and faithfulness < 1):
        raise ValueError(f"faithfulness is a number of rows, such as 300, not {faithfulness!r}.")
    examples = _labelled(explain, data, read_options, verbose)
    with showing_log(verbose):
        return evaluate_pipeline(explain, examples, batch_size=batch_size, faithfulness_rows=faithfulness)


def tune(
    explain: "SpanExplanationPipeline",
    data: Any,
    *,
    target_precision: float | None = None,
    batch_size: int = BATCH_SIZE,
    verbose: bool = True,
    **read_options: Any,
) -> dict[str, Any]:
    """Fit the pipeline's thresholds and temperature to held-out rows, and return what `symneural tune --json` prints.

    It changes the model in memory. `explain.save_pretrained(folder)` stores it.

    Args:
        target_precision: Abstain as "unsure" on so many texts that this share of the answers is right. 0 ends that.
    """
    from .evaluation.tuning import tune_pipeline

    with showing_log(verbose):
        return tune_pipeline(explain, _labelled(explain, data, read_options, verbose), batch_size, target_precision)


def _to_show(texts: Any, options: ReadOptions, labels: list[str]) -> Iterable[Example]:
    if isinstance(texts, os.PathLike) or (isinstance(texts, str) and os.path.isfile(texts)):  # noqa: PTH113
        return read_texts(os.fspath(texts), options, known_labels=labels)  # `Path.is_file` fails on a long text
    if isinstance(texts, str):
        return [Example(texts)]
    corpus = read_data(_rows(texts), options, name="texts", known_labels=labels, need_labels=False)
    if options.label_column_name or not corpus.label_counts().keys().isdisjoint(labels):
        return corpus.examples
    return [replace(example, labels=None) for example in corpus.examples]  # the column was one of something else


def show(
    explain: Any,
    texts: Any,
    *,
    top_k: int | None = IN_A_REPORT,
    threshold: float | dict[str, float] | None = None,
    ignore: list[str] | None = None,
    ignore_pattern: list[str] | None = None,
    title: str = "Explanations",
    batch_size: int = BATCH_SIZE,
    **read_options: Any,
) -> Html:
    """The report: a whole HTML page as a string, which a notebook displays.

    Args:
        explain: A pipeline, or a fitted `SymNeuralClassifier`, whose `threshold` is then the default.
        texts: A text, several, or data in any form that `train` takes. Gold labels add scores and the mistakes.
            A string that names a file is read as one.
        top_k, threshold, ignore, ignore_pattern: As the pipeline's.
        read_options: The flags that settle how data is read, such as `text_column_names`.
    """
    if hasattr(explain, "thresholds_by_name"):  # an estimator
        own = explain.thresholds_by_name()
        explain, threshold = explain.pipeline_, own if threshold is None else threshold
    config = explain.model.config
    examples = _to_show(texts, _read_options(explain, read_options, bool(ignore_pattern)), config.class_names)
    inside = dict.fromkeys(("return_tree", "return_details", "return_vectors"), not config.sentence_pairs)
    options = {"threshold": threshold, "ignore": ignore, "ignore_pattern": ignore_pattern}
    rows = progress(reviewed(explain, examples, batch_size, top_k, **options, **inside))
    return render_html(rows, labels=config.label_names, title=title, nothing_label=config.nothing_label)
