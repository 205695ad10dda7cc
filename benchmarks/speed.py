"""Time explained predictions and training steps beside their peers, in one run on one thread.

    pip install captum shap
    python -m benchmarks.speed [pipeline] [post-hoc] [paper] [training] [length] [streaming]

Each figure is a ratio of CPU times: the median over rounds in which the two sides take turns, with the lowest and the
highest. Trees come from models that are trained first; the peers' weights do not affect their speed.

With SYMNEURAL_DEVICE=cuda, or another accelerator, both sides run there. The times are then those of the wall clock,
the memory is the device's, and the results go to results/speed-cuda.json.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, cycle, pairwise
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_symneural.backbones.backbone import read_batch
from modeling_symneural.heads.supervision import Supervision
from modeling_symneural.structures.chart import plan_charts
from symneural.data import read_corpus
from symneural.inference import load_pipeline
from symneural.training import build_classifier

from .common import benchmark_parser, run, stored, write_rows
from .peers.encoders import ENCODER

TASKS = {
    "sst2": ("sst2/train.tsv", "sst2/dev.tsv"),
    "restaurant": ("mit/restauranttrain.bio", "mit/restauranttest.bio"),
}
ALL_TASKS = TASKS | {"banking77": ("banking77/train.csv", "banking77/test.csv")}

DEVICE = torch.device(os.environ.get("SYMNEURAL_DEVICE") or "cpu")
ON_CPU = DEVICE.type == "cpu"

Job = Callable[[], Any]


def _clock() -> float:
    if ON_CPU:
        return time.process_time()
    torch.accelerator.synchronize(DEVICE)
    return time.perf_counter()


def seconds(job: Job, clock: Callable[[], float] = _clock) -> float:
    start = clock()
    job()
    return clock() - start


def ratio(ours: Job, theirs: Job, rounds: int = 5, clock: Callable[[], float] = _clock) -> dict[str, float]:
    ours(), theirs()  # warm up
    ratios = [seconds(ours, clock) / seconds(theirs, clock) for _ in range(rounds)]
    return {"median": statistics.median(ratios), "lowest": min(ratios), "highest": max(ratios)}


def pipeline_ratio(
    ours: Callable[..., Any], theirs: Callable[..., Any], texts: Sequence[str], size: int
) -> dict[str, float]:
    """Like for like: at a batch `size` of 1 each text is a call of its own, and batches are sorted on both sides."""
    if size == 1:
        return ratio(lambda: [ours(text) for text in texts], lambda: [theirs(text) for text in texts])
    by_length = sorted(texts, key=len)  # the stock pipeline does not sort
    return ratio(partial(ours, by_length, batch_size=size), partial(theirs, by_length, batch_size=size))


def stock_pipeline(num_labels: int) -> Any:
    """Transformers' own, with all six layers of the default's encoder."""
    model = AutoModelForSequenceClassification.from_pretrained(
        ENCODER, num_labels=num_labels, problem_type="multi_label_classification"
    )
    return pipeline("text-classification", model=model, tokenizer=AutoTokenizer.from_pretrained(ENCODER), device=DEVICE)


def trained(data: Path, work: Path, name: str, preset: str, *more_flags: str) -> Path:
    """A short run with a frozen encoder, which is enough for the usual trees and spans."""
    folder = work / "-".join(["speed", name, preset, *more_flags])
    if not (folder / "config.json").exists():
        flags = f"--model_name_or_path {preset} --freeze_leaf_encoder true --max_steps 300".split()
        flags += ["--shuffle_train_dataset", "--max_train_samples", "3000", *more_flags]
        run("train", folder, "--train_file", data / ALL_TASKS[name][0], *flags)
    return folder


class Task:
    """A data set's held-out texts, our model for it with the preset `fast`, and the plain classifier."""

    def __init__(self, data: Path, work: Path, name: str) -> None:
        self.trained = partial(trained, data, work, name)
        self.folder = self.trained("fast")
        self.ours = load_pipeline(str(self.folder), str(DEVICE))
        self.config = config = self.ours.model.config
        self.examples = read_corpus(data / TASKS[name][1]).examples
        self.texts = [example.text for example in self.examples]
        self.stock = stock_pipeline(config.num_labels)
        self.plain, self.tokenizer = self.stock.model, self.stock.tokenizer

    def batches(self, count: int) -> list[dict[str, torch.Tensor]]:
        parts = (self.texts[32 * index : 32 * index + 32] for index in range(count))
        return [dict(self.tokenizer(part, padding=True, return_tensors="pt").to(DEVICE)) for part in parts]


