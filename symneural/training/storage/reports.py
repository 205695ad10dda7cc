"""A run's scores and predictions, which are kept in memory until they can appear with its model."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...data import Example
from .own_files import ALL_RESULTS, PREDICTIONS

_TEXTS = ("text", "text_pair")
_DRAFT = ".symneural-report"


def _without_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_texts(item) for key, item in value.items() if key not in _TEXTS}
    return list(map(_without_texts, value)) if isinstance(value, list) else value


def _write(path: Path, lines: Iterable[str]) -> None:
    draft = path.with_name(_DRAFT)
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass
class Reports:
    """The files of `Trainer.save_metrics`, and predictions.jsonl."""

    metrics: dict[str, Mapping[str, float]] = field(default_factory=dict)  # by split
    predictions: list[dict[str, Any]] = field(default_factory=list)

    def add_predictions(self, examples: Sequence[Example], results: Sequence[dict[str, Any]]) -> None:
        """People share a model by its folder, so a row's `index` and the spans' offsets stand for the words."""
        for position, (example, result) in enumerate(zip(examples, results, strict=True)):
            self.predictions.append({"index": example.index_or(position)} | _without_texts(result))

    def write(self, folder: Path) -> None:
        """Each file appears whole. The scores join those that all_results.json already has."""
        path = folder / ALL_RESULTS
        joined = json.loads(path.read_bytes()) if path.is_file() else {}
        for split, metrics in self.metrics.items():
            joined.update(metrics)
            for name, values in ((f"{split}_results.json", metrics), (ALL_RESULTS, joined)):
                _write(folder / name, [json.dumps(values, indent=4, sort_keys=True)])
        if self.predictions:
            _write(folder / PREDICTIONS, map(json.dumps, self.predictions))
