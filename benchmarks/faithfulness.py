"""Which word ranking moves its own model more: ours, or integrated gradients on the plain encoder?

    pip install captum && python -m benchmarks.faithfulness [SYSTEM ...]

It takes the SST-2 models of `benchmarks.everyday`, and trains those that are missing.
"""

import random
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from symneural.data import Example
from symneural.evaluation.faithfulness import faithfulness
from symneural.evaluation.scores import word_spans
from symneural.inference import explained, load_pipeline

from .common import benchmark_parser, stored
from .cuts import sst2
from .everyday import measure as train_and_score
from .everyday import model_folder
from .peers.encoders import ATTRIBUTED_ROWS, word_attributions


def of_trees(folder: Path, examples: list[Example]) -> dict[str, Any]:
    pipeline = load_pipeline(str(folder))
    results = [result for _, result in explained(pipeline, examples, 32, return_details=True)]
    return faithfulness(results, pipeline.probabilities)


def of_integrated_gradients(folder: Path, examples: list[Example]) -> dict[str, Any]:
    model = AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def probabilities(texts: list[str]) -> list[dict[str, float]]:
        rows = torch.softmax(model(**tokenizer(texts, padding=True, return_tensors="pt")).logits, -1).tolist()
        return [{str(label): value for label, value in enumerate(row)} for row in rows]

    def explain(text: str) -> dict[str, Any]:
        label, score = max(probabilities([text])[0].items(), key=lambda item: item[1])
        words, order = word_spans(text), np.argsort(-word_attributions(model, tokenizer, text, int(label)))
        ranking = [{"start": words[index][0], "end": words[index][1]} for index in order]
        return {"text": text, "labels": [{"label": label, "score": score, "ranking": ranking}]}

    return faithfulness((explain(example.text) for example in examples), probabilities)


def measure(data: Path, work: Path, system: str) -> dict[str, Any]:
    cut, folder = sst2(data), model_folder(work, "sst2", system, 42)
    if not (folder / "config.json").exists():
        train_and_score(cut, folder, system, 42, dev=True)
    examples = random.Random(0).sample(cut.test, ATTRIBUTED_ROWS)
    return (of_integrated_gradients if system == "fine-tuned" else of_trees)(folder, examples)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("systems", nargs="*", default=["default", "fine-tuned"], metavar="SYSTEM")
    args = parser.parse_args()
    for system in args.systems:
        stored("faithfulness", system, partial(measure, args.data, args.work, system), args.again)


if __name__ == "__main__":
    main()
