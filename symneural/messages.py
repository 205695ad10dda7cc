"""The tools log what they understand and decide, and warn of what needs a look. Here a caller can have both shown."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .rendering.plain import printable

_showing = threading.Lock()


class ModelWarning(UserWarning):
    """The work went through, but the model needs a look."""


class _Escaping(logging.Formatter):
    """Labels and paths in a message stay text."""

    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


@contextmanager
def showing_log(show: bool = True) -> Iterator[None]:
    """Send the log to standard error, and nowhere else. Inside another such block it changes nothing."""
    if not show or not _showing.acquire(blocking=False):
        yield
        return
    logger, handler = logging.getLogger("symneural"), logging.StreamHandler()
    level, propagate = logger.level, logger.propagate
    handler.setFormatter(_Escaping())
    logger.addHandler(handler)
    logger.setLevel(level or logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
        _showing.release()


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each `ModelWarning` as a line of its own, without the place in our code."""
    with warnings.catch_warnings(action="always", category=ModelWarning):
        show_other = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
            if issubclass(category, ModelWarning):
                print(printable(f"Warning: {message}", keep="\n"), file=sys.stderr, flush=True)
            else:
                show_other(message, category, *place, **options)

        warnings.showwarning = show
        yield
