"""Load a split of a Hub data set, with plain errors."""

from collections.abc import Sequence
from typing import Any

from ...data import InputError


def load_splits(name: str, config: str | None, *, streaming: bool = False) -> Any:
    import datasets  # slow to import

    try:
        return datasets.load_dataset(name, config, streaming=streaming)
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        raise InputError(f"--dataset_name {name}: {str(error).splitlines()[0]}") from error


def choose_split(splits: Any, asked: str | None, usual: Sequence[str] = ()) -> str | None:
    """The split that the user named, which must exist, or else the first usual one that does."""
    if asked is not None and asked not in splits:
        raise InputError(f"The data set has no split {asked!r}. It has: {', '.join(splits)}.")
    return asked or next((name for name in usual if name in splits), None)
