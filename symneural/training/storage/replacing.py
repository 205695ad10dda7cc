"""Replace the model in a folder, so that it holds the whole old model or the whole new one at every moment.

A model is many files, and the folder itself cannot be swapped: it may be a mount point or someone's working directory,
and it holds other things. So the switch goes through one symbolic link, in a hidden folder inside it:

1. The new files are written to `new/`, and the old ones are hard-linked or copied into `old/`, where `current` points.
2. Each of the model's names in the folder becomes a link to `current/NAME`, which changes nothing for a reader.
3. One rename points `current` to `new`.
4. Each link gives way to the file that it points to, and the hidden folder goes.

Without symbolic links, config.json goes first, the other files are replaced one by one, and the new config.json comes
last. So no mixture loads, and until that last step `old/` can put the old model back.

`_settle` is step 4. It also finishes or undoes a switch that failed or was killed.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .locking import locked
from .own_files import CONFIG, refuse_to_overwrite
from .write_errors import WriteError, naming_failed_writes

_WORK = Path(".symneural-saving")
_OLD, _NEW, _CURRENT = _WORK / "old", _WORK / "new", _WORK / "current"
_INCOMING = _WORK / "incoming"  # the names of the new files, while they are moved in one by one
_READ_AND_WRITE = 0o666


def _config_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == CONFIG, name))


def _duplicate(source: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(source.resolve())
    except OSError:
        shutil.copy(source, copy)


def _can_link(folder: Path) -> bool:
    if os.name != "posix":  # Windows cannot rename over a link to a folder
        return False
    try:
        (folder / _CURRENT).symlink_to(_OLD.name, target_is_directory=True)
    except OSError:
        return False
    return True


def _point(folder: Path, name: str | Path, target: Path) -> None:
    """Make the name a symbolic link in one step, whatever it was."""
    (folder / _WORK / "link").symlink_to(target)
    (folder / _WORK / "link").replace(folder / name)


def _switch(folder: Path, old: set[str], new: set[str]) -> None:
    (folder / _OLD).mkdir()
    for name in old:
        _duplicate(folder / name, folder / _OLD / name)
    if _can_link(folder):
        for name in sorted(old | new):
            _point(folder, name, _CURRENT / name)
        _point(folder, _CURRENT, Path(_NEW.name))
        return
    (folder / _INCOMING).write_text("\n".join(new), encoding="utf-8")
    for name in sorted(old - new | old & {CONFIG}, key=lambda name: name != CONFIG):
        (folder / name).unlink()
    for name in _config_last(new):
        (folder / _NEW / name).replace(folder / name)


def _put_back(folder: Path) -> None:
    """Undo a switch without links. A file that it has not reached is left alone, as that one may be open."""
    for name in (folder / _INCOMING).read_text(encoding="utf-8").splitlines():
        if not (folder / _NEW / name).exists():
            (folder / name).unlink(missing_ok=True)
    for name in _config_last(path.name for path in (folder / _OLD).iterdir()):
        if not (folder / name).exists():
            (folder / _WORK / "copy").unlink(missing_ok=True)
            _duplicate(folder / _OLD / name, folder / _WORK / "copy")
            (folder / _WORK / "copy").rename(folder / name)


def _settle(folder: Path) -> None:
    if not (folder / _WORK).exists():
        return
    if (folder / _INCOMING).exists():
        if not (folder / CONFIG).exists():
            _put_back(folder)
        (folder / _INCOMING).unlink()
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.readlink() == _CURRENT / path.name:
            if path.exists():
                (folder / _CURRENT / path.name).replace(path)
            else:
                path.unlink()
    shutil.rmtree(folder / _WORK)


def _flush(draft: Path, modes_from: Path | None) -> None:
    usual = draft.stat().st_mode & _READ_AND_WRITE  # what the umask allows; safetensors writes 0600
    for path in draft.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(PermissionError):  # some mounts have no modes
            if modes_from and (modes_from / path.name).exists():
                shutil.copymode(modes_from / path.name, path)
            else:
                path.chmod(usual)


def old_model_note(folder: Path) -> str:
    """The end of the message of a run that did not replace the model, if there is one."""
    if (folder / CONFIG).exists():
        return f" {folder} still holds the old model."
    if (folder / _OLD / CONFIG).exists():
        return f" The old model is whole in {folder / _OLD}. The next run that writes to {folder} puts it back."
    return ""


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Have the folder to oneself, without what a killed run left half done."""
    with locked(folder):
        with naming_failed_writes(folder):
            _settle(folder)
        yield


@contextmanager
def replacing(folder: Path, old_files: Callable[[Path], set[str]], *, keep_modes: bool = False) -> Iterator[Path]:
    """Give a folder to write a whole model into, whose files then take the place of `old_files(folder)`.

    No other file is touched. With `keep_modes`, a new file gets the mode of the one that it replaces.
    """
    draft, switched = folder / _NEW, False
    with holding(folder):
        try:
            try:
                with naming_failed_writes(folder, draft):
                    draft.mkdir(parents=True)
                    yield draft
                    old, new = old_files(folder), {path.name for path in draft.iterdir()}
                    refuse_to_overwrite(folder, new - old)
                    _flush(draft, folder if keep_modes else None)
                    _switch(folder, old, new)
                    switched = True
            finally:
                with naming_failed_writes(folder):
                    _settle(folder)
        except WriteError as error:
            outcome = f" {folder} holds the new model all the same." if switched else old_model_note(folder)
            raise WriteError(f"{error}{outcome}") from error.__cause__
