"""The flags that settle how a file is read."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any


def _option(text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass
class ReadOptions:
    """What settles an ambiguous file. Each field is a command-line flag."""

    text_column_names: str | None = _option("The text column; several, separated by commas, are joined.")
    text_column_delimiter: str | None = _option("What joins several text columns. By default, an empty line.")
    sentence_pairs: bool | None = _option("Whether two text columns are a pair. By default, if their names say so.")
    label_column_name: str | None = _option(
        "The label column, or several, of labels or of 0 and 1, with commas between."
    )
    label_delimiter: str | None = _option("What joins the labels in one cell, or 'none'. By default it is inferred.")
    tree_column_name: str | None = _option("A column of bracketed trees (two for pairs), or 'auto' for a usual name.")
    delimiter: str | None = _option("A CSV file's delimiter, or 'tab'. By default it is inferred.")
    encoding: str | None = _option("A text file's encoding. By default it is detected.")
    header: bool = _option("Whether the table has a header. Without one its columns are called 1, 2, ...", True)
    sheet_name: str | None = _option("The sheet of an .xlsx workbook.")
    _: KW_ONLY  # so that the fields of subclasses keep their positions
    quote_char: str | None = _option("What a CSV file puts around a cell, if not double quotes; or 'none'.")
    skip_unlabelled: bool | None = _option(
        "Whether rows with an empty label cell are left out, or are texts with no label. By default it is inferred."
    )
    span_offsets: str | None = _option("What spans count: characters, utf-16 or graphemes. By default, as their tool.")
    label_levels: str | None = _option("For labels in levels: their columns, the top one first, with commas between.")


@dataclass(kw_only=True)
class ModelReadOptions(ReadOptions):
    """The flags, and what a model brings along for where they say nothing."""

    # The text columns of its training rows. It is empty if the model has no record, and `None` if it is yet to train.
    model_columns: list[str] | None
    model_delimiter: str | None
    has_patterns: bool  # if so, the user knows of --ignore_pattern
    model_levels: Sequence[str] = ()  # the columns of its labels' levels
    weight_column: str | None = None  # for training rows

    @classmethod
    def of(cls, options: ReadOptions, config: Any, *, has_patterns: bool = False) -> "ModelReadOptions":
        """`config` is a classifier's, or `None` for a new one."""
        return cls(
            **{item.name: getattr(options, item.name) for item in fields(ReadOptions)},
            model_columns=None if config is None else config.text_columns or [],
            model_delimiter=None if config is None else config.text_column_delimiter,
            model_levels=getattr(config, "label_levels", None) or (),
            has_patterns=has_patterns or bool(config and config.ignore_pattern),
        )


def for_model(options: ReadOptions) -> ModelReadOptions:
    """The options with a model's part, which is empty if there is no model."""
    return options if isinstance(options, ModelReadOptions) else ModelReadOptions.of(options, None)
