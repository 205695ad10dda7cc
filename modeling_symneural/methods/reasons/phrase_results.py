"""The results of a model that reads phrases alone. Every number comes from the sum that gave the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...label_trees.explanation import LabelTree, character_span, empty_span, labels_not_given
from ...label_trees.prediction import sigmoid
from ...structures.arrays import softplus
from ...text.written_words import WrittenWords
from .effects import Effects, find_effects, log_odds

_CORE_HEIGHT = 0.3  # a core's words lie above this much of the way from their phrase's mean to its strongest word


def core_run(evidence: Sequence[float]) -> tuple[int, int]:
    """The run of a phrase's words that stands out most, as the first and the one after the last.

    >>> core_run([0.0, 0.0, 3.0, 4.0, 0.0, 2.5])
    (2, 4)
    """
    mean = sum(evidence) / len(evidence)
    bar = mean + _CORE_HEIGHT * (max(evidence) - mean)
    best, total, first = (-np.inf, 0, 1), 0.0, 0
    for word, own in enumerate(evidence):
        if total < 0:
            total, first = 0.0, word
        total += own - bar
        best = max(best, (total, first, word + 1))
    return best[1:]


@dataclass(frozen=True)
class _Text:
    """One row of a batch's outputs."""

    config: Any
    names: Sequence[str]
    text: str
    offsets: Sequence[tuple[int, int]]
    row: int
    outputs: dict[str, Any]
    effects: Effects
    word_scores: np.ndarray  # [texts, words, num_labels]

    @cached_property
    def _words(self) -> list[list[int]]:
        return [word for word in self.outputs["word_spans"][self.row].tolist() if word[0] >= 0]

    @cached_property
    def _word_at(self) -> dict[int, int]:
        return {first: word for word, (first, _) in enumerate(self._words)}

    def _place(self, start: int, end: int) -> dict[str, Any]:
        return {"start": start, "end": end, "text": self.text[start:end]}

    def tokens(self, phrase: int) -> list[int]:
        return self.outputs["phrase_spans"][self.row, phrase].tolist()

    def _core(self, phrase: int, label: int, start: int, end: int) -> dict[str, Any]:
        """It grows to whole written words, as far as the phrase's characters `[start, end)` go."""
        first_token, stop_token = self.tokens(phrase)
        first = stop = self._word_at[first_token]
        while stop < len(self._words) and self._words[stop][0] < stop_token:
            stop += 1
        low, high = (
            first + word for word in core_run(self.outputs["word_evidence"][self.row, first:stop, label].tolist())
        )
        left, right = character_span(self.text, self.offsets, self._words[low][0], self._words[high - 1][1])
        if self.text[left - 1 : left].strip() or self.text[right : right + 1].strip():
            left, right = (start + at for at in WrittenWords(self.text[start:end]).widen(left - start, right - start))
        score = float(self.word_scores[self.row, low:high, label].max())
        return {"label": self.names[label], "score": score, **self._place(left, right)}

    def _span(self, phrase: int, label: int, moved: int) -> dict[str, Any]:
        """A phrase that speaks for `label`, with its effect on the label `moved`."""
        start, end = character_span(self.text, self.offsets, *self.tokens(phrase))
        rule = int(self.outputs["phrase_rules"][self.row, phrase, label]) if "phrase_rules" in self.outputs else 0
        return {
            "label": self.names[label],
            "score": float(self.effects.alone[self.row, phrase, label]),
            **self._place(start, end),
            "score_without": float(self.effects.without[self.row, phrase, moved]),
            "share": float(self.effects.shares[self.row, phrase, moved]),
            "cores": [self._core(phrase, label, start, end)],
            **({"rule": rule} if rule else {}),
        }

    def _shown(self, flags: np.ndarray, labels: Sequence[int]) -> list[tuple[int, int]]:
        """Each flagged phrase and label, in the order of the text."""
        return sorted((phrase, label) for label in labels for phrase in flags[self.row, :, label].nonzero()[0].tolist())

    def stops(self, labels: Sequence[int]) -> list[tuple[int, int]]:
        return self._shown(self.effects.supports, labels)

    def spans(self, labels: Sequence[int]) -> list[dict[str, Any]]:
        return [self._span(phrase, label, label) for phrase, label in self.stops(labels)]

    def against(self, labels: Sequence[int]) -> list[dict[str, Any]]:
        return [
            self._span(phrase, int(self.effects.speaks_for[self.row, phrase]), label) | {"against": self.names[label]}
            for phrase, label in self._shown(self.effects.opposes, labels)
        ]

    def phrases(self) -> list[dict[str, Any]]:
        """The background label has no evidence: it is what the others must outweigh."""
        counted = np.array([name != self.config.background_label for name in self.names])
        evidence = np.where(counted, self.outputs["phrase_evidence"][self.row], 0).tolist()
        return [
            self._place(*character_span(self.text, self.offsets, *tokens))
            | {"evidence": dict(zip(self.names, own, strict=True))}
            for tokens, own in zip(self.outputs["phrase_spans"][self.row].tolist(), evidence, strict=True)
            if tokens[0] >= 0
        ]


def phrase_results(
    config: Any, outputs: dict[str, Any], scores: np.ndarray, top_k: int | None, trees: Sequence[LabelTree] | None
) -> list[dict[str, Any]]:
    """Each text's `labels`, `spans`, `against` and `alternatives`. With its label `trees`, the details too."""
    effects = find_effects(config, outputs["phrase_evidence"], outputs["phrase_spans"][..., 0] >= 0)
    word_scores = sigmoid(log_odds(config, softplus(outputs["word_evidence"])))
    names, results = config.label_names, []
    for row, given in enumerate(config.chosen_labels(outputs["logits"])):
        read, offsets = outputs["rows"][row].read, outputs["rows"][row].offsets
        text = _Text(config, names, read.text, offsets, row, outputs, effects, word_scores)
        labels = [{"label": names[label], "score": float(scores[row, label])} for label in given]
        spans = text.spans(given)
        if "phrase_vectors" in outputs:
            for span, (phrase, _) in zip(spans, text.stops(given), strict=True):
                span["vector"] = outputs["phrase_vectors"][row, phrase].copy()  # a view would keep the whole batch
        placed = {span["label"] for span in spans}
        spans += [empty_span(x["label"]) | {"score_without": x["score"]} for x in labels if x["label"] not in placed]
        result = {"labels": labels, "spans": spans, "against": text.against(given)}
        if top_k != 0:
            result["alternatives"] = [
                {
                    "label": names[label],
                    "score": float(scores[row, label]),
                    "spans": text.spans([label]),
                    "against": text.against([label]),
                }
                for label in labels_not_given(scores[row], given, top_k)
            ]
        if trees is not None:
            for label, entry in zip(given, labels, strict=True):
                entry |= trees[row].word_orders(label)
            for span in spans:
                span["flips"] = []  # no part of a phrase is read by itself, so none can be said to flip another
            result["phrases"] = text.phrases()
        results.append(result)
    return results
