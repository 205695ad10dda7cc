"""`--label_levels` in a run. The model is a flat one over the lowest labels, so rows with only a parent go apart."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from modeling_symneural.text.label_paths import parents_of

from ...data import Corpus, Example, InputError

_FATES = {"train": "teach the sum of its children", "eval": "are not scored"}


def without_parent_rows(
    corpora: Mapping[str, Corpus], old: Any, described: Collection[str]
) -> tuple[dict[str, Corpus], list[Example]]:
    """The corpora to train and to tune on without such rows, and those of "train". `old` is the start's config."""
    kept = old.label_names if old else []
    parents = set(parents_of([*kept, *(corpora["train"].label_counts() if "train" in corpora else ())])) - set(kept)
    if wrong := parents.intersection(described):
        raise InputError(f"--label_descriptions: {min(wrong)!r} is a parent. Describe the labels under it.")
    whole, apart = dict(corpora), dict[str, list[Example]]()
    for role in corpora.keys() & _FATES:
        corpus = corpora[role]
        apart[role] = [row for row in corpus.examples if not parents.isdisjoint(row.labels or ())]
        if not (rows := [row for row in corpus.examples if parents.isdisjoint(row.labels or ())]):
            raise InputError(f"{corpus.name}: every row gives only a parent. Some must give all levels.")
        if apart[role]:
            order = [label for label in corpus.label_order if label not in parents]
            notes = [*corpus.notes, f"{len(apart[role])} more row(s) give only a parent, and {_FATES[role]}."]
            whole[role] = replace(corpus, examples=rows, label_order=order, notes=notes)
    return whole, apart.get("train", [])
