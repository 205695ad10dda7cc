"""Scores of predicted label sets and spans against gold ones. All lie between 0 and 1, but for Matthews' (-1 to 1)."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from ..data import Example

Span = tuple[int, int, str]  # start and end in characters, and the label
LabelSets = Sequence[Sequence[str]]  # for each row

# Upper bounds on the mean length of a text's gold spans, in words: the buckets of the paper's Table 2.
_LENGTH_BUCKETS = {"1-2": 2, "2-5": 5, ">5": float("inf")}
_CONFUSIONS = 10  # as many as one takes in at a glance
# White space parts words, and each ideograph is one.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(text)]


def covered_words(words: Sequence[tuple[int, int]], start: int, end: int) -> range:
    """The words that characters `[start, end)` touch."""
    return range(bisect_right(words, start, key=lambda w: w[1]), bisect_left(words, end, key=lambda w: w[0]))


def _rates(counts: Counter[str]) -> dict[str, float]:
    both, predicted, gold = counts["both"], counts["predicted"], counts["gold"]
    return {
        "precision": both / max(predicted, 1),
        "recall": both / max(gold, 1),
        "f1": 2 * both / max(predicted + gold, 1),
    }


def span_scores(
    texts: Iterable[str], predicted: Iterable[Sequence[Span]], gold: Iterable[Sequence[Span]]
) -> dict[str, Any]:
    """The paper's Eq. 7, over words: those in a predicted and a gold span of one label, against those in either."""
    total: Counter[str] = Counter()
    buckets: dict[str, Counter[str]] = {name: Counter() for name in _LENGTH_BUCKETS}
    for text, predicted_spans, gold_spans in zip(texts, predicted, gold, strict=True):
        words = word_spans(text)
        found, wanted = (
            {(word, label) for start, end, label in spans for word in covered_words(words, start, end)}
            for spans in (predicted_spans, gold_spans)
        )
        counts = Counter(both=len(found & wanted), predicted=len(found), gold=len(wanted), rows=1)
        total.update(counts)
        if gold_spans:
            length = len(wanted) / len(gold_spans)
            buckets[next(name for name, bound in _LENGTH_BUCKETS.items() if length <= bound)].update(counts)
    by_length = {name: _rates(counts) | {"rows": counts["rows"]} for name, counts in buckets.items() if counts}
    return {f"span_{name}": rate for name, rate in _rates(total).items()} | {"span_by_length": by_length}


def _matthews(wanted: np.ndarray, found: np.ndarray, known: np.ndarray) -> float:
    """With one label for each row it is the multi-class coefficient; otherwise that of the (row, label) decisions."""
    if not known.any():
        return 0.0
    single = known.all() and (wanted.sum(1) == 1).all() and (found.sum(1) == 1).all()
    pair = (wanted.argmax(1), found.argmax(1)) if single else (wanted[known], found[known])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about data with a single class, for which it is 0
        return float(metrics.matthews_corrcoef(*pair))


def _without(rows: LabelSets, unknown: LabelSets) -> list[list[str]]:
    return [[label for label in labels if label not in left] for labels, left in zip(rows, unknown, strict=True)]


def label_scores(predicted: LabelSets, gold: LabelSets, unknown: LabelSets | None = None) -> dict[str, Any]:
    """Scores over the labels that occur on either side, so a gold label that the model lacks counts as missed.

    A row's `unknown` labels are neither right nor wrong in it.
    """
    unknown = unknown or [()] * len(gold)
    predicted, gold = _without(predicted, unknown), _without(gold, unknown)
    binarizer = MultiLabelBinarizer().fit([*predicted, *gold])
    wanted, found = binarizer.transform(gold), binarizer.transform(predicted)
    occurring = set(binarizer.classes_)
    known = binarizer.transform([occurring.intersection(labels) for labels in unknown]) == 0
    # Scikit-learn takes a matrix for multi-label data only if it has two columns. Empty ones change no count.
    pair = [np.pad(side, ((0, 0), (0, 2))).astype(bool) for side in (wanted, found)]
    precision, recall, f1, support = metrics.precision_recall_fscore_support(*pair, zero_division=0)
    table = {
        str(name): {
            "precision": float(precision[index]),
            "recall": float(recall[index]),
            "f1": float(f1[index]),
            "support": int(support[index]),
        }
        for index, name in enumerate(binarizer.classes_)
    }
    return {
        "accuracy": float(metrics.accuracy_score(*pair)),
        "micro_f1": float(metrics.f1_score(*pair, average="micro", zero_division=0)),
        "macro_f1": sum(row["f1"] for row in table.values()) / max(len(table), 1),
        "matthews_correlation": _matthews(wanted, found, known),
        "per_label": table,
    }


