"""Are the trees of the preset `fast` syntax, and do its trees and explanations agree across seeds?

    python -m benchmarks.stability

It uses the three MIT Restaurant models of `benchmarks.classification`, and trains those that are missing.
"""

from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

from modeling_symneural.text.given_trees import Bracketing
from symneural.data import read_corpus
from symneural.data.treebanks import read_trees
from symneural.evaluation.scores import label_scores, result_labels, result_spans, span_scores
from symneural.evaluation.tree_analysis import analyse_trees
from symneural.inference import explained, load_pipeline

from . import classification
from .common import benchmark_parser, parse, stored
from .papers.latent_trees import tree_measures


def agreement(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> dict[str, float]:
    spans = [[result_spans(result) for result in run] for run in (first, second)]
    return {
        "span_f1": span_scores([result["text"] for result in first], *spans)["span_f1"],
        "same_spans": fmean(one == two for one, two in zip(*spans, strict=True)),
        "same_labels": label_scores(*([result_labels(r) for r in run] for run in (first, second)))["accuracy"],
    }


def measure(data: Path, work: Path) -> dict[str, Any]:
    folders = [classification.trained(data, work, "restaurant", seed=seed) for seed in classification.SEEDS]
    examples = read_corpus(data / "mit" / "restauranttest.bio").examples
    runs = [[result for _, result in explained(load_pipeline(str(folder)), examples, 32)] for folder in folders]
    pairs = [agreement(*pair) for pair in combinations(runs, 2)]
    sentences = [Bracketing(example.text.split(), set()) for example in examples]
    return {
        "explanations": {name: fmean(pair[name] for pair in pairs) for name in pairs[0]},
        "restaurant": analyse_trees({folder.name: parse(folder, sentences) for folder in folders}),
        "dev": tree_measures(folders, read_trees(data / "snli" / "snli_1.0_dev.jsonl.gz")[:4000]),
        "treebank": tree_measures(folders, read_trees(data / "ptb_sample")),
    }


def main() -> None:
    args = benchmark_parser(__doc__).parse_args()
    stored("stability", "fast", partial(measure, args.data, args.work), args.again)


if __name__ == "__main__":
    main()
