"""What a change of the rules does to some rows."""

from collections.abc import Sequence
from typing import Any

import regex

from modeling_symneural.pipeline.explainer import Reading
from modeling_symneural.text.label_paths import lies_under
from modeling_symneural.text.unread import Unread

from ..data import Example

# An English negation, and at most two more words of its clause.
_NEGATION = regex.compile(r"(?i)\b(?:not|no|never|nothing|without|hardly|cannot|\w+n['’]t) +(?:[\w'’]+ +){0,2}$")


def _negated(words: str, text: str) -> list[str]:
    """The words with the negation before them, wherever the text has one."""
    found = ((_NEGATION.search(text, endpos=start), end) for start, end in Unread((words,)).ignored(text))
    return [text[negation.start() : end] for negation, end in found if negation]


def changes(
    config: Any, examples: Sequence[Example], old: Sequence[Reading], new: Sequence[Reading], words: str | None
) -> dict[str, Any]:
    """The rows whose scores move, those whose labels change too, and the negations of a new rule's `words`."""
    none = [] if config.nothing_label is None else [config.nothing_label]

    def answer(reading: Reading) -> dict[str, Any]:
        labels = sorted(label["label"] for label in reading.result["labels"]) or none
        return {"labels": labels, "spans": [span for span in reading.result["spans"] if span["text"]]}

    def is_right(row: int, reading: Reading) -> bool:
        example = examples[row]
        if config.label_levels and example.labels:
            return lies_under(answer(reading)["labels"][0], example.labels[0])
        unknown = example.unknown_labels if config.multi_label else ()
        return set(answer(reading)["labels"]).difference(unknown) == set(example.labels or none)

    def entry(row: int) -> dict[str, Any]:
        example = examples[row]
        gold = None if example.labels is None else list(example.labels or none)
        answers = {"old": answer(old[row]), "new": answer(new[row])}
        return {"index": example.index_or(row), "text": example.text, "gold": gold, **answers}

    moved = [row for row in range(len(examples)) if (old[row].logits != new[row].logits).any()]
    changed = [row for row in moved if answer(old[row])["labels"] != answer(new[row])["labels"]]
    report: dict[str, Any] = {"rows": len(examples), "moved": len(moved), "changed_rows": list(map(entry, changed))}
    if all(example.labels is not None for example in examples):
        verdicts = [(is_right(row, old[row]), is_right(row, new[row])) for row in changed]
        report |= {"fixed": verdicts.count((False, True)), "broken": verdicts.count((True, False))}
    negated = [phrase.casefold() for row in moved for phrase in (_negated(words, examples[row].text) if words else ())]
    return report | {"negated": list(dict.fromkeys(negated))}
