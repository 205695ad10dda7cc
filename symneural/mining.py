"""`symneural.mine`, and the part of it that the command shares."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from .data import Example, ReadOptions
from .data.other_columns import find_column, texts_with_columns
from .inference import explained, progress, read_options_for, with_row
from .keywords import flag_values
from .rendering.spans import drawn_spans

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

TOP = 20
_ROWS_TO_FIND_COLUMN = 1000  # any row of JSON may bring a new key, but a misspelt name must not cost a whole run


def mined_rows(
    explain: "SpanExplanationPipeline",
    rows: Iterable[Example],
    *,
    by: str | None,
    cores: bool | None,
    batch_size: int,
    **limits: Any,
) -> list[dict[str, Any]]:
    """Explain the rows, and list their phrases as plain data. `limits` go to `mine_phrases`."""
    from .evaluation.mining import mine_phrases  # its package loads scikit-learn

    if by is not None:
        rest = iter(rows)
        first = list(islice(rest, _ROWS_TO_FIND_COLUMN))
        by, rows = find_column(by, first, "--by"), chain(first, rest)
    options = {"return_details": bool(cores), "return_vectors": cores is None}
    results = (
        with_row(row, result) | {"spans": drawn_spans(result["text"], result["spans"])}
        for row, result in progress(explained(explain, rows, batch_size, **options))
    )
    phrases = [asdict(phrase) for phrase in mine_phrases(results, by=by, cores=cores, **limits)]
    return [{name: value for name, value in row.items() if name != "group" or by is not None} for row in phrases]


def mine(
    explain: "SpanExplanationPipeline",
    data: Any,
    *,
    by: str | None = None,
    top: int | None = TOP,
    min_count: int = 1,
    examples: int = 1,
    cores: bool | None = None,
    batch_size: int = 32,
    **read_options: Any,
) -> list[dict[str, Any]]:
    """The phrases that carry each label, as `symneural mine --json` prints them. `pandas.DataFrame` takes the list.

    Args:
        data: Texts, which need no labels: a path, a DataFrame, a `Dataset`, or a list of dicts or of strings.
        by: A column, such as a product or a month. Each of its values, the `group`, gets a list of its own.
        top: The number of phrases for each label, or `None` for all.
        min_count: Leave out phrases of fewer texts.
        examples: The number of texts to show for each phrase.
        cores: Count the spans with the same core together or, if false, those with the same words. By default the
            phrases are grouped as in `themes`.
        read_options: The flags that settle how data is read, such as `text_column_names`.
    """
    limits = {"top": top, "min_count": min_count, "examples": examples}
    for name, value in limits.items():
        if value is not None and value < 1:
            raise ValueError(f"{name} must be at least 1, not {value!r}.")
    options = read_options_for(explain.model.config, ReadOptions(**flag_values(read_options, fields(ReadOptions))))
    return mined_rows(explain, texts_with_columns(data, options), by=by, cores=cores, batch_size=batch_size, **limits)
