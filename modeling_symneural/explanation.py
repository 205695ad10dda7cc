"""Turn a decoded label tree into plain data that points into the user's own string."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .decoding import UNVISITED

TERMINAL, NONTERMINAL = "φ_T", "φ_NT"


def character_span(text: str, offsets: Sequence[tuple[int, int]], first: int, stop: int) -> tuple[int, int]:
    """Tokens `[first, stop)` as characters, without outer white space and with accents that a tokenizer dropped."""
    if first == stop:
        return 0, 0
    start, end = offsets[first][0], offsets[stop - 1][1]
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    limit = max(offsets[stop][0], end) if stop < len(offsets) and offsets[stop][1] else len(text)
    while end < limit and unicodedata.category(text[end]) in ("Mn", "Me"):
        end += 1
    return start, end


@dataclass(frozen=True)
class LabelTree:
    """One text's nodes down to its words, in pre-order."""

    text: str
    offsets: Sequence[tuple[int, int]]  # each token's characters
    names: Sequence[str]  # the task labels, then φ_T and φ_NT
    tokens: np.ndarray  # [nodes, 2]
    probabilities: np.ndarray  # [nodes, num_labels + 2]
    decoded: np.ndarray  # [nodes]

    def _place(self, node: int) -> dict[str, int]:
        start, end = character_span(self.text, self.offsets, *self.tokens[node].tolist())
        return {"start": start, "end": end}

    def _span(self, node: int, label: int) -> dict[str, Any]:
        place = self._place(node)
        text = self.text[place["start"] : place["end"]]
        return {"label": self.names[label], "score": float(self.probabilities[node, label]), **place, "text": text}

    def _stops(self) -> list[int]:
        return np.flatnonzero((self.decoded >= 0) & (self.decoded < len(self.names) - 2)).tolist()

    def _parents(self) -> list[int | None]:
        parents: list[int | None] = []
        path: list[int] = []
        ends = self.tokens[:, 1].tolist()
        for node, end in enumerate(ends):
            while path and ends[path[-1]] < end:
                path.pop()
            parents.append(path[-1] if path else None)
            path.append(node)
        return parents

    def labels(self, scores: np.ndarray) -> list[dict[str, Any]]:
        """The labels of the spans, the most probable first. scores: [num_labels]."""
        found = sorted(set(self.decoded[self._stops()].tolist()), key=lambda label: (-scores[label], label))
        return [{"label": self.names[label], "score": float(scores[label])} for label in found]

    def spans(self) -> list[dict[str, Any]]:
        return [self._span(node, self.decoded[node]) for node in self._stops()]

    def nodes(self) -> list[dict[str, Any]]:
        """Every node. One that the yield does not visit shows its own most probable label."""
        visited = self.decoded != UNVISITED
        labels = np.where(visited, self.decoded, self.probabilities.argmax(-1)).tolist()
        return [
            {
                **self._place(node),
                "label": self.names[label],
                "score": float(self.probabilities[node, label]),
                "parent": parent,
                "visited": bool(visited[node]),
            }
            for node, (label, parent) in enumerate(zip(labels, self._parents(), strict=True))
        ]
