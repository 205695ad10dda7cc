"""Turn any library's failure to write a file into one plain error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError


class WriteError(OSError):
    """A file could not be written. The message names it."""


def _failed_file(error: Exception, folder: Path) -> str | None:
    """The file that an error of writing is about, or `None` for any other error. Few of the libraries say."""
    if isinstance(error, SafetensorError):
        return "model.safetensors"
    if isinstance(error, OSError):
        if named := error.filename2 or error.filename:
            return Path(named).name
        last = max(folder.glob("*"), key=lambda path: path.lstat().st_mtime_ns, default=None)
        return last.name if last else ""
    if isinstance(error, RuntimeError) and "inline_container" in str(error):  # torch.save, whose one large file this is
        return "optimizer.pt"
    return "tokenizer.json" if type(error) is Exception and "os error" in str(error) else None


@contextmanager
def naming_failed_writes(folder: Path, draft: Path | None = None) -> Iterator[None]:
    """Raise a `WriteError` in place of a library's. `draft` is where `folder`'s files are written first."""
    try:
        yield
    except WriteError:
        raise
    except Exception as error:
        if (name := _failed_file(error, draft or folder)) is None:
            raise
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        reason = "the disk is full, or the file is too large" if isinstance(error, RuntimeError) else reason
        raise WriteError(f"Cannot write {folder if name.startswith('.') else folder / name}: {reason}.") from error
