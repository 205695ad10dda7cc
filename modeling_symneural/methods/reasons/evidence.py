"""Add up the evidence of phrases, for tensors or arrays.

This is the yield DP, with the phrases as the nodes at which a label tree may stop. A phrase with the evidence `e` for
a label has the odds exp(e) of being one of its spans. So the label trees that yield the label weigh together

    X = the product over the phrases of (1 + exp(e)) - 1

and the label's logit is `evidence_scale * log X`. The tree with no span weighs 1, and its logit is 0.
"""

from typing import Any, NamedTuple

import numpy as np

from ...structures.arrays import Array, beside, like, log_expm1, log_softmax, padded, segment_sum, softplus
from ...structures.log_space import logsumexp_of_others
from .reading_alone import PhraseStates


class Evidence(NamedTuple):
    """What a batch's phrases and words say for each label."""

    phrases: Array  # [phrases, num_labels]
    words: Array  # [words, num_labels], each word's part in its phrase's evidence; 0 for a word in no phrase


def pooled_evidence(config: Any, states: PhraseStates, scores: Array) -> Evidence:
    """From the head's scores [tokens, num_labels]. The head is linear, so their mean is its score for a phrase."""
    phrases = segment_sum(scores, states.owner, len(states.lengths)) / like(states.lengths[:, None], scores)
    scale = config.evidence_scale
    return Evidence(phrases[beside(states.reading, scores)] / scale, states.by_word(scores) / scale)


def text_totals(evidence: Array, row: np.ndarray, texts: int) -> Array:
    """[texts, num_labels]: log(1 + X), from the evidence [phrases, num_labels] and the text that each phrase is in."""
    return segment_sum(softplus(evidence), row, texts)


def label_logits(config: Any, totals: Array) -> Array:
    """From log(1 + X) [..., num_labels] to what a softmax or a sigmoid expects, before the temperature."""
    logits = config.evidence_scale * log_expm1(totals)
    if not config.multi_label:
        if config.background_label is not None:  # it is the tree with no span
            logits = logits * like([name != config.background_label for name in config.label_names], logits)
        return log_softmax(logits)
    if not config.at_most_one_label:
        return logits
    outcomes = padded(logits, logits.ndim - 1, after=1)  # the tree with no span is one more class
    return (outcomes - logsumexp_of_others(outcomes))[..., :-1]
