"""Time explained predictions and training steps beside their peers, in one run on one thread.

    pip install captum shap
    python -m benchmarks.speed [pipeline] [post-hoc] [paper] [training] [length]

Each figure is a ratio of CPU times: the median over rounds in which the two sides take turns, with the lowest and the
highest. Trees come from models that are trained first; the peers' weights do not affect their speed.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_symneural.cli.common import load_pipeline
from modeling_symneural.data import read_corpus
from modeling_symneural.training import build_classifier

from .common import benchmark_parser, run, stored

PEER = "sentence-transformers/all-MiniLM-L6-v2"
TASKS = {
    "sst2": ("sst2/train.tsv", "sst2/dev.tsv"),
    "restaurant": ("mit/restauranttrain.bio", "mit/restauranttest.bio"),
}

Job = Callable[[], Any]


def seconds(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def ratio(ours: Job, theirs: Job, rounds: int = 5) -> dict[str, float]:
    ours(), theirs()  # warm up
    ratios = [seconds(ours) / seconds(theirs) for _ in range(rounds)]
    return {"median": statistics.median(ratios), "lowest": min(ratios), "highest": max(ratios)}


class Task:
    """A data set's held-out texts, our model for it, and the plain classifier."""

    def __init__(self, data: Path, work: Path, name: str) -> None:
        train, held_out = TASKS[name]
        folder = work / f"speed-{name}"
        if not (folder / "config.json").exists():
            run("train", folder, "--train_file", data / train, "--max_steps", 300)
        self.ours = load_pipeline(str(folder), "cpu")
        self.config = config = self.ours.model.config
        self.examples = read_corpus(data / held_out).examples
        self.texts = [example.text for example in self.examples]
        self.tokenizer = AutoTokenizer.from_pretrained(PEER)
        self.plain = AutoModelForSequenceClassification.from_pretrained(
            PEER, num_labels=config.num_labels, problem_type="multi_label_classification"
        )
        self.stock = pipeline("text-classification", model=self.plain, tokenizer=self.tokenizer, device="cpu")

    def batches(self, count: int) -> list[dict[str, torch.Tensor]]:
        parts = (self.texts[32 * index : 32 * index + 32] for index in range(count))
        return [dict(self.tokenizer(part, padding=True, return_tensors="pt")) for part in parts]


def pipelines(task: Task) -> dict[str, Any]:
    model, tokenizer = build_classifier("deep", task.config.label_names, multi_label=task.config.multi_label)
    model.load_state_dict(task.ours.model.state_dict(), strict=False)
    deep = pipeline("span-explanation", model=model.eval(), tokenizer=tokenizer, device="cpu")
    cases = {"batch 32": (task.ours, 32, 256), "batch 1": (task.ours, 1, 96), "six layers, batch 32": (deep, 32, 256)}
    return {
        name: ratio(*(partial(side, task.texts[:rows], batch_size=size) for side in (ours, task.stock)))
        for name, (ours, size, rows) in cases.items()
    }


def post_hoc(task: Task) -> dict[str, Any]:
    """Their time over ours, for each text. They explain the labels that our model predicts."""
    import shap
    from captum.attr import LayerIntegratedGradients

    texts, many = task.texts[:6], task.texts[:6] * 16
    targets = [[task.config.label2id[label["label"]] for label in result["labels"]] for result in task.ours(texts)]
    gradients = LayerIntegratedGradients(lambda ids: task.plain(ids).logits, task.plain.get_input_embeddings())

    def integrated_gradients() -> None:
        for text, labels in zip(texts, targets, strict=True):
            ids = task.tokenizer(text, return_tensors="pt").input_ids
            for label in labels:
                gradients.attribute(ids, torch.full_like(ids, task.tokenizer.mask_token_id), target=label, n_steps=50)

    @torch.no_grad()
    def predict(masked: Sequence[str]) -> Any:
        return task.plain(**task.tokenizer(list(map(str, masked)), padding=True, return_tensors="pt")).logits.numpy()

    partition = shap.PartitionExplainer(predict, shap.maskers.Text(task.tokenizer))
    peers = {"integrated gradients": integrated_gradients, "SHAP": partial(partition, texts, silent=True)}
    ours = partial(task.ours, many, batch_size=32)
    return {
        name: {k: v * len(many) / len(texts) for k, v in ratio(job, ours, 3).items()} for name, job in peers.items()
    }


@torch.no_grad()
def paper(task: Task) -> dict[str, Any]:
    """With an untrained parser, whose trees are about as deep as random ones."""
    ours = build_classifier("paper", task.config.label_names, multi_label=task.config.multi_label)[0].eval()
    bert, batches = AutoModel.from_pretrained("google-bert/bert-base-uncased"), task.batches(2)
    return {"forward": ratio(*(lambda model=model: [model(**batch) for batch in batches] for model in (ours, bert)), 3)}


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


def training(task: Task) -> dict[str, Any]:
    """The frozen encoder runs in each step, as in a first epoch."""
    gold = torch.tensor([[name in (row.labels or ()) for name in task.config.label_names] for row in task.examples])
    batches = [
        batch | {"labels": labels.float()} for batch, labels in zip(task.batches(4), gold.split(32), strict=False)
    ]
    return {"step": ratio(_steps(task.ours.model, batches, loss_only=True), _steps(task.plain, batches), 3)}


def length(task: Task) -> dict[str, Any]:
    """The time for ten times the words, on the parser's trees and on chains."""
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
        for short in (40, 400):
            longer, shorter = jobs(10 * short, chained), jobs(short, chained)
            for mode, job in longer.items():
                results[f"{mode}, {'chain' if chained else 'parsed'}, from {short}"] = ratio(job, shorter[mode], 3)
    return results


PARTS = {"pipeline": pipelines, "post-hoc": post_hoc, "paper": paper, "training": training, "length": length}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    for name in TASKS:
        task = Task(args.data, args.work, name)
        for part in args.parts:
            if name == "sst2" or part not in ("paper", "length"):
                stored("speed", f"{part}, {name}", partial(PARTS[part], task), args.again)


if __name__ == "__main__":
    main()
