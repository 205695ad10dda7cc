"""End a user's mistake, or a lack of memory, with one plain message."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..messages import plain_warnings, showing_log
from ..rendering.plain import printable

# Torch has an exception class for this only on some accelerators. Elsewhere it raises RuntimeError with these words.
_NO_MEMORY = re.compile(
    "out of memory|can't allocate memory|Cannot allocate memory|not enough memory|bad_alloc"
    "|No executable batch size"  # --auto_find_batch_size has come down to 0
)
_TRAINING = (
    "Lower --max_tokens_per_pass, --per_device_train_batch_size, --per_device_eval_batch_size or --max_seq_length, "
    "pass --gradient_checkpointing, or take fewer rows with --max_train_samples."
)
_RUNNING = "Lower --batch_size, or pass --device cpu if the accelerator is full."
_ADVICE = {
    "train": _TRAINING,
    "demo": _TRAINING,
    "pretrain": "Lower --max_batch_tokens or --max_seq_length, or read the text with --streaming.",
    **dict.fromkeys(("explain", "evaluate", "tune", "export", "mine", "themes", "parse", "audit", "compare"), _RUNNING),
}
_NO_FLAG_HELPS = "Close other programs, or use a machine with more."


def _out_of_memory(error: BaseException | None) -> bool:
    """Whether the error, or one that it was raised from, is a failed allocation."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (isinstance(error, RuntimeError) and _NO_MEMORY.search(str(error)) is not None)
        or _out_of_memory(error.__cause__)
    )


@contextmanager
def plain_errors(command: str = "train") -> Iterator[None]:
    """Speak as a command: show the log and the warnings, and exit with one line in place of a traceback.

    With SYMNEURAL_DEBUG set, the traceback stays. Advice names `command`'s flags.
    """
    try:
        with showing_log(), plain_warnings():
            yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if os.environ.get("SYMNEURAL_DEBUG"):
            raise
        if _out_of_memory(error):
            message = f"Out of memory. {_ADVICE.get(command, _NO_FLAG_HELPS)}"
        elif isinstance(error, ValueError | OSError | ImportError):
            message = " ".join(str(error).splitlines())
        else:
            raise
        print(f"symneural: {printable(message)}", file=sys.stderr)
        sys.exit(2)
