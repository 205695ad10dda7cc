"""Pretrain the small preset on Wikipedia text, then score its trees and what it does for spans.

python -m benchmarks.papers.pretraining [wiki] [treebank] [restaurant] [paper-step]
"""

import re
import resource
from functools import partial
from pathlib import Path
from typing import Any

from symneural.data.treebanks import read_trees
from symneural.evaluation.tree_analysis import without_punctuation

from ..common import benchmark_parser, run, score_model, stored
from ..tasks import TASKS
from .grammar import tree_scores

HELD_OUT_SENTENCES = 1000


def write_wiki(data: Path, folder: Path) -> tuple[Path, Path]:
    """WikiSplit's unsplit sentences and WikiText-2's paragraphs; the last of the former are held out."""
    sentences = [
        line.split("\t")[0]
        for path in sorted((data / "wiki").glob("wikisplit*"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]
    paragraphs = [
        re.sub(r" @(.)@ ", r"\1", line).replace("<unk> ", "")
        for path in sorted((data / "wiki").glob("wikitext*"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if not line.startswith(" = ")
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.txt").write_text("\n".join(sentences[:-HELD_OUT_SENTENCES] + paragraphs), encoding="utf-8")
    (folder / "held_out.txt").write_text("\n".join(sentences[-HELD_OUT_SENTENCES:]), encoding="utf-8")
    return folder / "train.txt", folder / "held_out.txt"


def wiki(data: Path, work: Path) -> dict[str, Any]:
    train, held_out = write_wiki(data, work / "wiki-text")
    flags = ["--num_train_epochs", 2, "--learning_rate", 2e-3, "--logging_steps", 100]
    metrics = run("pretrain", work / "wiki", "--train_file", train, "--validation_file", held_out, *flags)
    return {name: value for name, value in metrics.items() if name.startswith("eval_") or name == "train_runtime"}


def treebank(data: Path, work: Path) -> dict[str, Any]:
    gold = [without_punctuation(tree) for tree in read_trees(data / "ptb_sample")]
    return {"sentences": len(gold), **tree_scores(work / "wiki", gold)}


def restaurant(data: Path, folder: Path, start: str, weight: float) -> dict[str, Any]:
    flags = ["--model_name_or_path", start, "--self_supervised_weight", weight]
    metrics = run("train", folder, "--train_file", data / "mit" / "restauranttrain.bio", *flags)
    return score_model(folder, TASKS["restaurant"].read(data)[1]) | {"seconds": metrics["train_runtime"]}


def paper_step(data: Path, work: Path) -> dict[str, Any]:
    """One update of the paper's model, on one batch of the paper's size."""
    flags = ["--model_name_or_path", "paper", "--max_steps", 1, "--max_train_samples", 500, "--max_batch_tokens", 256]
    flags += ["--gradient_accumulation_steps", 6]
    metrics = run("pretrain", work / "paper-step", "--train_file", write_wiki(data, work / "wiki-text")[0], *flags)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": metrics["train_runtime"], "loss": metrics["train_loss"], "peak_gib": peak}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=["wiki", "treebank", "restaurant", "paper-step"])
    args = parser.parse_args()
    simple = {"wiki": wiki, "treebank": treebank, "paper-step": paper_step}
    for part in args.parts:
        if part in simple:
            stored("pretraining", part, partial(simple[part], args.data, args.work), args.again)
        elif part != "restaurant":
            parser.error(f"there is no part {part}")
        else:
            for name, start in (("not pretrained", "small"), ("pretrained", str(args.work / "wiki"))):
                for weight in (0, 1):
                    task = partial(restaurant, args.data, args.work / f"restaurant-{name}-{weight}", start, weight)
                    stored("pretraining", f"restaurant, {name}{', Eq. 6' * weight}", task, args.again)


if __name__ == "__main__":
    main()
