"""Tell the user what a run has understood or decided. Only the first process speaks, and users' text stays text."""

import logging
import warnings
from typing import Any

from ..messages import ModelWarning
from ..rendering.plain import printable

logger = logging.getLogger("symneural.training")


def say(args: Any, message: str) -> None:
    if args.process_index == 0:
        logger.info(printable(message, keep="\n"))


def warn(args: Any, message: str) -> None:
    """For what the user should act on."""
    if args.process_index == 0:
        warnings.warn(printable(message, keep="\n"), ModelWarning, stacklevel=2)
