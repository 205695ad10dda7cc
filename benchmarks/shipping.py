"""Measure exports and two processes of `explain`, each beside its peer in one run.

    python -m benchmarks.shipping [time] [start] [agreement] [processes]

`time` and `start` are ratios of CPU times on one thread. `processes` goes by the wall clock, so it needs two idle
cores. In `time` the peers are plain classifiers with all six layers of MiniLM.
"""

import argparse
import copy
import io
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch

from symneural.cli import main as symneural
from symneural.data import read_corpus
from symneural.exporting.writing import write_export
from symneural.inference import load_pipeline

from .common import benchmark_parser, stored, write_rows
from .peers.int8 import Int8Peer
from .speed import ALL_TASKS, pipeline_ratio, ratio, stock_pipeline, trained

_TIMED, _TIMED_TEXTS = ("sst2", "banking77"), 192
_FIRST_RESULT = "import sys, symneural; symneural.load(sys.argv[1], device='cpu')(sys.argv[2])"


def exported(args: argparse.Namespace, preset: str) -> Path:
    """The int8 export of an SST-2 model."""
    checkpoint = trained(args.data, args.work, "sst2", preset)
    folder = checkpoint.with_name(f"{checkpoint.name}-int8")
    if not folder.exists():
        symneural(["export", str(checkpoint), str(folder), "--int8"])
    return folder


def sst2_texts(args: argparse.Namespace, count: int) -> list[str]:
    return list(islice(cycle(row.text for row in read_corpus(args.data / ALL_TASKS["sst2"][1]).examples), count))


def _times_of(checkpoint: Path, peer: Int8Peer, texts: list[str]) -> dict[str, Any]:
    in_torch, singles = load_pipeline(str(checkpoint), "cpu"), texts[::4]
    config = in_torch.model.config
    with tempfile.TemporaryDirectory() as folder:
        write_export(copy.deepcopy(in_torch.model), in_torch.tokenizer, Path(folder), int8=True)  # it changes the model
        export = load_pipeline(folder)
    results = {
        "int8, batch 1": pipeline_ratio(export, peer, singles, 1),
        "int8, batch 32": pipeline_ratio(export, peer, texts, 32),
        "PyTorch, batch 1": pipeline_ratio(in_torch, stock_pipeline(config.num_labels), singles[::2], 1),
    }
    return {f"{config.backbone_config.tapped_layers[-1]} layers, {name}": result for name, result in results.items()}


def times(args: argparse.Namespace) -> dict[str, Any]:
    """On texts from all over each held-out split."""
    peer = Int8Peer(args.work / "int8-peer")
    results: dict[str, Any] = {}
    for name in _TIMED:
        texts = [row.text for row in read_corpus(args.data / ALL_TASKS[name][1]).examples]
        texts, results[name] = texts[:: len(texts) // _TIMED_TEXTS][:_TIMED_TEXTS], {}
        for flags in ([], ["--leaf_layers", "3"]):
            results[name] |= _times_of(trained(args.data, args.work, name, "default", *flags), peer, texts)
    return results


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def start(args: argparse.Namespace) -> dict[str, Any]:
    ours, theirs = (
        partial(subprocess.run, [sys.executable, "-c", _FIRST_RESULT, str(folder), "a fine film"], check=True)
        for folder in (exported(args, "default"), trained(args.data, args.work, "sst2", "default"))
    )
    return ratio(ours, theirs, 3, _children_seconds)


def agreement(args: argparse.Namespace) -> dict[str, Any]:
    """What `symneural export --data` prints for the test split."""
    results = {}
    for name in ("restaurant", "banking77"):
        checkpoint, test = trained(args.data, args.work, name, "default"), args.data / ALL_TASKS[name][1]
        for kind, flags in (("float", []), ("int8", ["--int8"])):
            with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as output:
                symneural(["export", str(checkpoint), folder, "--data", str(test), "--json", *flags])
            results[f"{name}, {kind}"] = json.loads(output.getvalue())
    return results


def processes(args: argparse.Namespace) -> dict[str, Any]:
    """The whole command on the checkpoint, its start included."""
    model = trained(args.data, args.work, "sst2", "default")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", port]
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        rows = write_rows(Path(folder) / "in.jsonl", ({"text": text} for text in sst2_texts(args, args.rows)))
        explain = ["-m", "symneural", "explain", model, "--device", "cpu", "--input", rows]
        for name, launcher in (("one", []), ("two", launch)):
            command = [sys.executable, *launcher, *explain, "--output", Path(folder) / f"{name}.jsonl"]
            began = time.perf_counter()
            subprocess.run(list(map(str, command)), check=True)
            seconds[name] = time.perf_counter() - began
    return {"rows": args.rows, "seconds": seconds, "speed": seconds["one"] / seconds["two"]}


PARTS = {"time": times, "start": start, "agreement": agreement, "processes": processes}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--rows", type=int, default=20000, help="for the part `processes`")
    args = parser.parse_args()
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}  # also for the processes that it starts
    torch.set_num_threads(1)
    for part in args.parts:
        stored("shipping", part, partial(PARTS[part], args), args.again)


if __name__ == "__main__":
    main()
