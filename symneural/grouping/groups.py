"""From results to groups of phrases: by meaning where a span has a `vector`, and otherwise by their words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

from .naming import MARKS, short_name

_QUOTES = 3
_APOSTROPHES = str.maketrans("‘’ʼ", "'''")


class Mention(NamedTuple):
    """A span of one text, as it counts for its label."""

    row: int
    span: int  # its place among the text's spans
    text: str
    key: str  # mentions with the same key are always in one group
    vector: Any


@dataclass(frozen=True)
class Group:
    """Mentions of one label that say the same."""

    name: str
    mentions: list[Mention]  # if they have vectors, the most typical first

    @property
    def rows(self) -> list[int]:
        return sorted({mention.row for mention in self.mentions})

    @property
    def quotes(self) -> list[str]:
        """Different spans as written: spread over the more typical half or, without vectors, the commonest."""
        written: dict[str, str] = {}
        for mention in self.mentions:
            written.setdefault(_wording(mention), mention.text)
        if self.mentions[0].vector is None:
            counts = Counter(text for _, text in {(one.row, _wording(one)) for one in self.mentions})
            return [written[text] for text in sorted(counts, key=lambda text: (-counts[text], text))[:_QUOTES]]
        return list(written.values())[:: max(len(written) // (2 * _QUOTES), 1)][:_QUOTES]

    def parts(self, values: Sequence[str]) -> dict[str, "Group"]:
        """By the value that each row has."""
        parts: dict[str, Group] = {}
        for mention in self.mentions:
            parts.setdefault(values[mention.row], Group(self.name, [])).mentions.append(mention)
        return parts


def normalised(text: str) -> str:
    return " ".join(text.lower().translate(_APOSTROPHES).split())


def _wording(mention: Mention) -> str:
    return normalised(mention.text).strip(MARKS)


def _strength(span: dict[str, Any]) -> float:
    return span.get("share", span.get("score", 0))


def mentions_of(
    row: int, spans: Sequence[dict[str, Any]], *, cores: bool | None = None, one_each: bool = False
) -> Iterator[tuple[str, Mention]]:
    """Each label with a mention. Of spans with vectors, or with `one_each`, only a label's strongest counts.

    Args:
        cores: Whether a span without a vector counts for each of its cores, so that "a long delay" and "another delay"
            count together. By default it does if the model weighs whole phrases, which the span's `share` shows.
    """
    import numpy as np  # --help need not load it

    drawn = [(place, span) for place, span in enumerate(spans) if span["text"].strip()]
    strongest: dict[str, int] = {}
    for place, span in sorted(drawn, key=lambda pair: -_strength(pair[1])):
        strongest.setdefault(span["label"], place)
    for place, span in drawn:
        vector = np.asarray(span["vector"], np.float16) if "vector" in span else None
        if (one_each or vector is not None) and strongest[span["label"]] != place:
            continue
        by_cores = vector is None and ("share" in span if cores is None else cores)
        parts = span["cores"] if by_cores and span.get("cores") else [span]
        for part in [max(parts, key=_strength)] if one_each else parts:
            if key := normalised(part["text"]):
                yield span["label"], Mention(row, place, span["text"], key, vector)


def _by_meaning(by_key: dict[str, list[Mention]]) -> dict[str, list[str]]:
    """By name, the keys that are alike in meaning, the most typical first."""
    from .clusters import find_clusters  # an export of an older model runs without SciPy

    keys = sorted(by_key)  # so that the order of the rows does not matter
    named: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for cluster in find_clusters([by_key[key][0].vector for key in keys], [len(by_key[key]) for key in keys]):
        members = [(keys[index], likeness) for index, likeness in cluster]
        named[short_name(members)] += members
    return {name: [key for key, _ in sorted(own, key=itemgetter(1), reverse=True)] for name, own in named.items()}


def find_groups(mentions: Sequence[Mention]) -> list[Group]:
    """Part one label's mentions into groups with different names, the largest first."""
    by_key: dict[str, list[Mention]] = defaultdict(list)
    for mention in mentions:
        by_key[mention.key].append(mention)
    groups = []
    alike = _by_meaning(by_key) if mentions and all(mention.vector is not None for mention in mentions) else {}
    left = by_key.keys() - {key for keys in alike.values() for key in keys}
    for name, keys in alike.items():
        if name in left:
            left.remove(name)
            keys.append(name)
        groups.append(Group(name, [mention for key in keys for mention in by_key[key]]))
    groups += [Group(key, by_key[key]) for key in left]
    return sorted(groups, key=lambda group: (-len(group.rows), group.name))
