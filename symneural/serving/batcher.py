"""Share the model's one thread between requests: small ones run together, and large ones in slices between them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from .limits import Limits

Item = dict[str, str]
Method = Callable[..., list[Any]]  # of the pipeline: it takes items, `batch_size` and options

# What a turn of the model aims at, and so about the longest that a small request waits. Shorter turns slow a large
# request down, as the model is less efficient on fewer texts.
TURN_SECONDS = 0.6
SMALL_CHARACTERS = 4096  # a turn always has room for this many


class QueueFull(Exception):
    """A request would take the queue past its limits."""


def _size(item: Item) -> int:
    return sum(map(len, item.values()))


@dataclass(eq=False)
class _Job:
    """One request's work. `answer` gets the results, and is cancelled if nobody waits for them any more."""

    method: Method
    items: list[Item]
    options: dict[str, Any]
    answer: asyncio.Future[list[Any]]
    results: dict[int, Any] = field(default_factory=dict)  # by row

    def __post_init__(self) -> None:
        self.sizes = [_size(item) for item in self.items]
        # The rows still to run, the longest first, so that each slice has texts of similar length.
        self.rows = deque(sorted(range(len(self.items)), key=lambda row: -self.sizes[row]))

    def receive(self, rows: list[int], outcome: list[Any] | Exception) -> None:
        if isinstance(outcome, Exception):
            self.answer.set_exception(outcome)
            return
        self.results.update(zip(rows, outcome, strict=True))
        if not self.rows:
            self.answer.set_result([self.results[row] for row in range(len(self.items))])


_Slices = dict[_Job, list[int]]  # the rows of each job in one turn


class Batcher:
    """Small and large requests have a queue each, and the queues take turns at the model.

    A turn runs the texts of as many requests as it has room for, if they have the same options. A request that it
    does not finish goes to the back. A lone request never waits for company. All but `_run` happens on the event loop.
    """

    def __init__(self, batch_size: int, limits: Limits) -> None:
        self._batch_size, self._limits = batch_size, limits
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="model")
        self._small: deque[_Job] = deque()
        self._large: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._room = SMALL_CHARACTERS  # in the next turn
        self.texts = self._characters = 0  # of the jobs that wait or run

    async def run(self, method: Method, items: list[Item], options: dict[str, Any]) -> list[Any]:
        """The method's results for these items, or the error that it raises for them alone.

        To cancel this is to drop the work that has not begun.
        """
        if not items:
            return []
        job = _Job(method, items, options, asyncio.get_running_loop().create_future())
        characters = sum(job.sizes)
        if self.texts + len(items) > self._limits.max_queue:
            raise QueueFull(f"The queue is full: it holds {self._limits.max_queue} texts.")
        if self._characters + characters > self._limits.max_queue_characters:
            raise QueueFull(f"The queue is full: it holds {self._limits.max_queue_characters} characters.")
        self.texts += len(items)
        self._characters += characters
        queue = self._small if len(items) <= self._batch_size and characters <= SMALL_CHARACTERS else self._large
        queue.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await job.answer
        finally:
            self.texts -= len(items)
            self._characters -= characters
            if job in queue:
                queue.remove(job)

    async def _work(self) -> None:
        """While both queues have work, each gets about half of the time."""
        self._room = SMALL_CHARACTERS
        while self._small or self._large:
            until = time.perf_counter() + TURN_SECONDS
            while self._small and time.perf_counter() < until:
                await self._turn(self._small)
            if self._large:
                await self._turn(self._large)

    async def _turn(self, queue: deque[_Job]) -> None:
        slices, began = self._take(queue), time.perf_counter()
        outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._run, slices)
        self._keep_pace(sum(job.sizes[row] for job in slices for row in slices[job]), time.perf_counter() - began)
        for (job, rows), outcome in zip(slices.items(), outcomes, strict=True):
            if not job.answer.cancelled():
                job.receive(rows, outcome)
            if not job.answer.done():
                queue.append(job)

    def _keep_pace(self, characters: int, seconds: float) -> None:
        """Fit the room to the model's speed, so that a fast device still gets full batches."""
        if characters > self._room / 2 or seconds > TURN_SECONDS:  # the time of a nearly empty turn is mostly overhead
            fitting = int(characters * TURN_SECONDS / max(seconds, 1e-6))
            self._room = max(SMALL_CHARACTERS, min(fitting, 2 * self._room))

    def _take(self, queue: deque[_Job]) -> _Slices:
        """Rows of the first job, at least one, and of the jobs like it, up to the turn's room and one batch."""
        slices: _Slices = {}
        texts, room = 0, self._room
        for job in queue:
            if (job.method, job.options) != (queue[0].method, queue[0].options):
                continue
            while job.rows and texts < self._batch_size and (job.sizes[job.rows[0]] <= room or not slices):
                row = job.rows.popleft()
                slices.setdefault(job, []).append(row)
                texts, room = texts + 1, room - job.sizes[row]
        for job in slices:
            queue.remove(job)
        return slices

    def _run(self, slices: _Slices) -> list[list[Any] | Exception]:
        """Where a batch fails, each job's slice runs again alone, so that only the one at fault gets the error."""
        first, items = next(iter(slices)), [job.items[row] for job, rows in slices.items() for row in rows]
        try:
            results = iter(first.method(items, batch_size=self._batch_size, **first.options))
            return [[next(results) for _ in rows] for rows in slices.values()]
        except Exception as error:
            if len(slices) == 1:
                return [error]
        return [self._run({job: rows})[0] for job, rows in slices.items()]