def result_labels(result: dict[str, Any]) -> list[str]:
    return [label["label"] for label in result["labels"]]


def result_spans(result: dict[str, Any]) -> list[Span]:
    return [(span["start"], span["end"], span["label"]) for span in result["spans"]]


def word_coverage(results: Sequence[dict[str, Any]]) -> float:
    """The share of all words that lie in a labelled span."""
    covered = total = 0
    for result in results:
        words = word_spans(result["text"])
        covered += len({word for start, end, _ in result_spans(result) for word in covered_words(words, start, end)})
        total += len(words)
    return covered / max(total, 1)


def _label_sets(
    results: Sequence[dict[str, Any]], examples: Sequence[Example], nothing_label: str | None
) -> tuple[list[Sequence[str]], list[Sequence[str]]]:
    """Each row's predicted labels, and each row's gold ones."""
    none = [] if nothing_label is None else [nothing_label]
    return [result_labels(result) or none for result in results], [example.labels or none for example in examples]


def _unknown_sets(predicted: LabelSets, examples: Sequence[Example], nothing_label: str | None) -> LabelSets:
    """For each row, the labels on which it cannot be scored."""
    if all(len(labels) == 1 for labels in (*predicted, *(example.labels or () for example in examples))):
        return [()] * len(examples)  # in a single-label task, a row's label rules out the others
    none = [] if nothing_label is None else [nothing_label]
    unknown = [[label for label in example.unknown_labels if label != nothing_label] for example in examples]
    # A row that has no label, but may have one, may or may not be of the class for no label.
    return [[*left, *none] if left and not row.labels else left for left, row in zip(unknown, examples, strict=True)]


def confusions(
    results: Sequence[dict[str, Any]], examples: Sequence[Example], nothing_label: str | None = None
) -> list[dict[str, Any]] | None:
    """The most frequent mistakes, as `gold`, `predicted` and `count`. `None` unless every row has one label of each."""
    predicted, gold = _label_sets(results, examples, nothing_label)
    if any(len(labels) != 1 for labels in (*predicted, *gold)) or any(
        _unknown_sets(predicted, examples, nothing_label)
    ):
        return None
    counts = Counter((wanted, found) for [wanted], [found] in zip(gold, predicted, strict=True) if wanted != found)
    return [
        {"gold": wanted, "predicted": found, "count": count}
        for (wanted, found), count in counts.most_common(_CONFUSIONS)
    ]


def score_results(
    results: Sequence[dict[str, Any]], examples: Sequence[Example], nothing_label: str | None = None
) -> dict[str, Any]:
    """All scores of the pipeline's results that the examples allow: span scores need gold spans.

    With `nothing_label`, no label counts as that class. A label that is unknown for a row is not scored there.
    """
    predicted, wanted = _label_sets(results, examples, nothing_label)
    unknown = _unknown_sets(predicted, examples, nothing_label)
    scores = {
        "rows": len(results),
        "truncated_rows": sum(result["truncated"] for result in results),
        **label_scores(predicted, wanted, unknown),
        "word_coverage": word_coverage(results),
    }
    if all(example.spans is not None for example in examples):
        gold = [example.spans or () for example in examples]
        found = [
            [span for span in result_spans(result) if span[2] not in left]
            for result, left in zip(results, unknown, strict=True)
        ]
        scores |= span_scores((example.text for example in examples), found, gold)
    return scores