def pipelines(task: Task) -> dict[str, Any]:
    """The preset `fast` reads two layers, and the peer six. `benchmarks.shipping` times the default."""
    sizes = ((32, 128), (1, 48))
    return {f"fast, batch {n}": pipeline_ratio(task.ours, task.stock, task.texts[:rows], n) for n, rows in sizes}


def post_hoc(task: Task) -> dict[str, Any]:
    """Their time over ours, for each text. They explain the labels that our model predicts."""
    import shap
    from captum.attr import LayerIntegratedGradients

    texts, many = task.texts[:6], task.texts[:6] * 16
    targets = [[task.config.label2id[label["label"]] for label in result["labels"]] for result in task.ours(texts)]
    gradients = LayerIntegratedGradients(lambda ids: task.plain(ids).logits, task.plain.get_input_embeddings())

    def integrated_gradients() -> None:
        for text, labels in zip(texts, targets, strict=True):
            ids = task.tokenizer(text, return_tensors="pt").input_ids.to(DEVICE)
            for label in labels:
                gradients.attribute(ids, torch.full_like(ids, task.tokenizer.mask_token_id), target=label, n_steps=50)

    @torch.no_grad()
    def predict(masked: Sequence[str]) -> Any:
        inputs = task.tokenizer(list(map(str, masked)), padding=True, return_tensors="pt")
        return task.plain(**inputs.to(DEVICE)).logits.cpu().numpy()

    partition = shap.PartitionExplainer(predict, shap.maskers.Text(task.tokenizer))
    peers: dict[str, Job] = {
        "integrated gradients": integrated_gradients,
        "SHAP": partial(partition, texts, silent=True),
    }
    ours = partial(task.ours, many, batch_size=32)
    return {
        name: {k: v * len(many) / len(texts) for k, v in ratio(job, ours, 3).items()} for name, job in peers.items()
    }


@torch.no_grad()
def paper(task: Task) -> dict[str, Any]:
    """With an untrained parser, whose trees are about as deep as random ones."""
    ours = build_classifier("paper", task.config.label_names, multi_label=task.config.multi_label)[0].eval()
    bert, batches = AutoModel.from_pretrained("google-bert/bert-base-uncased"), task.batches(2)
    ours, bert = ours.to(DEVICE), bert.to(DEVICE)
    return {"forward": ratio(lambda: [ours(**b) for b in batches], lambda: [bert(**b) for b in batches], 3)}


def _steps(model: Any, batches: Sequence[dict[str, Any]], **options: Any) -> Job:
    """Whole updates at a learning rate of 0, so that the trees stay as they are."""
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 0.0, fused=True)

    def job() -> None:
        model.train()
        for batch in batches:
            model(**batch, **options).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        model.eval()

    return job


def _planning_and_programs(model: Any, batch: dict[str, Any]) -> Job:
    """What a training step spends on planning its chart, and on the yield's recursions forwards and backwards."""
    config = model.config
    with torch.no_grad():
        result = model.symneural.encode(batch["input_ids"], batch["attention_mask"], tree=False, chart=True)
        cells = model.head(result.chart).requires_grad_()
    result.chart.log_weights.requires_grad_()
    tokens = read_batch(config.backbone_config, model.get_input_embeddings(), batch["input_ids"], None, None)
    target = Supervision(batch["labels"].bool().cpu().numpy(), None, 1.0, None)

    def job() -> None:
        plan_charts(tokens.orders(result.split_scores.cpu().numpy()), config.backbone_config.window_size)
        model.head.row_losses(config, result.chart, cells, target).sum().backward()

    return job


