"""Turn a decoded label tree into plain data that points into the user's own string."""

import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..text.written_words import WrittenWords
from .decoding import UNVISITED
from .joined_words import Range, Stop, join_words

TERMINAL, NONTERMINAL = "φ_T", "φ_NT"
_SHOWN_PROBABILITY = 0.005
_LONGEST_WORD = 2048  # characters, as in a long URL; so far a word is followed where a text was cut inside it


def labels_not_given(scores: np.ndarray, given: Collection[int], top_k: int | None) -> list[int]:
    """The `top_k` most probable of the other labels, or with `None` all of them. scores: [num_labels]."""
    return [label for label in np.argsort(-scores, kind="stable").tolist() if label not in given][:top_k]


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


def empty_span(label: str) -> dict[str, Any]:
    """It stands for a label that is given although no phrase carries it."""
    return {"label": label, "score": 0.0, "start": 0, "end": 0, "text": "", "share": 0.0, "cores": []}


@dataclass(frozen=True)
class LabelTree:
    """One text's nodes down to its words, in pre-order, from which its result is read.

    It is built from the model's words. `in_written_words` gives the tree to show.
    """

    text: str
    offsets: Sequence[tuple[int, int]]  # each token's characters
    names: Sequence[str]  # the task labels, then φ_T and φ_NT
    tokens: Sequence[Range]  # each node's
    probabilities: np.ndarray  # [nodes, num_labels + 2]
    yields: np.ndarray  # [nodes, num_labels], the probability that the node's subtree yields the label
    decoded: np.ndarray  # [nodes]
    stops: Sequence[tuple[int, int]]  # the node and the label of each span
    single_label: bool = False
    stop_scores: Sequence[float] | None = None  # the spans' scores, where their nodes no longer have them

    @cached_property
    def _given(self) -> set[int]:
        return {label for _, label in self.stops}

    @cached_property
    def _written(self) -> WrittenWords:
        read = max((end for _, end in self.offsets), default=0)
        return WrittenWords(self.text[: read + _LONGEST_WORD])

    @cached_property
    def _stops(self) -> list[Stop]:
        scores = self.stop_scores or [float(self.probabilities[node, label]) for node, label in self.stops]
        return [Stop(node, label, score) for (node, label), score in zip(self.stops, scores, strict=True)]

    @cached_property
    def _words(self) -> list[int]:
        return [node for node, after in enumerate(self._after) if after <= node + 1]

    def _characters(self, first: int, stop: int) -> tuple[int, int]:
        return self._written.widen(*character_span(self.text, self.offsets, first, stop))

    def _apart(self, before: Range, after: Range) -> bool:
        """Whether two neighbours, given by their tokens, lie in different written words."""
        end = self.offsets[before[1] - 1][1]
        if self.text[end : end + 1] == " " and self.offsets[after[0]][0] >= end:  # most do, which needs no search
            return True
        return self._characters(*before)[1] <= self._characters(*after)[0]

    def in_written_words(self) -> "LabelTree":
        """The tree in which no node begins or ends inside a written word. It has the same labels."""
        apart = [self._apart(self.tokens[before], self.tokens[after]) for before, after in pairwise(self._words)]
        if all(apart):
            return self
        weights = self.probabilities[self._words, :-2].max(1).tolist()
        joined = join_words(self.tokens, self._words, list(accumulate(apart, initial=0)), self._stops, weights)
        # Of nodes that became one, the top one has seen the most pieces. The yield decides at the last that it visits.
        tops = [nodes[0] for nodes in joined.merged]
        visited = (self.decoded != UNVISITED).tolist()
        own = [max(nodes, key=lambda node: (visited[node], node)) for nodes in joined.merged]
        return replace(
            self,
            tokens=joined.tokens,
            probabilities=self.probabilities[own],
            yields=self.yields[tops],
            decoded=self.decoded[own],
            stops=[(stop.node, stop.label) for stop in joined.stops],
            stop_scores=[stop.score for stop in joined.stops],
        )

    @cached_property
    def _after(self) -> list[int]:
        """The first node past each node's subtree."""
        firsts = [first for first, _ in self.tokens]
        return [bisect_left(firsts, stop, 1) for _, stop in self.tokens]

    def _children(self, node: int) -> tuple[int, ...]:
        return (node + 1, self._after[node + 1]) if self._after[node] > node + 1 else ()

    def _place(self, node: int) -> dict[str, Any]:
        start, end = self._characters(*self.tokens[node])
        return {"start": start, "end": end}

    def _phrase(self, node: int) -> dict[str, Any]:
        place = self._place(node)
        return place | {"text": self.text[place["start"] : place["end"]]}

    def _span(self, node: int, label: int, score: float) -> dict[str, Any]:
        return {"label": self.names[label], "score": float(score), **self._phrase(node)}

    def _carried(self, top: int, label: int) -> dict[int, int]:
        """For each node of a span, the label that its subtree yields with a probability over 1/2, or -1."""
        nodes = range(top, self._after[top])
        yields = self.yields[nodes]
        return dict(zip(nodes, np.where(yields.max(1) > 0.5, yields.argmax(1), -1).tolist(), strict=True)) | {
            top: label
        }

    def _cores(self, top: int, label: int) -> list[dict[str, Any]]:
        """The smallest nodes of a span that carry its label."""
        end = self._after[top]
        carriers = [node for node, carried in self._carried(top, label).items() if carried == label]
        # In pre-order, a carrier's next carrier is inside it if any is.
        cores = [node for node, after in pairwise([*carriers, end]) if after >= self._after[node]]
        return [self._span(node, label, self.yields[node, label]) for node in cores]

    def _flips(self, top: int, label: int) -> list[dict[str, Any]]:
        """The nodes of a span that carry a label which neither of their children does."""
        carried, flips = self._carried(top, label), []
        for node, own in carried.items():
            below = [carried[child] for child in self._children(node)]
            if own >= 0 and own not in below and max(below, default=-1) >= 0:
                flips.append(self._span(node, own, self.yields[node, own]) | {"from": self.names[max(below)]})
        return flips

    def _ranking(self, label: int) -> list[dict[str, Any]]:
        """The paper's section 4.2: all words of the child with more of the label come before those of the other.

        The paper compares the children's own probabilities, which are mere noise where a child passes on to φ_NT.
        What their subtrees yield is not.
        """
        words, pending, scores = [], [0], self.yields
        while pending:
            node = pending.pop()
            if children := self._children(node):
                pending += children[::-1] if scores[children[0], label] >= scores[children[1], label] else children
            else:
                words.append(self._phrase(node))
        return words

    def _evidence(self, label: int) -> list[dict[str, Any]]:
        """All words by their own probability of the label. Where a text has one label, any other counts against it."""
        scores = self.probabilities[:, label]
        if self.single_label:
            scores = scores - np.delete(self.probabilities[:, :-2], label, 1).sum(1)
        words = [node for node in np.argsort(-scores, kind="stable").tolist() if not self._children(node)]
        return [self._phrase(node) | {"score": float(scores[node])} for node in words]

    def word_orders(self, label: int) -> dict[str, Any]:
        return {"ranking": self._ranking(label), "evidence": self._evidence(label)}

    def labels(self, scores: np.ndarray, *, details: bool = False) -> list[dict[str, Any]]:
        """The labels of the spans, the most probable first. scores: [num_labels]."""
        return [
            {"label": self.names[label], "score": float(scores[label])} | (self.word_orders(label) if details else {})
            for label in sorted(self._given, key=lambda label: (-scores[label], label))
        ]

    def _weight(self, stop: Stop) -> float:
        """A span's part in its label."""
        return stop.score

    def spans(self, *, details: bool = False) -> list[dict[str, Any]]:
        """In the order of the text."""
        weights = list(map(self._weight, self._stops))
        totals = dict.fromkeys(self._given, 0.0)
        for stop, weight in zip(self._stops, weights, strict=True):
            totals[stop.label] += weight
        spans = []
        for (node, label, score), weight in zip(self._stops, weights, strict=True):
            span = self._span(node, label, score)
            drawn = bool(span["text"])
            span["share"] = weight / totals[label] if drawn and weight else 0.0
            span["cores"] = self._cores(node, label) if drawn else []
            spans.append(span | ({"flips": self._flips(node, label)} if details else {}))
        return spans

    def _speaking_for(self, label: int) -> list[dict[str, Any]]:
        """The widest phrases that would more likely than not be a span of the label, or else the likeliest one."""
        own, nodes, past = self.probabilities[:, label], [], 0
        for node in np.flatnonzero(own > 0.5).tolist():
            if node >= past:
                nodes.append(node)
                past = self._after[node]
        if not nodes and own.max() >= _SHOWN_PROBABILITY:
            nodes = [int(own.argmax())]
        spans = [self._span(node, label, own[node]) for node in nodes]
        return [span for span in spans if span["text"]]

    def alternatives(self, scores: np.ndarray, top_k: int | None) -> list[dict[str, Any]]:
        """The most probable labels that were not given, each with the spans that speak for it."""
        return [
            {"label": self.names[label], "score": float(scores[label]), "spans": self._speaking_for(label)}
            for label in labels_not_given(scores, self._given, top_k)
        ]

    @cached_property
    def _outcomes(self) -> np.ndarray:
        """`probabilities`, but at a word φ_T and φ_NT both yield nothing, and are one outcome that is shown as φ_T."""
        outcomes = self.probabilities.copy()
        outcomes[self._words, -2] = np.minimum(outcomes[self._words, -2:].sum(1), 1)
        outcomes[self._words, -1] = 0
        return outcomes

    def _node_details(self, node: int) -> dict[str, Any]:
        own, verdict = self._outcomes[node], int(self.yields[node].argmax())
        shown = [label for label in np.argsort(-own).tolist() if own[label] >= _SHOWN_PROBABILITY]
        return {
            "probabilities": {self.names[label]: float(own[label]) for label in shown},
            "verdict": {"label": self.names[verdict], "score": float(self.yields[node, verdict])},
        }

    def nodes(self, *, details: bool = False) -> list[dict[str, Any]]:
        """Every node. One that the yield does not visit shows its own most probable label."""
        visited = self.decoded != UNVISITED
        labels = np.where(visited, self.decoded, self._outcomes.argmax(-1))
        labels[self._words] = np.minimum(labels[self._words], len(self.names) - 2)  # φ_T for φ_NT
        parents = {child: node for node in range(len(labels)) for child in self._children(node)}
        return [
            {
                **self._place(node),
                "label": self.names[label],
                "score": float(self._outcomes[node, label]),
                "parent": parents.get(node),
                "visited": bool(visited[node]),
                **(self._node_details(node) if details else {}),
            }
            for node, label in enumerate(labels.tolist())
        ]
