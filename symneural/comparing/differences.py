"""What changed from one model to another on the same labelled rows, as plain data."""

import logging
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NamedTuple

from ..data import Example, InputError, ReadOptions, read_data
from ..data.duplicates import text_key
from ..inference import explained, load_pipeline, progress, read_options_for
from ..keywords import flag_values
from ..messages import showing_log
from ..rendering.plain import describe_corpus
from .phrases import phrase_changes

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

_SIGNIFICANT = 0.05

logger = logging.getLogger(__name__)


class Answers(NamedTuple):
    """One model's results for the rows, and the classes that it knows."""

    results: Sequence[dict[str, Any]]
    classes: Sequence[str]
    nothing_label: str | None = None


def _change(old: float, new: float) -> dict[str, float]:
    return {"old": old, "new": new, "change": new - old}


def _label_changes(old: dict[str, Any], new: dict[str, Any]) -> dict[str, dict[str, float]]:
    """From two tables of scores by label. The greatest loss of F1 comes first."""
    absent = dict.fromkeys(("support", "precision", "recall", "f1"), 0)
    table = {}
    for label in sorted(old.keys() | new.keys()):
        before, after = old.get(label, absent), new.get(label, absent)
        table[label] = {"support": before["support"]}
        for rate in ("precision", "recall", "f1"):
            table[label] |= {f"old_{rate}": float(before[rate]), f"new_{rate}": float(after[rate])}
        table[label]["change"] = float(after["f1"] - before["f1"])
    return dict(sorted(table.items(), key=lambda item: item[1]["change"]))


def _significance(keys: Sequence[Hashable], fixed: Sequence[int], broken: Sequence[int]) -> dict[str, Any]:
    """McNemar's exact test: between equally good models, a changed text is as likely to be fixed as broken.

    A text's copies are one piece of evidence, for the side that most of them are on.
    """
    from scipy.stats import binomtest  # slow to import

    gains = Counter(keys[row] for row in fixed)
    gains.subtract(keys[row] for row in broken)
    better, worse = sum(gain > 0 for gain in gains.values()), sum(gain < 0 for gain in gains.values())
    p_value = float(binomtest(better, better + worse).pvalue) if better or worse else 1.0
    return {"fixed_texts": better, "broken_texts": worse, "p_value": p_value}


def differences(
    examples: Sequence[Example], old: Answers, new: Answers, keys: Sequence[Hashable] | None = None
) -> dict[str, Any]:
    """What `symneural compare --json` prints. `keys` are the same for the copies of a text."""
    from ..evaluation.scores import label_scores, result_labels  # slow to import

    # Where either model takes a class for "no label", the two are the same answer for both.
    nothing = [label for label in (new.nothing_label, old.nothing_label) if label is not None]

    # In a single-label task, a row's label rules out the others, so none is unknown.
    single = all(len(example.labels or ()) == 1 for example in examples) and all(
        len(result["labels"] or nothing[:1]) == 1 for result in (*old.results, *new.results)
    )

    def counted(labels: Sequence[str], example: Example) -> list[str]:
        return sorted(set(labels).difference(nothing, () if single else example.unknown_labels)) or nothing[:1]

    gold = [counted(example.labels or (), example) for example in examples]
    before, after = (
        [counted(result_labels(result), example) for result, example in zip(side.results, examples, strict=True)]
        for side in (old, new)
    )

    def changed_row(row: int) -> dict[str, Any]:
        example = examples[row]
        entry: dict[str, Any] = {"index": example.index_or(row), "text": example.text, "gold": gold[row]}
        for name, labels, side in (("old", before, old), ("new", after, new)):
            spans = [span for span in side.results[row]["spans"] if span["text"]]
            entry[name] = {"labels": labels[row], "spans": spans}
        return entry | ({} if example.text_pair is None else {"text_pair": example.text_pair})

    rows = range(len(examples))
    fixed = [row for row in rows if before[row] != gold[row] == after[row]]
    broken = [row for row in rows if before[row] == gold[row] != after[row]]
    old_scores, new_scores = label_scores(before, gold), label_scores(after, gold)
    scores = {name: _change(old_scores[name], new_scores[name]) for name in ("accuracy", "micro_f1", "macro_f1")}
    shared = set(old.classes).intersection(new.classes).union(nothing)
    known = [row for row in rows if shared.issuperset(gold[row])]
    if 0 < len(known) < len(rows):
        right = (sum(side[row] == gold[row] for row in known) / len(known) for side in (before, after))
        scores["accuracy_on_shared_labels"] = _change(*right)
    return {
        "rows": len(examples),
        "fixed": len(fixed),
        "broken": len(broken),
        **_significance(keys or list(map(text_key, examples)), fixed, broken),
        "scores": scores,
        "labels": _label_changes(old_scores["per_label"], new_scores["per_label"]),
        "phrases": phrase_changes(old.results, new.results),
        "fixed_rows": list(map(changed_row, fixed)),
        "broken_rows": list(map(changed_row, broken)),
    }


