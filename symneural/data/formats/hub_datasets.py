"""Read the tables of `datasets`, and Parquet files, which may carry its class names."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..limits import check_unpacked
from ..tables import HIDDEN, Table
from ..text_files import open_bytes

_BATCH_ROWS = 1024


def class_names(features: Any) -> dict[str, list[str]]:
    """The columns of a `datasets` schema that hold class ids, with their classes' names."""
    kinds = {name: getattr(kind, "feature", kind) for name, kind in (features or {}).items()}
    return {name: kind.names for name, kind in kinds.items() if hasattr(kind, "names")}


def dataset_table(name: str, records: Iterable[dict[str, Any]], features: Any) -> Table:
    """Rows of a `datasets` table, with class ids turned into names. The id -1 marks a hidden label."""
    classes = class_names(features)

    def decode(value: Any, names: list[str]) -> Any:
        if isinstance(value, list):
            return [decode(item, names) for item in value]
        return value if value is None else HIDDEN if value < 0 else names[value]

    rows = (
        (number, record | {column: decode(record[column], names) for column, names in classes.items()})
        for number, record in enumerate(records, 1)
    )
    return Table(name, list(features), rows)


def _with_periods(records: Iterable[dict[str, Any]], schema: Any) -> Iterator[dict[str, Any]]:
    """pandas stores a period as a count since 1970: 648 is the month 2024-01."""
    import pandas as pd

    kinds = {column["field_name"]: column["numpy_type"] for column in (schema.pandas_metadata or {}).get("columns", ())}
    periods = {name: kind[len("period[") : -1] for name, kind in kinds.items() if str(kind).startswith("period[")}
    for record in records:
        counts = {name: record[name] for name in periods if isinstance(record.get(name), int)}
        yield record | {name: str(pd.Period(ordinal=count, freq=periods[name])) for name, count in counts.items()}


def read_parquet(path: Path) -> Table:
    import pyarrow as pa  # all three are slow to import
    import pyarrow.parquet as pq
    from datasets import Features

    with open_bytes(path):
        try:
            file = pq.ParquetFile(path)
        except pa.ArrowException as error:
            raise InputError(f"{path}: this is not a readable Parquet file ({error}).") from error
    size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    check_unpacked(path, size, "save it without compression")
    records = (record for batch in file.iter_batches(_BATCH_ROWS) for record in batch.to_pylist())
    schema = file.schema_arrow
    # `datasets` fails on pandas' own types, such as periods, which hold no classes.
    plain = pa.schema([field for field in schema if not isinstance(field.type, pa.BaseExtensionType)], schema.metadata)
    features = dict.fromkeys(schema.names) | Features.from_arrow_schema(plain)
    return dataset_table(str(path), _with_periods(records, schema), features)
