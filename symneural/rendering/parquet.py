"""Explanations as Parquet, with a row for each text. Our columns have the same types whatever the results hold."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import parquet

_GROUP_CHARACTERS = 2**23  # of JSON in a row group, which is in memory all at once
_EXACT_INTEGERS, _INT64 = 2**53, 2**63  # a double holds every integer below the first

_PLACE = {"start": pa.int32(), "end": pa.int32()}
_PHRASE = _PLACE | {"text": pa.string()}
_LABEL = {"label": pa.string(), "score": pa.float64()}
_SPAN = _LABEL | _PHRASE


def _records(fields: dict[str, Any]) -> Any:
    return pa.list_(pa.struct(fields))


def _result_types(details: bool, reads_phrases: bool) -> dict[str, Any]:
    label, node = _LABEL, _PLACE | _LABEL | {"parent": pa.int32(), "visited": pa.bool_()}
    span = _SPAN | {"share": pa.float64(), "cores": _records(_SPAN)}
    against = span | {"score_without": pa.float64(), "rule": pa.int32(), "against": pa.string()}
    alternative = _LABEL | {"spans": _records(_SPAN)}
    if reads_phrases:
        span = span | {"score_without": pa.float64(), "rule": pa.int32()}
        alternative = _LABEL | {"spans": _records(span), "against": _records(against)}
    if details:
        label = label | {"ranking": _records(_PHRASE), "evidence": _records(_PHRASE | {"score": pa.float64()})}
        span = span | {"flips": _records(_SPAN | {"from": pa.string()})}
        node = node | {"probabilities": pa.map_(pa.string(), pa.float64()), "verdict": pa.struct(_LABEL)}
    return {
        "row": pa.int64(),
        "text": pa.string(),
        "text_pair": pa.string(),
        "truncated": pa.bool_(),
        "labels": _records(label),
        "path": _records(_LABEL | {"sure": pa.bool_()}),
        "spans": _records(span),
        "against": _records(against),
        "alternatives": _records(alternative),
        "phrases": _records(_PHRASE | {"evidence": pa.map_(pa.string(), pa.float64())}),
        "tree": _records(node),
        "novelty": pa.float64(),
        "abstain": pa.string(),
    }


def _types_holding(value: Any) -> set[str]:
    """The Arrow types other than strings that hold a cell exactly."""
    if isinstance(value, bool):
        return {"bool"}
    if isinstance(value, int):
        return {name for name, limit in (("int64", _INT64), ("double", _EXACT_INTEGERS)) if abs(value) < limit}
    return {"double"} if isinstance(value, float) else set()


def _cell(value: Any, kind: str) -> Any:
    return value if kind != "string" or isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def write_results_parquet(results: Iterable[dict[str, Any]], output: BinaryIO, *, details: bool = False) -> None:
    """Each result's number and fields, then its `columns`. A column of mixed or nested cells holds them as JSON."""
    ours = {"row", "text", "truncated", "labels", "spans"}
    theirs: dict[str, set[str]] = defaultdict(lambda: {"bool", "int64", "double"})
    # Any row may bring a new column or type, so the rows wait on disk. Half a surrogate pair becomes one "?" there.
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as waiting:
        for number, result in enumerate(results, 1):
            line = json.dumps({"row": number} | result, ensure_ascii=False)
            print(line, file=waiting)
            ours.update(result)
            for name, value in result.get("columns", {}).items():
                theirs[name] &= theirs[name] if value is None else _types_holding(value)
        types = {name: kind for name, kind in _result_types(details, "against" in ours).items() if name in ours}
        added = {}
        for name, kinds in theirs.items():
            title = name
            while title in types:
                title += " (input)"
            kind = next((kind for kind in ("int64", "double", "bool") if kind in kinds), "string")
            types[title], added[title] = pa.type_for_alias(kind), (name, kind)
        waiting.seek(0)
        with parquet.ParquetWriter(output, pa.schema(types)) as writer:
            while lines := waiting.readlines(_GROUP_CHARACTERS):
                rows = list(map(json.loads, lines))
                for row in rows:
                    cells = row.pop("columns", {})
                    row |= {title: _cell(cells.get(name), kind) for title, (name, kind) in added.items()}
                writer.write_table(pa.Table.from_pylist(rows, writer.schema))
