"""What a server takes on before it refuses a request."""

from dataclasses import dataclass

_QUEUED_BODIES = 16  # the queue holds the characters of this many of the largest requests


@dataclass(frozen=True)
class Limits:
    """The bounds on one request, and on all that wait."""

    max_body_bytes: int = 2**20  # ten texts of the most tokens that a model reads
    max_texts: int = 256  # in one request
    max_queue: int = 2048  # texts that wait or run, of all requests

    def __post_init__(self) -> None:
        if self.max_queue < self.max_texts:
            raise ValueError(
                f"--max_queue {self.max_queue} has no room for one request of --max_texts {self.max_texts}."
            )

    @property
    def max_queue_characters(self) -> int:
        return _QUEUED_BODIES * self.max_body_bytes
