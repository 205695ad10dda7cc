"""Read a label from a column for each of its levels."""

from collections.abc import Sequence
from dataclasses import replace

from modeling_symneural.text.label_paths import SEPARATOR, ancestors

from ..columns import choose, split_names
from ..errors import InputError
from ..options import ReadOptions, for_model
from ..tables import Row, Table, name_key
from .labels import label_name


def _level_columns(table: Table, options: ReadOptions, required: bool) -> list[str]:
    """Those that the user named, or else the model's if the table has them."""
    if options.label_levels and options.label_column_name:
        raise InputError("--label_levels names the label columns, so leave out --label_column_name.")
    names = split_names(options.label_levels) or ([] if options.label_column_name else for_model(options).model_levels)
    present = set(map(name_key, names)) <= set(map(name_key, table.columns))
    if not names or not (present or (required and options.label_levels)):
        return []
    if len(set(map(name_key, names))) < max(len(names), 2):
        raise InputError("--label_levels takes two or more different columns, the top one first: category,subcategory.")
    return choose(table, ",".join(names), (), "--label_levels")


def with_levels(
    table: Table, options: ReadOptions, known: Sequence[str], *, required: bool = True
) -> tuple[Table, ReadOptions]:
    """The table with one more column, which holds each row's path, and the options that read it as the label."""
    if not (columns := _level_columns(table, options, required)):
        return table, options
    title = SEPARATOR.join(columns)
    spellings = {name_key(name): name for label in known for name in ancestors(label)}

    def with_path(row: Row) -> Row:
        path, cells = "", [row[1].get(column) for column in columns]
        names = list(map(label_name, cells))
        for level, name in enumerate(names):
            if isinstance(cells[level], list | dict) or SEPARATOR in f" {name} ":
                raise InputError(f"{table.place(row)}: {columns[level]!r} must hold one name, not {name!r:.60}.")
            if name and not all(names[:level]):
                raise InputError(f"{table.place(row)}: it has {name!r}, but no {columns[names.index('')]!r} above it.")
            if name:
                path = f"{path}{SEPARATOR}{name}" if path else name
                path = spellings.setdefault(name_key(path), path)
        return row[0], row[1] | {title: path}

    table.columns, table.rows = [*table.columns, title], map(with_path, table.rows)
    table.bookkeeping += tuple(columns)
    return table, replace(
        options, label_levels=None, label_column_name=title, label_delimiter="none", skip_unlabelled=True
    )
