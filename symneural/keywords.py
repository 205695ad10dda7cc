"""Python keywords as the command's flags."""

import difflib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import Field, fields
from typing import Any

_COLUMN_LISTS = ("text_column_names", "label_column_name", "tree_column_name", "label_levels")  # commas part them


def check_keywords(keywords: Mapping[str, Any], names: Collection[str]) -> None:
    for keyword in keywords:
        if keyword not in names:
            close = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(keyword, names, 1))
            raise TypeError(f"There is no option {keyword!r}.{close}")


def _plain(value: Any) -> Any:
    """NumPy's scalars, as a grid search gives them, as Python's."""
    return value.item() if getattr(value, "shape", None) == () else value


def _flag_value(name: str, value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if name in _COLUMN_LISTS and value is not None and not isinstance(value, str):
        return str(value) if isinstance(value, int) else ",".join(map(str, value))
    if name == "config_overrides" and isinstance(value, Mapping):
        return ",".join(f"{setting}={json.dumps(_plain(item))}" for setting, item in value.items())
    if name == "resume_from_checkpoint" and isinstance(value, bool):  # as `Trainer.train` takes it
        return str(value)
    return value


def flag_values(keywords: Mapping[str, Any], flags: Iterable[Field]) -> dict[str, Any]:
    """The values of these fields. Paths, lists of columns and a dict of `config_overrides` become the flags' strings.

    As in the command, a flag that is true by default has an opposite: `no_header=True` is `header=False`.
    """
    defaults = {item.name: item.default for item in flags}
    opposites = {f"no_{name}": name for name, default in defaults.items() if default is True}
    check_keywords(keywords, [*defaults, *opposites])
    values = {name: _flag_value(name, _plain(value)) for name, value in keywords.items()}
    for opposite in values.keys() & opposites.keys():
        if opposites[opposite] in values:
            raise TypeError(f"Give {opposites[opposite]} or {opposite}, not both.")
        values[opposites[opposite]] = not values.pop(opposite)
    return values


def training_arguments(keywords: Mapping[str, Any]) -> tuple[Any, ...]:
    """What `parse_arguments` gives for the flags of `symneural train`."""
    from .training import CLASSIFICATION_ARGUMENTS

    flags = {kind: [item for item in fields(kind) if item.init] for kind in CLASSIFICATION_ARGUMENTS}
    known = {item.name: item for items in flags.values() for item in items}
    values = flag_values(keywords, known.values())
    for name, value in values.items():
        choices = known[name].metadata.get("choices")
        if choices and isinstance(value, str) and value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return tuple(
        kind(**{item.name: values[item.name] for item in items if item.name in values}) for kind, items in flags.items()
    )
