"""Pick the rows on which a person's time is best spent."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from modeling_symneural.pipeline.results import sureness

from ..data import Example
from ..data.tables import name_key
from .running import batches

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

_ROWS_AT_ONCE = 512  # the pipeline sorts them by length, and needs many batches' worth to choose from
_SHOWN_DIGITS = 4


def _distinct(examples: Iterable[Example]) -> Iterator[Example]:
    """The first row of each text that is not blank, with its number among all rows."""
    seen = set()
    for number, example in enumerate(examples, 1):
        key = hash((name_key(example.text), name_key(example.text_pair)))  # the texts themselves need not stay
        if not example.blank and key not in seen:
            seen.add(key)
            yield replace(example, columns={"input_row": number} | example.columns)


def least_sure(
    pipeline: "SpanExplanationPipeline", examples: Iterable[Example], count: int, batch_size: int, **options: Any
) -> list[Example]:
    """The `count` rows of the lowest `sureness`, the lowest first. Their columns gain it, and their `input_row`."""
    multi_label = pipeline.model.config.multi_label

    def scored() -> Iterator[tuple[float, Example]]:
        for rows in batches(_distinct(examples), max(_ROWS_AT_ONCE, batch_size)):
            found = pipeline.probabilities([row.item._asdict() for row in rows], batch_size=batch_size, **options)
            yield from zip((sureness(labels.values(), multi_label) for labels in found), rows, strict=True)

    return [
        replace(example, columns={"sureness": round(score, _SHOWN_DIGITS)} | example.columns)
        for score, example in heapq.nsmallest(count, scored(), key=lambda pair: pair[0])
    ]
