"""How the scores of an old head become a prediction and a result. It needs no torch."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..label_trees.explanation import LabelTree, empty_span
from ..label_trees.joined_words import Stop
from ..label_trees.prediction import Prediction
from ..label_trees.tree_reading import TreeReading
from ..label_trees.yield_reading import read_prediction
from ..structures.arrays import padded
from ..structures.encoding import Encoding
from .additive_scores import conditional_cells, read_additive
from .reason_reading import read_reasons, reason_cells

_CORE_SHARE = 0.5  # a core has at least this much of the evidence of its span's strongest word


@dataclass(frozen=True)
class _EvidenceTree(LabelTree):
    """In format version 3, cores and shares come from the words' evidence, and a label may have no span."""

    evidence: Mapping[int, list[float]] = field(default_factory=dict)  # by label, that of all words before each token
    unplaced: Sequence[int] = ()  # the labels that are given although no phrase carries them

    def _evidence_of(self, node: int, label: int) -> float:
        first, stop = self.tokens[node]
        return self.evidence[label][stop] - self.evidence[label][first]

    @cached_property
    def _given(self) -> set[int]:
        return {*self.unplaced, *(label for _, label in self.stops)}

    def _weight(self, stop: Stop) -> float:
        return self._evidence_of(stop.node, stop.label)

    def _cores(self, top: int, label: int) -> list[dict[str, Any]]:
        words = self._words[bisect_left(self._words, top) : bisect_left(self._words, self._after[top])]
        evidence = {node: self._evidence_of(node, label) for node in words}
        least = _CORE_SHARE * max(evidence.values())
        return [self._span(node, label, -math.expm1(-own)) for node, own in evidence.items() if own >= least]

    def _evidence(self, label: int) -> list[dict[str, Any]]:
        own = {node: self._evidence_of(node, label) for node in self._words}
        order = sorted(own, key=lambda node: -own[node])
        return [self._phrase(node) | {"score": -math.expm1(-own[node])} for node in order]

    def spans(self, *, details: bool = False) -> list[dict[str, Any]]:
        extra: dict[str, Any] = {"flips": []} if details else {}
        return super().spans(details=details) + [empty_span(self.names[label]) | extra for label in self.unplaced]


def _with_evidence(tree: LabelTree, evidence: np.ndarray, given: Sequence[int]) -> LabelTree:
    """evidence: [nodes, num_labels]."""
    before = {}
    for label in given:
        by_token, own = [0.0] * max(len(tree.offsets), 1), evidence[:, label].tolist()
        for node in tree._words:
            by_token[tree.tokens[node][0]] = own[node]
        before[label] = list(accumulate(by_token, initial=0.0))
    placed = {label for _, label in tree.stops}
    parts = {part.name: getattr(tree, part.name) for part in fields(tree)}
    return _EvidenceTree(**parts, evidence=before, unplaced=[label for label in given if label not in placed])


class OldReading(TreeReading):
    @property
    def composes(self) -> bool:
        """The head of format version 3 has no use for a state that is only the mean of some words'."""
        config, backbone = self.config, self.config.backbone_config
        averaged = getattr(backbone, "composer", None) == "mean" and backbone.leaf_unit == "word"
        return not (config.method == "word_reasons" and averaged and not config.top_down_layers)

    def predict(self, tree: Encoding, scores: Any, feature_scores: Any) -> Prediction:
        if self.config.method != "word_reasons":
            read = read_additive if self.config.method == "additive" else read_prediction
            return read(self.config, tree, conditional_cells(tree, scores, feature_scores))
        if feature_scores is not None:
            scores = scores + padded(feature_scores, 0, after=len(scores) - len(feature_scores))
        return read_reasons(self.config, tree, reason_cells(tree, scores))

    def node_probabilities(self, outputs: dict[str, Any]) -> np.ndarray:
        return outputs["node_posteriors"] if "node_posteriors" in outputs else super().node_probabilities(outputs)

    def label_tree(self, outputs: dict[str, Any], row: int, probabilities: np.ndarray) -> LabelTree:
        tree = super().label_tree(outputs, row, probabilities)
        if "node_evidence" not in outputs:
            return tree
        [given] = self.config.chosen_labels(outputs["logits"][row : row + 1])
        return _with_evidence(tree, outputs["node_evidence"][row, outputs["whole_words"][row]], given)
