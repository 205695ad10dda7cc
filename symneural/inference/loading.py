"""Load a saved model, with plain errors. The model code loads torch, so each function imports it when called."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data import InputError, ReadOptions
from ..data.options import ModelReadOptions
from ..runtime import is_export

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline, SymNeuralConfig

_EXPORT_PACKAGES = "numpy onnxruntime regex 'tokenizers<1'"


@contextmanager
def without_loading_bars() -> Iterator[None]:
    """Hide Transformers' bars for loading and saving, and put the caller's setting back."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # in a notebook without widgets, bars are text
        import tqdm.auto  # noqa: F401
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def load_weights(model_class: Any, name: str) -> Any:
    """A saved model, which must have all its weights: Transformers would fill missing ones at random."""
    from safetensors import SafetensorError

    try:
        model, info = model_class.from_pretrained(name, output_loading_info=True)
    except SafetensorError as error:
        raise InputError(f"{name}: its weights file is damaged ({error}).") from error
    if info["missing_keys"]:
        raise InputError(f"{name}: it has no weights for {min(info['missing_keys'])}, so it is not a whole model.")
    return model


def _load_export(name: str, device: str | None, options: dict[str, Any]) -> Any:
    if device not in (None, "cpu"):
        raise InputError(f"--device {device}: an export runs on the CPU. For another device, name its checkpoint.")
    try:
        from ..runtime.pipeline import ExportedPipeline
    except ModuleNotFoundError as error:
        raise InputError(f"An export needs {error.name}: pip install {_EXPORT_PACKAGES}") from error
    return ExportedPipeline(Path(name), **options)


def _load_checkpoint(name: str, device: str | None, options: dict[str, Any]) -> "SpanExplanationPipeline":
    from modeling_symneural import SpanExplanationPipeline, SymNeuralConfig, SymNeuralForSequenceClassification

    from ..loading import load_config, load_tokenizer

    if not isinstance(load_config(name), SymNeuralConfig):
        raise InputError(f"{name} is not a symneural classifier. Train one from it with `symneural train`.")
    model = load_weights(SymNeuralForSequenceClassification, name)
    tokenizer = load_tokenizer(name)
    try:
        return SpanExplanationPipeline(model=model, tokenizer=tokenizer, device=device, **options)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {device}: {error}") from error


def load_pipeline(name: str, device: str | None = None, **options: Any) -> "SpanExplanationPipeline":
    """The pipeline of the classifier in a folder, an export or a Hub repository. `options` are the pipeline's."""
    if is_export(name):
        return _load_export(name, device, options)
    if missing := [package for package in ("torch", "transformers") if find_spec(package) is None]:
        raise InputError(f"{name} is not a folder from `symneural export`, and a checkpoint needs {missing[0]}.")
    with without_loading_bars():
        return _load_checkpoint(name, device, options)


def read_options_for(config: "SymNeuralConfig", options: ReadOptions, has_patterns: bool = False) -> ReadOptions:
    """The options, with what the classifier needs of each row: its columns, one text or a pair, perhaps trees."""
    trees = options.tree_column_name or ("auto" if config.needs_trees else None)
    options = ModelReadOptions.of(options, config, has_patterns=has_patterns)
    return replace(options, sentence_pairs=config.sentence_pairs, tree_column_name=trees)
