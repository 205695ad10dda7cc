"""Run a pipeline over any number of examples, in bounded memory."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from modeling_symneural.text.label_paths import lies_under

from ..data import Example
from ..rendering.alternatives import kept_alternatives

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

Item = TypeVar("Item")

# The pipeline sorts what it is given by length, so it needs many batches' worth to choose from. A chunk's results are
# all held at once, and with trees they take some hundred bytes for each character.
_CHUNK_ROWS = 512
_CHUNK_CHARACTERS = 500_000
_BATCH_CHARACTERS = 200_000  # with padding, in one pass of a bare model


def progress(items: Iterable[Item], *, hide: bool = False, total: int | None = None) -> Iterable[Item]:
    """A bar on standard error, if that is a terminal or a notebook."""
    from tqdm.auto import tqdm

    shown = not hide and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(items, total=total, unit=" rows", disable=not shown, leave=False)


def _length(example: Example) -> int:
    return len(example.text) + len(example.text_pair or "")


def batches(examples: Iterable[Example], size: int) -> Iterator[Sequence[Example]]:
    """For a model that runs without the pipeline: up to `size` rows at a time, and fewer where the texts are long."""
    rows = iter(examples)
    for first in rows:
        batch, longest = [first], _length(first)
        for example in islice(rows, size - 1):
            longest = max(longest, _length(example))
            if longest * (len(batch) + 1) > _BATCH_CHARACTERS:
                yield batch
                batch, longest = [], _length(example)
            batch.append(example)
        yield batch


def _chunks(examples: Iterable[Example], rows: int, most_characters: int) -> Iterator[list[Example]]:
    chunk, characters = list[Example](), 0
    for example in examples:
        chunk.append(example)
        characters += _length(example)
        if len(chunk) == rows or characters >= most_characters:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _with_columns(example: Example, entry: dict[str, Any]) -> dict[str, Any]:
    """A result, or an alternative in one, whose spans say in which of the text's columns they start."""

    def named(span: dict[str, Any]) -> dict[str, Any]:
        started = [column for start, column in example.column_starts if start <= span["start"] < span["end"]]
        return span | {"column": started[-1]} if started else span

    lists = {name: list(map(named, spans)) for name, spans in entry.items() if name in ("spans", "against", "phrases")}
    if "alternatives" in entry:
        lists["alternatives"] = [_with_columns(example, other) for other in entry["alternatives"]]
    return entry | lists


def explained(
    pipeline: "SpanExplanationPipeline", examples: Iterable[Example], batch_size: int, **options: Any
) -> Iterator[tuple[Example, dict[str, Any]]]:
    """Each example with its result, in order. `options` go to the pipeline."""
    processes = getattr(pipeline, "processes", 1)  # each takes its share of a chunk
    for chunk in _chunks(examples, max(_CHUNK_ROWS, batch_size) * processes, _CHUNK_CHARACTERS * processes):
        inputs = [example.item._asdict() for example in chunk]
        for example, result in zip(chunk, pipeline(inputs, batch_size=batch_size, **options), strict=True):
            yield example, _with_columns(example, result) if example.column_starts else result


def _plain(value: Any) -> Any:
    """A cell as strict JSON: no NaN, and dates and the like as strings."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def with_row(
    example: Example, result: dict[str, Any], nothing_label: str | None = None, multi_label: bool = False
) -> dict[str, Any]:
    """The result with the row's labels as `gold`, and its other cells under `columns`, where none can clash.

    For a `multi_label` model it also gets the row's `unknown_labels`, which are no mistake if they are given.
    """
    gold = {} if example.labels is None else {"gold": [name for name in example.labels if name != nothing_label]}
    if "path" in result and any(lies_under(result["labels"][0]["label"], name) for name in example.labels or ()):
        gold["gold"] = [result["labels"][0]["label"]]  # a row that gives only a parent has no mistake below it
    if multi_label and example.unknown_labels:
        gold["unknown_labels"] = list(example.unknown_labels)
    return result | gold | ({"columns": _plain(example.columns)} if example.columns else {})


def reviewed(
    pipeline: "SpanExplanationPipeline",
    examples: Iterable[Example],
    batch_size: int,
    top_k: int | None = 0,
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """Results for a person to read: each `with_row`, and with `top_k` alternatives and those that a mistake needs."""
    config = pipeline.model.config
    for example, result in explained(pipeline, examples, batch_size, top_k=None, **options):
        row = with_row(example, result, config.nothing_label, config.multi_label)
        yield row | {"alternatives": kept_alternatives(row, top_k)}
