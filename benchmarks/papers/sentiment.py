"""Trained on the labels of whole sentences, does a node agree with the human label of its phrase?

python -m benchmarks.papers.sentiment ["PRESET [FLAG ...]" ...]
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from symneural.data import Example
from symneural.inference import explained, load_pipeline

from ..common import benchmark_parser, run, stored, write_rows

POLARITY = {"0": "negative", "1": "negative", "3": "positive", "4": "positive"}  # 2 is neutral


@dataclass(frozen=True)
class Sentence:
    text: str
    label: str
    phrases: dict[tuple[int, int], str]  # the non-neutral ones but the sentence itself, by their characters


def read_sentences(path: Path) -> list[Sentence]:
    """The Stanford Sentiment Treebank's sentences that are not neutral."""
    sentences = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text, opened, phrases = "", [], {}
        for rating, word in re.findall(r"\((\d) |([^()]+)(?=\))|\)", line):
            if rating:
                opened.append((len(text), rating))
            elif word:
                text += word.replace("-LRB-", "(").replace("-RRB-", ")").replace("\\", "") + " "
            else:
                start, rating = opened.pop()
                if rating in POLARITY:
                    phrases[start, len(text) - 1] = POLARITY[rating]
        if label := phrases.pop((0, len(text) - 1), None):
            sentences.append(Sentence(text[:-1], label, phrases))
    return sentences


def agreement(pipeline: Any, sentences: list[Sentence]) -> dict[str, Any]:
    """A node's label is its `verdict`: the label that its subtree most probably yields."""
    rows = explained(pipeline, [Example(s.text) for s in sentences], 32, return_tree=True, return_details=True)
    results = [result for _, result in rows]
    hits: dict[str, list[bool]] = defaultdict(list)
    for sentence, result in zip(sentences, results, strict=True):
        hits["sentences"].append(result["labels"][0]["label"] == sentence.label)
        for node in result["tree"]:
            if human := sentence.phrases.get((node["start"], node["end"])):
                several = " " in sentence.text[node["start"] : node["end"]]
                for group, member in (
                    ("phrases", True),
                    ("multi_word", several),
                    ("opposite", human != sentence.label),
                ):
                    if member:
                        hits[group].append(node["verdict"]["label"] == human)
                        hits[f"{group}_by_copying"].append(sentence.label == human)
    return {
        **{name: sum(values) / len(values) for name, values in hits.items()},
        **{f"{name}_count": len(hits[name]) for name in ("phrases", "multi_word", "opposite")},
    }


def measure(data: Path, folder: Path, split: str, flags: list[str]) -> dict[str, Any]:
    rows = ({"text": s.text, "label": s.label} for s in read_sentences(data / "sst_trees" / "train.txt"))
    seconds = run("train", folder, "--train_file", write_rows(folder / "train.jsonl", rows), *flags)["train_runtime"]
    return agreement(load_pipeline(str(folder)), read_sentences(data / "sst_trees" / f"{split}.txt")) | {
        "seconds": seconds
    }


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("presets", nargs="*", default=["small --objective grouped", "fast"])
    args = parser.parse_args()
    for preset in args.presets:
        folder = args.work / "-".join(["sentiment", *preset.split()])
        task = partial(measure, args.data, folder, "test", ["--model_name_or_path", *preset.split()])
        stored("sentiment", preset, task, args.again)


if __name__ == "__main__":
    main()
