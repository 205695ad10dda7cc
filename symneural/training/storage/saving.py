"""Replace the model in a folder, so that it holds the whole old model or the whole new one at every moment.

A model is many files, and the folder itself cannot be swapped: it may be a mount point or someone's working directory,
and it holds other things. So the switch goes through one symbolic link, in a hidden folder inside it:

1. The new files are written to `new/`, and the old ones are hard-linked into `old/`. `current` points to `old`.
2. Each of the model's names in the folder becomes a link to `current/NAME`, which changes nothing for a reader.
3. One rename points `current` to `new`.
4. Each link gives way to the file that it points to, and the hidden folder goes.

Step 4 also tidies up after a save that failed or was killed, whichever way `current` points.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.dynamic_module_utils import get_relative_import_files

_WORK = ".symneural-saving"
_CURRENT = Path(_WORK) / "current"
# What a loader would read if the old model had it and the new one has not.
_LOADED = (
    "model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors", "pytorch_model.bin",
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
)  # fmt: skip
# What a run says of its model, and is untrue of another.
RUN_REPORTS = (
    "all_results.json", "train_results.json", "eval_results.json", "predict_results.json", "predictions.jsonl",
    "trainer_state.json", "training_args.bin",
)  # fmt: skip
_READ_AND_WRITE = 0o666


def _failed_file(error: Exception, folder: Path) -> str | None:
    """The file that an error of writing is about, or `None` for any other error. Few of the libraries say."""
    if isinstance(error, SafetensorError):
        return "model.safetensors"
    if isinstance(error, OSError):
        if error.filename:
            return Path(error.filename).name
        last = max(folder.glob("*"), key=lambda path: path.lstat().st_mtime_ns, default=None)
        return last.name if last else ""
    if isinstance(error, RuntimeError) and "inline_container" in str(error):  # torch.save, whose one large file this is
        return "optimizer.pt"
    return "tokenizer.json" if type(error) is Exception and "os error" in str(error) else None


class WriteError(OSError):
    """A file could not be written. The message names it."""


@contextmanager
def naming_failed_writes(folder: Path, draft: Path | None = None) -> Iterator[None]:
    """Turn any library's failure to write into one plain error. `draft` is where `folder`'s files are written first."""
    try:
        yield
    except WriteError:
        raise
    except Exception as error:
        if (name := _failed_file(error, draft or folder)) is None:
            raise
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        reason = "the disk is full, or the file is too large" if isinstance(error, RuntimeError) else reason
        raise WriteError(f"Cannot write {folder if name == _WORK else folder / name}: {reason}.") from error


def _old_files(folder: Path, outdated: Iterable[str]) -> set[str]:
    """The files of the model in the folder, with the code that its config names."""
    if not (folder / "config.json").is_file():
        return set()
    names = {path.name for pattern in (*_LOADED, *outdated) for path in folder.glob(pattern)}
    with suppress(OSError, ValueError, KeyError):  # a damaged model can be replaced too
        config = json.loads((folder / "config.json").read_bytes())
        for module in {reference.partition(".")[0] for reference in config["auto_map"].values()}:
            names |= {f"{module}.py", *(Path(path).name for path in get_relative_import_files(folder / f"{module}.py"))}
    return names


def _point(link: Path, target: Path, work: Path) -> None:
    """Make `link` a symbolic link in one step, whatever it was."""
    (work / "link").symlink_to(target)
    (work / "link").replace(link)


def _keep_old(folder: Path, names: Iterable[str]) -> bool:
    """Step 1. False where the file system has no links."""
    work = folder / _WORK
    (work / "old").mkdir()
    try:
        (folder / _CURRENT).symlink_to("old", target_is_directory=True)
        for name in names:
            if (folder / name).exists():
                (work / "old" / name).hardlink_to((folder / name).resolve())
    except OSError:
        return False
    return True


def _switch(folder: Path, names: set[str]) -> None:
    work = folder / _WORK
    if os.name == "posix" and _keep_old(folder, names):  # Windows cannot rename over a link to a folder
        for name in sorted(names):
            _point(folder / name, _CURRENT / name, work)
        _point(folder / _CURRENT, Path("new"), work)
        return
    # Without links there is a moment with no model, but never a mix: nothing loads until config.json is back.
    (folder / "config.json").unlink(missing_ok=True)
    for name in sorted(names, key=lambda name: name == "config.json"):
        if (work / "new" / name).exists():
            (work / "new" / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


def _settle(folder: Path) -> None:
    """Step 4."""
    if not (folder / _WORK).exists():
        return
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.readlink() == _CURRENT / path.name:
            if path.exists():
                (folder / _CURRENT / path.name).replace(path)
            else:
                path.unlink()
    shutil.rmtree(folder / _WORK)


@contextmanager
def replacing_model(folder: str | Path, outdated: Iterable[str] = RUN_REPORTS) -> Iterator[Path]:
    """Give a folder to write a whole model into, which then takes the place of the model in `folder`.

    Other files in `folder` stay, but for the `outdated` ones, which go with the old model.
    """
    folder = Path(folder)
    draft = folder / _WORK / "new"
    try:
        with naming_failed_writes(folder, draft):
            _settle(folder)
            draft.mkdir(parents=True)
            if (folder / "README.md").is_file():  # saving keeps a card that is the user's own
                shutil.copyfile(folder / "README.md", draft / "README.md")
            yield draft
            mode = draft.stat().st_mode & _READ_AND_WRITE  # what the umask allows; safetensors writes 0600
            for path in draft.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
                with suppress(PermissionError):  # some mounts have no modes
                    path.chmod(mode)
            _switch(folder, {path.name for path in draft.iterdir()} | _old_files(folder, outdated))
    finally:
        _settle(folder)


def save_model(model: Any, tokenizer: Any, folder: str | Path, *, outdated: Iterable[str] = RUN_REPORTS) -> None:
    """Save a model and its tokenizer, all or nothing. `outdated=()` keeps the reports of the run that trained it."""
    with replacing_model(folder, outdated) as draft:
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
