"""Let one run at a time write to a folder. The system ends the lock with the process, however that ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...data import InputError

LOCK = ".symneural-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse at once if another process or thread has the folder. A folder that is made here and stays empty goes."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    place = folder.resolve()
    made = [path for path in (place, *place.parents) if not path.exists()]
    place.mkdir(parents=True, exist_ok=True)
    lock = FileLock(place / LOCK, blocking=False, is_singleton=True)  # so the thread that has it may enter again
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows refuses, and there filelock removes the file itself
                (place / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()
