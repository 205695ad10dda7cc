"""Measure exports and two processes of `explain`, each beside its peer in one run.

    python -m benchmarks.shipping [time] [length] [start] [agreement] [processes]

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
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import torch

from symneural.cli import main as symneural
from symneural.data import read_corpus
from symneural.exporting.writing import write_export
from symneural.inference import load_pipeline

from .common import benchmark_parser, stored, write_examples, write_rows
from .cuts import CUTS
from .everyday import default_model
from .peers.int8 import Int8Peer
from .speed import ALL_TASKS, peak_memory, pipeline_ratio, ratio, stock_pipeline, trained

_TIMED, _LONGEST_TIMED = {"tweets": 384, "banking77": 384, "yelp": 64}, 1800  # texts; characters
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


def _int8_export(in_torch: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        write_export(copy.deepcopy(in_torch.model), in_torch.tokenizer, Path(folder), int8=True)  # it changes the model
        return load_pipeline(folder)


def times(args: argparse.Namespace) -> dict[str, Any]:
    """The models of `benchmarks.everyday`, on their test texts. The peer gets only those that fit its positions."""
    peer, results = Int8Peer(args.work / "int8-peer"), {}
    for name, count in _TIMED.items():
        in_torch = default_model(args, name)
        texts = [row.text for row in CUTS[name](args.data).test if len(row.text) < _LONGEST_TIMED][:count]
        export, stock = _int8_export(in_torch), stock_pipeline(in_torch.model.config.num_labels)
        results[name] = {
            "int8, batch 32": pipeline_ratio(export, peer, texts, 32),
            "int8, batch 1": pipeline_ratio(export, peer, texts[::4], 1),
            "PyTorch, batch 32": pipeline_ratio(in_torch, stock, texts[::2], 32),
            "PyTorch, batch 1": pipeline_ratio(in_torch, stock, texts[::8], 1),
        }
    return results


def length(args: argparse.Namespace) -> dict[str, Any]:
    """The time and the memory for one text of ten times the words, from a usual review up to the limit."""
    in_torch, results = default_model(args, "yelp"), {}
    words = " ".join(row.text for row in CUTS["yelp"](args.data).test).split()
    for name, explain in (("PyTorch", in_torch), ("int8", _int8_export(in_torch))):
        jobs = {count: partial(explain, " ".join(words[:count])) for count in (120, 1200, 12000)}
        peaks = {count: peak_memory(job) for count, job in jobs.items()}
        for short, long in pairwise(jobs):
            results[f"{name}, {long} words"] = ratio(jobs[long], jobs[short], 3) | {"MiB": peaks[long]}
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
    """What `symneural export --data` prints for the test rows."""
    results = {}
    for name in ("tweets", "banking77"):
        checkpoint = default_model(args, name).model.name_or_path
        test = write_examples(args.work / f"{name}-test", CUTS[name](args.data).test)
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


PARTS = {"time": times, "length": length, "start": start, "agreement": agreement, "processes": processes}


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
