"""How far an export's results agree with those of its checkpoint."""

from collections.abc import Sequence
from importlib.resources import as_file, files
from statistics import fmean
from typing import Any

from modeling_symneural.text.given_trees import write_brackets

from ..data import Example, read_corpus
from ..inference import explained, progress

_SAMPLES = 96
_JOINED = 8  # requests in one longer text


def sample_examples(with_trees: bool) -> list[Example]:
    """Requests from the bundled sample, alone and joined to longer texts."""
    with as_file(files("symneural.data") / "requests.csv") as path:
        texts = [example.text for example in read_corpus(path).examples[:_SAMPLES]]
    texts += [". ".join(texts[first : first + _JOINED]) for first in range(0, _SAMPLES, _SAMPLES // 4)]
    return [Example(text, tree=write_brackets(text.split(), set()) if with_trees else None) for text in texts]


def _labels(result: dict[str, Any]) -> set[str]:
    return {label["label"] for label in result["labels"]}


def _spans(result: dict[str, Any]) -> set[tuple[str, int, int]]:
    return {(span["label"], span["start"], span["end"]) for span in result["spans"]}


def _cores(result: dict[str, Any]) -> set[tuple[str, int, int]]:
    return {(core["label"], core["start"], core["end"]) for span in result["spans"] for core in span["cores"]}


def _share_change(first: dict[str, Any], second: dict[str, Any]) -> float:
    """The largest change in a span's share. A span that one side lacks has the share 0 there."""
    before, after = ({(x["label"], x["start"], x["end"]): x["share"] for x in row["spans"]} for row in (first, second))
    return max((abs(before.get(span, 0) - after.get(span, 0)) for span in before | after), default=0.0)


def _largest_change(first: dict[str, Any], second: dict[str, Any]) -> float:
    before, after = ({x["label"]: x["score"] for x in row["labels"] + row["alternatives"]} for row in (first, second))
    return max(abs(before[label] - after[label]) for label in before)


def results_for(pipeline: Any, examples: Sequence[Example], batch_size: int) -> list[dict[str, Any]]:
    """With every label's probability, as `agreement` needs them."""
    rows = explained(pipeline, examples, batch_size, top_k=None)
    return [result for _, result in progress(rows, total=len(examples))]


def agreement(
    expected: Sequence[dict[str, Any]],
    found: Sequence[dict[str, Any]],
    examples: Sequence[Example],
    nothing_label: str | None = None,
) -> dict[str, Any]:
    """Shares of rows from 0 to 1, and where all rows have gold labels, both sides' scores."""
    pairs = list(zip(expected, found, strict=True))
    changes = [_largest_change(*pair) for pair in pairs]
    report: dict[str, Any] = {
        "rows": len(pairs),
        "same_labels": fmean(_labels(first) == _labels(second) for first, second in pairs),
        "same_labels_and_spans": fmean(_spans(first) == _spans(second) for first, second in pairs),
        "same_labels_spans_and_cores": fmean(
            (_spans(first), _cores(first)) == (_spans(second), _cores(second)) for first, second in pairs
        ),
        "mean_share_change": fmean(_share_change(*pair) for pair in pairs),
        "mean_probability_change": fmean(changes),
        "largest_probability_change": max(changes),
    }
    if all(example.labels is not None for example in examples):
        from ..evaluation import score_results  # scikit-learn is slow to import

        for side, results in (("checkpoint", expected), ("export", found)):
            scores = score_results(results, examples, nothing_label)
            report[side] = {name: scores[name] for name in ("accuracy", "micro_f1", "span_f1") if name in scores}
    return report
