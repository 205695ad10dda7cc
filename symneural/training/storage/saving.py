"""Save a model whole or not at all, in place of the one that its folder holds."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .own_files import CARD, RUN_REPORTS, model_files, report_files
from .replacing import replacing


@contextmanager
def replacing_model(folder: str | Path, outdated: Iterable[str] = RUN_REPORTS) -> Iterator[Path]:
    """Give a folder to write a whole model into, which then takes the place of the model in `folder`.

    Other files in `folder` stay, but for the `outdated` reports, which go with the old model.
    """
    card = Path(folder) / CARD

    def old_files(folder: Path) -> set[str]:
        return model_files(folder) | report_files(folder) & set(outdated) | ({CARD} if card.is_file() else set())

    with replacing(Path(folder), old_files) as draft:
        if card.is_file():  # saving keeps a card that is the user's own
            shutil.copyfile(card, draft / CARD)
        yield draft


def save_model(model: Any, tokenizer: Any, folder: str | Path, *, outdated: Iterable[str] = RUN_REPORTS) -> None:
    """Save a model and its tokenizer, all or nothing. `outdated=()` keeps the reports of the run that trained it."""
    with replacing_model(folder, outdated) as draft:
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
