"""From the evidence to a classifier's outputs. The model and its export both run this."""

from collections.abc import Container
from typing import Any

import numpy as np

from ...structures.arrays import Array, beside, on_host, padded
from .effects import find_effects
from .evidence import Evidence, label_logits, text_totals
from .phrase_rules import apply_rules
from .phrase_trees import label_trees
from .reading_alone import PhraseStates


def by_text(row: np.ndarray, texts: int) -> np.ndarray:
    """[texts, the most items of one]: the numbers of each text's items, and -1 in padding. `row` ascends."""
    counts = np.bincount(row, minlength=texts)
    table = np.full((texts, max(counts.max(), 1)), -1)
    table[np.arange(table.shape[1]) < counts[:, None]] = np.arange(len(row))
    return table


def gathered(values: Any, table: np.ndarray, fill: float = 0) -> Any:
    """[items, ...] to the shape of a table from `by_text`."""
    return padded(values, 0, after=1, fill=fill)[beside(table, values)]


def _span_labels(config: Any, evidence: np.ndarray, present: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """[phrases]: of the given labels that a phrase is a span of, the one that it raises most; or else -1."""
    effects, given = find_effects(config, evidence, present), np.zeros(logits.shape, dtype=bool)
    for row, labels in enumerate(config.chosen_labels(logits / config.logit_temperature)):
        given[row, labels] = True
    raises = effects.raises * (effects.supports & given[:, None])
    return np.where(raises.any(2), raises.argmax(2), -1)[present]


def phrase_outputs(
    config: Any,
    states: PhraseStates,
    evidence: Evidence,
    unwanted: Container[str] = (),
    *,
    tree: bool,
    training: bool = False,
) -> dict[str, Array]:
    """Fields of `SymNeuralClassifierOutput`. Only a `tree` has its nodes'. Training has no rules or temperature."""
    phrases, units = states.phrases, states.phrases.batch.units
    texts, numbers = len(units.counts), None
    if config.rules and not training:
        evidence, numbers = apply_rules(config, phrases, evidence)
    logits = label_logits(config, text_totals(evidence.phrases, phrases.row, texts))
    phrase_table, word_table = by_text(phrases.row, texts), by_text(units.row, texts)
    outputs = {
        "logits": logits if training else logits / config.logit_temperature,
        "phrase_spans": beside(gathered(phrases.spans, phrase_table, -1), logits),
        "phrase_evidence": gathered(evidence.phrases, phrase_table),
        "word_spans": beside(gathered(units.spans, word_table, -1), logits),
        "word_evidence": gathered(evidence.words, word_table),
    }
    if numbers is not None:
        outputs["phrase_rules"] = beside(gathered(numbers, phrase_table), logits)
    if "phrase_vectors" not in unwanted:
        outputs["phrase_vectors"] = beside(gathered(states.vectors, phrase_table), logits)
    if "text_vectors" not in unwanted:
        outputs["text_vectors"] = beside(states.text_vectors(), logits)
    if not tree:
        return outputs
    spans = _span_labels(config, on_host(outputs["phrase_evidence"]), phrase_table >= 0, on_host(logits))
    return outputs | {
        name: x for name, x in label_trees(config, phrases, evidence, spans).items() if name not in unwanted
    }
