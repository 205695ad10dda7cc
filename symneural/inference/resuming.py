"""Keep a long run's results on disk as they come, so that the same command goes on where an interrupted one stopped.

The record holds the pipeline's results, not the output, so it serves every format. In SQLite it outlasts a kill.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .. import __version__
from ..data import InputError
from ..model_version import file_stamps, hub_commit

_KEY_BYTES = 16
_FASTEST = 1  # zlib's level


def model_identity(name: str) -> str:
    """What changes when the model that was just loaded under this name does."""
    return json.dumps([__version__, hub_commit(name) or file_stamps(name)])


def _packed(result: Any) -> bytes:
    """A span's vector is stored as a list."""
    return zlib.compress(json.dumps(result, default=lambda vector: vector.tolist()).encode(), _FASTEST)


class RecordedPipeline:
    """Stands for a pipeline that takes lists. The n-th result is reused if model, options and input are the same."""

    def __init__(self, pipeline: Any, record: sqlite3.Connection, identity: str) -> None:
        self._pipeline, self._record, self._identity = pipeline, record, identity
        self.model, self.processes = pipeline.model, getattr(pipeline, "processes", 1)
        self.asked = self.reused = 0

    def __call__(self, inputs: list[Any], *, batch_size: int, **options: Any) -> list[Any]:
        return self._run("__call__", inputs, batch_size, options)

    def probabilities(self, inputs: list[Any], *, batch_size: int, **options: Any) -> list[Any]:
        return self._run("probabilities", inputs, batch_size, options)

    def _run(self, method: str, inputs: list[Any], batch_size: int, options: dict[str, Any]) -> list[Any]:
        rows = dict(enumerate(inputs, self.asked))
        call = json.dumps([self._identity, method, options], sort_keys=True)
        keys = {
            row: hashlib.sha256((call + json.dumps(item)).encode()).digest()[:_KEY_BYTES] for row, item in rows.items()
        }
        kept = self._record.execute("SELECT * FROM results WHERE row >= ? LIMIT ?", (self.asked, len(rows)))
        results = {row: json.loads(zlib.decompress(result)) for row, key, result in kept if keys.get(row) == key}
        self.asked += len(rows)
        self.reused += len(results)
        if missing := [row for row in rows if row not in results]:
            found = getattr(self._pipeline, method)([rows[row] for row in missing], batch_size=batch_size, **options)
            results.update(zip(missing, found, strict=True))
            with self._record:  # one transaction
                self._record.executemany(
                    "REPLACE INTO results VALUES (?, ?, ?)",
                    ((row, keys[row], _packed(results[row])) for row in missing),
                )
        return [results[row] for row in rows]


@contextmanager
def recorded(pipeline: Any, output: Path, identity: str) -> Iterator[RecordedPipeline]:
    """Record in a hidden file beside `output`, which goes when the run ends well. One run holds it at a time."""
    path = output.with_name(f".{output.name}.progress")
    worth_keeping = True
    try:
        with closing(sqlite3.connect(path, timeout=0)) as record:
            record.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS results (row INTEGER PRIMARY KEY, key BLOB, result BLOB); COMMIT;"
            )
            worth_keeping = record.execute("SELECT 1 FROM results LIMIT 1").fetchone() is not None
            before = record.total_changes
            try:
                yield RecordedPipeline(pipeline, record, identity)
            except BaseException:
                worth_keeping |= record.total_changes > before
                raise
            worth_keeping = False
    except (sqlite3.Error, zlib.error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(f"--output {output}: another run is writing it.") from error
        raise InputError(f"{path}, the record of this run's progress: {error}. --no_resume does without it.") from error
    finally:
        if not worth_keeping:
            path.unlink(missing_ok=True)
