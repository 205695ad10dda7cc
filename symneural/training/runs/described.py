"""`--label_descriptions` in a run: which there are, and what they add to the rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...data import Corpus, Example, InputError
from ...data.descriptions import Descriptions, read_descriptions
from ...data.labelling.labels import sort_labels
from ..arguments import ClassificationDataArguments, ClassifierArguments
from ..models.configuring import Start


def choose_descriptions(
    start: Start, flags: ClassifierArguments, data: ClassificationDataArguments, known: Sequence[str]
) -> Descriptions:
    """Those of the flag. A model that has had no rows yet brings its own, as the prior for its first ones."""
    record = getattr(start.classifier, "training_record", None) or {}
    own = record.get("descriptions", {}) if flags.keep_labels is not False else {}
    if data.label_descriptions is None:
        return own
    if start.classifier and "descriptions" not in record:
        raise InputError(
            f"--label_descriptions starts a new head, and {start.name} has learned from rows. Add rows or rules to it, "
            "or train anew with its rows."
        )
    levels = data.label_levels or ",".join(start.config.label_levels or ())
    return own | read_descriptions(data.label_descriptions, known, levels or None)


def description_rows(descriptions: Descriptions) -> list[Example]:
    return [Example(text, (label,)) for label, texts in descriptions.items() for text in texts]


def with_described_labels(train: Corpus | None, descriptions: Descriptions, source: Any) -> Corpus:
    """The rows, with the labels that only a description has. Without rows, the descriptions stand in for them."""
    if train is None:
        name = source if isinstance(source, str) else "label_descriptions"
        return Corpus(name, description_rows(descriptions), ["description"], ["label"])
    counts = train.label_counts()
    if not (added := [label for label in descriptions if label not in counts]):
        return train
    note = f"These labels have a description and no rows: {', '.join(added)}."
    return replace(train, label_order=[*counts, *sort_labels(added)], notes=[*train.notes, note])