def training(task: Task) -> dict[str, Any]:
    """The frozen encoder runs in each step, as in a first epoch."""
    gold = torch.tensor([[name in (row.labels or ()) for name in task.config.label_names] for row in task.examples])
    batches = [
        batch | {"labels": labels.float().to(DEVICE)}
        for batch, labels in zip(task.batches(4), gold.split(32), strict=False)
    ]
    ours = _steps(task.ours.model, batches, loss_only=True)
    parts = [_planning_and_programs(task.ours.model, batch) for batch in batches]
    return {
        "step": ratio(ours, _steps(task.plain, batches), 3),
        "planning and programs": ratio(lambda: [part() for part in parts], ours),
    }


def _peak_mib(status: str) -> float:
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def peak_memory(job: Job) -> float:
    """By how much the job raises the resident memory at most, in MiB. On a CPU it needs Linux and glibc."""
    job()
    if not ON_CPU:
        torch.accelerator.reset_peak_memory_stats(DEVICE)
        held = torch.accelerator.memory_allocated(DEVICE)
        job()
        return (torch.accelerator.max_memory_allocated(DEVICE) - held) / 2**20
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_mib(Path("/proc/self/status").read_text())
    job()
    return _peak_mib(Path("/proc/self/status").read_text()) - before


def streaming(task: Task) -> dict[str, Any]:
    """The peak resident memory of `symneural explain`, in MiB, as Linux reports it."""
    code = "import sys; from symneural.cli import main; main(); print(open('/proc/self/status').read())"
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (2000, 20000):
            rows = ({"text": f"{text} {number}"} for number, text in zip(range(count), cycle(task.texts)))
            files: list[Any] = [
                "--input",
                write_rows(Path(folder) / "in.jsonl", rows),
                "--output",
                Path(folder) / "out.jsonl",
            ]
            status = subprocess.check_output(
                [sys.executable, "-c", code, "explain", str(task.folder), "--device", str(DEVICE), *files], text=True
            )
            peaks[f"{count} rows"] = _peak_mib(status)
    return peaks


def length(task: Task) -> dict[str, Any]:
    """The time and the memory for ten times the words, on the parser's trees and on chains."""
    words = list(chain.from_iterable(text.split() for text in task.texts))
    model, results = task.ours.model, {}

    def jobs(count: int, chained: bool) -> dict[str, Job]:
        inputs = dict(task.ours.tokenizer(" ".join(words[:count]), return_tensors="pt"))
        if chained:
            inputs["given_splits"] = torch.arange(inputs["input_ids"].shape[1]).float()[None]
        labelled = inputs | {"labels": torch.eye(1, task.config.num_labels)}
        return {
            "inference": torch.no_grad()(partial(model, **inputs)),
            "training": _steps(model, [labelled], loss_only=True),
        }

    for chained in (False, True):
        by_length = {count: jobs(count, chained) for count in (40, 400, 4000)}
        for mode in ("inference", "training"):
            peaks = {count: peak_memory(modes[mode]) for count, modes in by_length.items()}
            for short, long in pairwise(by_length):
                times = ratio(by_length[long][mode], by_length[short][mode], 3)
                name = f"{mode}, {'chain' if chained else 'parsed'}, from {short}"
                results[name] = times | {"memory": peaks[long] / peaks[short]}
    return results


PARTS = {
    "pipeline": (pipelines, TASKS),
    "post-hoc": (post_hoc, TASKS),
    "paper": (paper, ["sst2"]),
    "training": (training, TASKS),
    "length": (length, ["sst2"]),
    "streaming": (streaming, ["restaurant"]),
}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    results = "speed" if ON_CPU else f"speed-{DEVICE.type}"
    for name in TASKS:
        task = Task(args.data, args.work, name)
        for part in args.parts:
            measure, names = PARTS[part]
            if name in names:
                stored(results, f"{part}, {name}", partial(measure, task), args.again)


if __name__ == "__main__":
    main()