def verdict(comparison: dict[str, Any]) -> str:
    """The outcome in words."""
    rows, fixed, broken, p_value = (comparison[name] for name in ("rows", "fixed", "broken", "p_value"))
    better, worse = comparison["fixed_texts"], comparison["broken_texts"]
    copies = "" if (better, worse) == (fixed, broken) else f", or {better} and {worse} distinct texts"
    outcome = "The difference may be noise"
    if p_value < _SIGNIFICANT:
        outcome = f"It is {'better' if better > worse else 'worse'} by more than noise"
    return f"Of {rows} rows, the new model fixed {fixed} and broke {broken}{copies}. {outcome} (p = {p_value:.2g})."


def compare(
    old: "SpanExplanationPipeline | str | os.PathLike[str]",
    new: "SpanExplanationPipeline | str | os.PathLike[str]",
    data: Any,
    *,
    device: str | None = None,
    batch_size: int = 32,
    verbose: bool = True,
    **read_options: Any,
) -> dict[str, Any]:
    """Run two models on the same rows, and return what `symneural compare --json` prints.

    Args:
        old, new: Each a pipeline, or a folder or Hub name, which is loaded on `device`.
        data: Texts and their labels, in any form that `train` takes. Rows that a model was trained on are left out.
        verbose: Show on standard error what was understood of the data.
        read_options: The flags that settle how data is read, such as `label_column_name`.
    """
    from ..evaluation.levels import with_whole_labels
    from ..evaluation.training_rows import key_as_read, without_training_rows  # slow to import

    options = ReadOptions(**flag_values(read_options, fields(ReadOptions)))
    pipelines = [
        load_pipeline(os.fspath(model), device) if isinstance(model, str | os.PathLike) else model
        for model in (old, new)
    ]
    first, second = (pipeline.model.config for pipeline in pipelines)
    if first.sentence_pairs != second.sentence_pairs:
        raise InputError("One model classifies pairs of texts and the other single texts, so no rows suit both.")
    options = read_options_for(first, read_options_for(second, options))
    labels = list(dict.fromkeys([*first.class_names, *second.class_names]))
    corpus = read_data(data, options, known_labels=labels)
    with showing_log(verbose):
        logger.info(describe_corpus(corpus, known=labels))
        whole = with_whole_labels(first, with_whole_labels(second, corpus.examples))
        examples = without_training_rows([first, second], whole)

    def answers(pipeline: "SpanExplanationPipeline") -> Answers:
        rows = progress(explained(pipeline, examples, batch_size), total=len(examples))
        config = pipeline.model.config
        return Answers([result for _, result in rows], config.class_names, config.nothing_label)

    keys = [(key_as_read(first, example), key_as_read(second, example)) for example in examples]
    found = differences(examples, answers(pipelines[0]), answers(pipelines[1]), keys)
    return found | {"training_rows": len(whole) - len(examples)}
