"""Are the explanations true? Edit the texts and run the model again, also beside integrated gradients.

    pip install captum && python -m benchmarks.faithfulness [deletions] [dull] [rankings]

It takes the models of `benchmarks.everyday`, and trains those that are missing.
"""

import argparse
import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from symneural.data import Example
from symneural.evaluation.faithfulness import faithfulness
from symneural.evaluation.scores import word_spans

from .common import benchmark_parser, stored
from .cuts import CUTS
from .everyday import default_model
from .measures.truth import deletion_scores
from .peers.encoders import plain_encoder, word_attributions

_RANKED_ROWS = 150
_DULL = """I took the bus to work. The meeting is at ten. We have a table in the kitchen. It is Tuesday. She parked the
car outside. The shop opens at nine. He is reading the paper. They live on the second floor. I will call at noon. The
train stops here. """.replace("\n", " ")


def deletions(args: argparse.Namespace) -> dict[str, Any]:
    scores = {}
    for name, rows in (("tweets", 1000), ("aspects", 1000), ("yelp", 100)):
        pipeline, texts = default_model(args, name), [row.text for row in CUTS[name](args.data).test[:rows]]
        scores[name] = deletion_scores(pipeline, pipeline(texts, batch_size=32, return_details=True))
    return scores


def dull(args: argparse.Namespace) -> dict[str, Any]:
    """An angry sentence and a greeting, each before fifty dull sentences."""
    pipeline, texts = default_model(args, "tweets"), ("What a horrible, miserable day.", "Hello.")
    return {text: pipeline(f"{text} {_DULL * 5}")["labels"][0] for text in texts}


def _by_integrated_gradients(args: argparse.Namespace, train: Sequence[Example], rows: Sequence[Example]) -> Any:
    folder = args.work / "tweets-stock-classifier"
    if not (folder / "config.json").exists():
        schedule = {"num_train_epochs": 2, "train_sampling_strategy": "group_by_length", "seed": 42}
        plain_encoder(train, [Example(row.text, row.labels) for row in rows], folder, schedule)
    model = AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def probabilities(texts: list[str]) -> list[dict[str, float]]:
        scores = torch.softmax(model(**tokenizer(texts, padding=True, return_tensors="pt")).logits, -1).tolist()
        return [{str(label): value for label, value in enumerate(row)} for row in scores]

    def explain(text: str) -> dict[str, Any]:
        label, score = max(probabilities([text])[0].items(), key=lambda item: item[1])
        words, order = word_spans(text), np.argsort(-word_attributions(model, tokenizer, text, int(label)))
        ranking = [{"start": words[index][0], "end": words[index][1]} for index in order]
        return {"text": text, "labels": [{"label": label, "score": score, "ranking": ranking}]}

    return faithfulness((explain(row.text) for row in rows), probabilities)


def rankings(args: argparse.Namespace) -> dict[str, Any]:
    """Comprehensiveness and sufficiency of each side's order of words, for its own model, on tweets with a feeling."""
    cut, pipeline = CUTS["tweets"](args.data), default_model(args, "tweets")
    rows = random.Random(0).sample([row for row in cut.test if row.spans], _RANKED_ROWS)
    results = pipeline([row.text for row in rows], batch_size=32, return_details=True)
    return {
        "symneural": faithfulness(results, pipeline.probabilities),
        "integrated gradients": _by_integrated_gradients(args, cut.train, rows),
    }


PARTS = {"deletions": deletions, "dull": dull, "rankings": rankings}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    args = parser.parse_args()
    for part in args.parts:
        stored("faithfulness", part, partial(PARTS[part], args), args.again)


if __name__ == "__main__":
    main()
