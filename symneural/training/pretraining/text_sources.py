"""Pretraining's text, read anew in each epoch. It all pickles, as a loader's workers need where they are spawned."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from ...data import InputError
from ...data.raw_text import Batch, split_sentences, token_batches
from ...data.text_files import TextFile
from ..arguments import PretrainingDataArguments
from ..rows.sources import choose_split, load_splits


@dataclass(frozen=True)
class _Column:
    """The texts of a data set's split."""

    split: Any
    name: str

    def __iter__(self) -> Iterator[str]:
        return (row[self.name] or "" for row in self.split)


@dataclass(frozen=True)
class Sentences:
    """The first `limit` sentences in the lines of some sources. Without `split`, each line is one."""

    sources: Sequence[Iterable[str]]
    split: bool
    limit: int | None

    def __iter__(self) -> Iterator[str]:
        lines = chain.from_iterable(self.sources)
        parts = (part for line in lines for part in (split_sentences(line) if self.split else [line.strip()]))
        return islice(filter(None, parts), self.limit)


@dataclass(frozen=True)
class Batches(IterableDataset):
    """The `token_batches` of a text, shared out among a loader's workers."""

    text: Sentences
    tokenizer: Any
    max_length: int
    max_tokens: int
    seed: int

    def __iter__(self) -> Iterator[Batch]:
        batches = token_batches(self.text, self.tokenizer, self.max_length, self.max_tokens, self.seed)
        worker = get_worker_info()
        if worker is None or isinstance(self.text.sources[0], _Column):  # a data set gives each worker its own rows
            return batches
        return islice(batches, worker.id, None, worker.num_workers)


def _column(split: Any, data: PretrainingDataArguments) -> _Column:
    first: dict[str, Any] = next(iter(split), {})
    if not isinstance(first.get(data.text_column_name), str):
        raise InputError(
            f"{data.dataset_name} has no text under {data.text_column_name!r} (--text_column_name). "
            f"It has: {', '.join(first)}."
        )
    return _Column(split, data.text_column_name)


def open_sources(data: PretrainingDataArguments) -> tuple[Sentences, Sentences | None]:
    """The training text, and the held-out text if there is any."""
    train: list[Iterable[str]]
    held_out: Iterable[str] | None = None
    if data.validation_file:
        held_out = TextFile(Path(data.validation_file), data.encoding)
    if data.train_file:
        paths = [data.train_file] if isinstance(data.train_file, str) else data.train_file
        train = [TextFile(Path(path), data.encoding) for path in paths]
    elif data.dataset_name:
        splits = load_splits(data.dataset_name, data.dataset_config_name, streaming=data.streaming)
        train = [_column(splits[choose_split(splits, data.train_split_name)], data)]
        if held_out is None and (name := choose_split(splits, data.validation_split_name, ("validation", "dev"))):
            held_out = _column(splits[name], data)
    else:
        raise InputError("Name the text with --train_file or --dataset_name.")
    return (
        Sentences(train, data.split_sentences, data.max_train_samples),
        None if held_out is None else Sentences([held_out], data.split_sentences, data.max_eval_samples),
    )
