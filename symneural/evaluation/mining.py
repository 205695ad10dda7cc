"""The phrases that carry each label across a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..data import InputError
from ..data.labelling.labels import label_name, sort_labels
from ..grouping.groups import Mention, find_groups, mentions_of, normalised


@dataclass(frozen=True)
class Phrase:
    """Words that carry a label, and how often they do so across a corpus."""

    label: str
    phrase: str  # a theme's name, a core or a whole span, in lower case, with single spaces
    count: int  # the texts in which it carries the label
    share: float  # of the group's texts that have the label
    examples: list[str]
    variants: list[str] = field(default_factory=list)  # some of the spans that it stands for
    group: str = ""  # the value of the column by which the texts were parted


def mine_phrases(
    results: Iterable[dict[str, Any]],
    *,
    top: int | None = None,
    min_count: int = 1,
    examples: int = 1,
    cores: bool | None = None,
    by: str | None = None,
) -> list[Phrase]:
    """Each label's phrases, the most frequent first.

    Args:
        cores: As for `mentions_of`.
        by: One of the results' `columns`. Each of its values gets a list of its own, of the same groups.
    """
    mentions: dict[str, list[Mention]] = defaultdict(list)
    totals: Counter[tuple[str, str]] = Counter()
    texts, values = [], []
    for row, result in enumerate(results):
        if "text_pair" in result:
            raise InputError("A model for pairs labels no phrases, so there are none to list.")
        texts.append(result["text"])
        values.append(label_name(result.get("columns", {}).get(by)))
        totals.update((values[row], label["label"]) for label in result["labels"])
        for label, mention in mentions_of(row, result["spans"], cores=cores):
            mentions[label].append(mention)
    found: dict[str, dict[str, list[Phrase]]] = defaultdict(lambda: defaultdict(list))  # by value and label
    for label, own in sorted(mentions.items()):
        for group in find_groups(own):
            for value, part in group.parts(values).items():
                rows, variants = part.rows, list(map(normalised, part.quotes))
                if len(rows) >= min_count:
                    share, shown = len(rows) / totals[value, label], [texts[row] for row in rows[:examples]]
                    found[value][label].append(Phrase(label, group.name, len(rows), share, shown, variants, value))
    lists = (phrases for value in sort_labels(found) for phrases in found[value].values())
    return [one for phrases in lists for one in sorted(phrases, key=lambda one: (-one.count, one.phrase))[:top]]
