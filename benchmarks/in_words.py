"""Teaching a model in words: label names with few rows or none, rules, and labels in levels.

    python -m benchmarks.in_words [names] [rows] [rules] [levels] [--dev] [--bf16]

With `--dev` it scores the dev rows and stores nothing. `rules` takes the default models of `benchmarks.everyday`.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

import symneural
from symneural.data import Example
from symneural.data.descriptions import name_in_words
from symneural.exporting.writing import write_export
from symneural.training import load_preset

from .common import benchmark_parser, stored
from .cuts import CUTS, Cut
from .everyday import default_model, explain, label_scores_of

Jobs = Iterator[tuple[str, Callable[[], dict[str, Any]]]]

# Banking77 has no levels. A label's parent is the first of these that its name matches (model-labelled).
_PARENTS = {
    "top-ups": "top_up|topping_up",
    "cash": "cash|atm|swallowed",
    "transfers": "transfer|beneficiary|receiving_money",
    "currencies": "exchange|currenc",
    "payments": "payment|refund|charge|transaction",
    "cards": "card|pin|visa|apple_pay|contactless",
    "account": "",
}
_RULE_WORDS, _RULE_ROWS, _EXPORTED_ROWS = 5, 300, 100


def _held_out(cut: Cut, args: argparse.Namespace) -> list[Example]:
    return cut.dev if args.dev else cut.test


def _names(cut: Cut) -> list[str]:
    return sorted({label for row in cut.train for label in row.labels or ()})


def _label(row: Example) -> str:
    return (row.labels or ("",))[0]


def _train(args: argparse.Namespace, rows: Any = None, **flags: Any) -> Any:
    precision: dict[str, Any] = {"bf16": True, "use_cpu": True} if args.bf16 and rows else {}
    return symneural.train(rows, verbose=False, **precision, **flags)


@torch.no_grad()
def cosine_accuracy(names: Sequence[str], rows: Sequence[Example]) -> float:
    """The name that is nearest to the whole text, for the same encoder."""
    source = load_preset("default").backbone_config.source_model
    encoder, tokenizer = AutoModel.from_pretrained(source), AutoTokenizer.from_pretrained(source)

    def vectors(texts: list[str]) -> torch.Tensor:
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return F.normalize((encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1))

    labels, rows = vectors(list(map(name_in_words, names))), sorted(rows, key=lambda row: len(row.text))
    found = torch.cat([vectors([row.text for row in rows[first : first + 32]]) for first in range(0, len(rows), 32)])
    nearest = (found @ labels.T).argmax(1).tolist()
    return statistics.fmean(names[label] == _label(row) for label, row in zip(nearest, rows, strict=True))


def from_names(args: argparse.Namespace, name: str, rows_of_a_class: int) -> dict[str, Any]:
    cut, seen, rows = CUTS[name](args.data), Counter[str](), []
    for row in cut.train:
        seen[_label(row)] += 1
        rows += [{"text": row.text, "label": _label(row)}] * (seen[_label(row)] <= rows_of_a_class)
    start, held_out = time.process_time(), _held_out(cut, args)
    model = _train(args, rows or None, label_descriptions=_names(cut))
    result = {"cpu_seconds": time.process_time() - start} | label_scores_of(explain(model, held_out), held_out)
    assert model.model.config.backbone_config.source_model == load_preset("default").backbone_config.source_model
    return result if rows else result | {"cosine_accuracy": cosine_accuracy(_names(cut), held_out)}


def with_rules(args: argparse.Namespace, name: str) -> dict[str, Any]:
    """Each of a few common words of the training rows is made to mean a label, or never to be evidence for one."""
    cut, model = CUTS[name](args.data), default_model(args, name)
    texts, config = [row.text for row in _held_out(cut, args)[:_RULE_ROWS]], model.model.config
    labels = [label for label in config.label_names if label != config.background_label]
    counts = Counter(word for row in cut.train for word in re.findall(r"\b[a-z]{5,}\b", row.text.lower()))
    words = [word for word, _ in counts.most_common(2 * _RULE_WORDS)]
    holding = {word: [x for x in texts if re.search(rf"(?i)\b{word}\b", x)] for word in words}
    before, seconds, obeyed, gone = model(texts), [], [], []

    def add(**change: Any) -> None:
        start = time.perf_counter()
        symneural.rules(model, **change, verbose=False)
        seconds.append(time.perf_counter() - start)

    for number, word in enumerate(words):
        label = labels[number % len(labels)]
        if number < _RULE_WORDS:
            add(means=(word, label))
            obeyed += [label in [x["label"] for x in result["labels"]] for result in model(holding[word])]
        else:  # the label for which the word's phrases are most often a span
            spans = [span for result in before for span in result["spans"] if word in span["text"].lower().split()]
            label = statistics.mode([span["label"] for span in spans] or [label])
            add(never=(word, label))
            for result in model(holding[word]):
                own = (span["text"] for span in result["spans"] if span["label"] == label)
                gone.append(not any(re.search(rf"(?i)\b{word}\b", text) for text in own))
        symneural.rules(model, remove=1)
    restored = model(texts) == before

    for number, word in enumerate(words):
        add(**{"means" if number % 2 else "never": (word, labels[number % len(labels)])})
    after, touched = model(texts), {text for own in holding.values() for text in own}
    with tempfile.TemporaryDirectory() as folder:
        write_export(model.model, model.tokenizer, Path(folder))
        exported = symneural.load(folder)(texts[:_EXPORTED_ROWS])

    def outline(result: dict[str, Any]) -> list[Any]:
        return [(x["label"], x.get("start"), x.get("rule")) for x in result["labels"] + result["spans"]]

    return {
        "slowest_seconds": max(seconds),
        "means_obeyed": statistics.fmean(obeyed),
        "never_obeyed": statistics.fmean(gone),
        "texts_with_the_words": len(obeyed) + len(gone),
        "others_identical": statistics.fmean(
            old == new for old, new in zip(before, after, strict=True) if old["text"] not in touched
        ),
        "restored": float(restored),
        "export_agrees": statistics.fmean(outline(x) == outline(y) for x, y in zip(exported, after, strict=False)),
    }


def in_levels(args: argparse.Namespace) -> dict[str, Any]:
    """Eight rows of each class, on the frozen encoder."""
    cut = CUTS["banking77-few"](args.data)

    def table(rows: Sequence[Example]) -> list[dict[str, str]]:
        parents = (
            next(x for x, pattern in _PARENTS.items() if re.search(pattern, _label(row).lower())) for row in rows
        )
        return [{"text": row.text, "upper": x, "lower": _label(row)} for row, x in zip(rows, parents, strict=True)]

    def scores(**columns: Any) -> dict[str, Any]:
        model = _train(args, table(cut.train), freeze_leaf_encoder=True, **columns)
        return symneural.evaluate(model, table(_held_out(cut, args)), verbose=False, **columns)

    levels = {name: level["accuracy"] for name, level in scores(label_levels="upper,lower")["levels"].items()}
    return levels | {f"{name}_alone": scores(label_column_name=name)["accuracy"] for name in levels}


def jobs(args: argparse.Namespace) -> Jobs:
    for name in ("banking77", "agnews", "tweets"):
        yield f"names, {name}", partial(from_names, args, name, 0)
    for rows in (1, 8):
        yield f"rows, banking77, {rows}", partial(from_names, args, "banking77", rows)
    for name in ("banking77", "tweets"):
        yield f"rules, {name}", partial(with_rules, args, name)
    yield "levels, banking77-few", partial(in_levels, args)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="the starts of the results' names; by default all")
    parser.add_argument("--dev", action="store_true", help="score the dev rows, and store nothing")
    parser.add_argument("--bf16", action="store_true", help="train in bf16, which some CPUs do twice as fast")
    args = parser.parse_args()
    for name, job in jobs(args):
        if not name.startswith(tuple(args.parts or [""])):
            continue
        if args.dev:
            print(name, job(), flush=True)
        else:
            stored("in_words", name, job, args.again)


if __name__ == "__main__":
    main()
