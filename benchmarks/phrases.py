"""Are the default's trees phrases, and do its spans stay the same from one run to the next?

    python -m benchmarks.phrases [--agreement]

It uses the tweets models of `benchmarks.everyday`, and trains those that are missing.
"""

import random
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from symneural.data.bracketed import bundled_texts
from symneural.inference import load_pipeline
from symneural.training import build_classifier
from symneural.training.models import cutter_fitting

from .common import benchmark_parser, stored
from .cuts import Cut, tweets
from .everyday import explain, model_folder, train
from .measures.people import agreement_of_models
from .measures.treebank import phrases_found, read_sentences


def trained(cut: Cut, folder: Path, seed: int) -> Any:
    if not (folder / "config.json").exists():
        train(cut, folder, "--seed", seed)
    return load_pipeline(str(folder))


def fitting_seconds() -> dict[str, float]:
    model, tokenizer = build_classifier("default", ["a", "b"], multi_label=False)
    seconds = {}
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.object(cutter_fitting, "cached_assets_path", lambda *_: Path(cache)),
    ):
        for name in ("fit_seconds", "cached_seconds"):
            start = time.process_time()
            cutter_fitting.fit_cutter(model.symneural.backbone, tokenizer, bundled_texts())
            seconds[name] = time.process_time() - start
    return seconds


def against_treebank(pipeline: Any, data: Path) -> dict[str, float]:
    sentences = list(read_sentences(data / "ud_ewt/en_ewt-ud-dev.conllu"))
    results = pipeline([sentence.text for sentence in sentences], batch_size=32, return_tree=True)
    chains = [[{"start": start, "end": len(row.text)} for start, _ in row.words] for row in sentences]
    return {
        "phrases_found": phrases_found(sentences, [result["tree"] for result in results]),
        "right_branching": phrases_found(sentences, chains),
    } | fitting_seconds()


def disturbed(cut: Cut) -> Cut:
    """Without 1% of the rows, and with a stray second label on one of the others."""
    rows = random.Random(0).sample(range(len(cut.train)), len(cut.train) * 99 // 100)
    first, *others = (cut.train[row] for row in sorted(rows))
    return cut._replace(train=[replace(first, labels=("negative", "positive")), *others])


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--agreement", action="store_true", help="also train two more models, and compare them")
    args = parser.parse_args()
    cut = tweets(args.data)
    pipeline = trained(cut, model_folder(args.work, "tweets", "default", 42), 42)
    stored("phrases", "treebank", partial(against_treebank, pipeline, args.data), args.again)
    if not args.agreement:
        return

    def against(rows: Cut, system: str, seed: int) -> dict[str, float]:
        other = trained(rows, model_folder(args.work, "tweets", system, seed), seed)
        return agreement_of_models(explain(pipeline, cut.test), explain(other, cut.test))

    stored("phrases", "tweets, two seeds", partial(against, cut, "default", 1), args.again)
    stored("phrases", "tweets, disturbed rows", partial(against, disturbed(cut), "disturbed", 42), args.again)


if __name__ == "__main__":
    main()
