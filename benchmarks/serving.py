"""Measure the server under load. All parts go by the wall clock, so they need two idle cores, and Linux.

    python -m benchmarks.serving [server] [sharing] [refusal] [--model FOLDER] [--before CHECKOUT]

`server`: throughput under 16 clients, and memory. `sharing`: one-text requests during a large one. `refusal`: bodies
full of faults. With `--before`, the server of that checkout runs beside ours, on the same model, which it must be able
to load. The results are stored with those of `benchmarks.shipping`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import torch

from symneural.inference import load_pipeline

from .common import benchmark_parser, stored
from .shipping import exported, sst2_texts
from .speed import ratio

CLIENTS = 16
LONG_CHARACTERS = 4000
_THIS_CHECKOUT = Path(__file__).parent.parent


class Server(NamedTuple):
    process: int
    port: int

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection("127.0.0.1", self.port))

    def memory_mib(self, kind: str = "VmRSS") -> float:
        """Resident now, or with VmHWM at its highest."""
        return int(Path(f"/proc/{self.process}/status").read_text().partition(f"{kind}:")[2].split()[0]) / 1024


@contextmanager
def _serving(model: Path, checkout: Path = _THIS_CHECKOUT) -> Iterator[Server]:
    command = [sys.executable, "-m", "symneural", "serve", str(model.resolve()), "--port", "0"]
    with subprocess.Popen(command, cwd=checkout, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            if not (line := process.stderr.readline()).startswith("Serving on"):
                raise RuntimeError(f"The server did not start: {line}")
            server = Server(process.pid, int(line.rpartition(":")[2]))
            _seconds_for(server, {"inputs": "a fine film"})  # warm up
            yield server
        finally:
            process.terminate()


def _post(connection: HTTPConnection, body: Any, statuses: Sequence[int] = (200,)) -> float:
    """The seconds until the whole answer has come."""
    data = json.dumps(body, separators=(",", ":")).encode()
    began = time.perf_counter()
    connection.request("POST", "/", data, {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status not in statuses:
        raise RuntimeError(f"The server answered {response.status}: {answer[:200]!r}")
    return time.perf_counter() - began


def _seconds_for(server: Server, body: Any, statuses: Sequence[int] = (200,)) -> float:
    with server.connect() as connection:
        return _post(connection, body, statuses)


def _load(server: Server, texts: Sequence[str]) -> None:
    """Each client sends one text in a request, and one request at a time."""

    def client(part: Sequence[str]) -> None:
        with server.connect() as connection:
            for text in part:
                _post(connection, {"inputs": text})

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(client, (texts[first::CLIENTS] for first in range(CLIENTS))))


def throughput(args: argparse.Namespace) -> dict[str, Any]:
    """Ten stages of requests. The same texts of the first three are also timed in direct calls, turn by turn."""
    texts, size = sst2_texts(args, args.requests), args.requests // 10
    direct = load_pipeline(str(args.model))
    memory: dict[str, float] = {}  # by the number of requests so far
    stages = [texts[first : first + size] for first in range(0, 10 * size, size)]

    def call(part: Sequence[str]) -> None:
        for first in range(0, len(part), CLIENTS):
            direct(part[first : first + CLIENTS], batch_size=CLIENTS)

    with _serving(args.model) as server:

        def request(part: Sequence[str]) -> None:
            _load(server, part)
            memory[f"{(len(memory) + 1) * size:05}"] = server.memory_mib()

        called, requested = iter(stages), iter(stages)
        result = {
            "throughput": ratio(lambda: call(next(called)), lambda: request(next(requested)), 3, time.perf_counter)
        }
        for part in requested:
            request(part)
        if args.before:
            with _serving(args.model, args.before) as earlier:
                loads = partial(_load, earlier, stages[0]), partial(_load, server, stages[0])
                result["throughput_to_before"] = ratio(*loads, 5, time.perf_counter)
    return result | {"memory": memory}


def sharing(args: argparse.Namespace) -> dict[str, Any]:
    """The large request alone, and then while another client sends one text after another with no pause."""
    sentences = sst2_texts(args, 100 * args.long_texts)
    texts = [" ".join(sentences[first : first + 100])[:LONG_CHARACTERS] for first in range(0, len(sentences), 100)]
    large, seconds, waits = {"inputs": texts}, {}, []
    with _serving(args.model) as server, ThreadPoolExecutor(1) as pool:
        seconds["alone"] = _seconds_for(server, large)
        running, small = pool.submit(_seconds_for, server, large), cycle(sentences)
        while not running.done():
            waits.append(_seconds_for(server, {"inputs": next(small)}))
        seconds["shared"] = running.result()
    if args.before:
        with _serving(args.model, args.before) as earlier:
            seconds["before"] = _seconds_for(earlier, large)
    return {
        "characters": sum(map(len, texts)),
        "large_seconds": seconds,
        "slowdown": seconds["shared"] / seconds.get("before", seconds["alone"]),
        "small_seconds": {"count": len(waits), "median": statistics.median(waits), "highest": max(waits)},
    }


def refusal(args: argparse.Namespace) -> dict[str, Any]:
    """The longest of five waits for each body, all of which are just under the limit on size."""
    keys = dict.fromkeys(map(str, range(90_000)), 2)
    bodies = {
        "500,000 numbers": {"inputs": [0] * 500_000},
        "340,000 lists": {"inputs": [[]] * 340_000},
        "90,000 unknown keys": {"inputs": keys},
        "90,000 wrong thresholds": {"inputs": "a", "parameters": {"threshold": keys}},
    }
    with _serving(args.model) as server:
        peak = server.memory_mib("VmHWM")
        waits = {name: max(_seconds_for(server, body, (413, 422)) for _ in range(5)) for name, body in bodies.items()}
        return {"seconds": waits, "added_mib": server.memory_mib("VmHWM") - peak}


PARTS = {"server": throughput, "sharing": sharing, "refusal": refusal}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--model", type=Path, help="by default the int8 export of an SST-2 model")
    parser.add_argument("--before", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--requests", type=int, default=20000, help="for the part `server`")
    parser.add_argument("--long_texts", type=int, default=256, help="for the part `sharing`")
    args = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}  # also for the processes that it starts
    torch.set_num_threads(1)
    args.model = args.model or exported(args, "default")
    for part in args.parts:
        stored("shipping", part, partial(PARTS[part], args), args.again)


if __name__ == "__main__":
    main()
