"""The tree of a text that is read in phrases, and its labels. It takes tensors or arrays."""

from typing import Any

import numpy as np

from ...label_trees.decoding import UNVISITED
from ...label_trees.prediction import NEVER
from ...structures.arrays import Array, beside, library, like, padded, softplus
from ...structures.chart import merge_orders, plan_trees
from ...structures.forest import Forest
from .cutting import Phrases
from .evidence import Evidence, label_logits

_DECIMALS = 3  # of the cutter's scores, so that rounding errors, which vary with the batch, do not reorder ties


def gap_ranks(phrases: Phrases) -> np.ndarray:
    """[batch, gaps]: the higher, the later it closes. First come the phrases, then their marks, then the cuts."""
    batch, sizes = phrases.batch, phrases.sizes.round(_DECIMALS)
    inside = (phrases.of_word >= 0) & (phrases.of_word == np.roll(phrases.of_word, 1))
    ranks, step = np.zeros(batch.past_end.shape), np.ptp(sizes) + 1
    ranks[~batch.past_end] = (sizes + step * np.where(phrases.cuts, 2, ~inside))[batch.units.column > 0]
    return ranks


def plan_phrase_trees(phrases: Phrases) -> Forest:
    batch = phrases.batch
    return plan_trees(merge_orders(gap_ranks(phrases), batch.units.counts, batch.inside_word))


def label_trees(config: Any, phrases: Phrases, evidence: Evidence, span_labels: np.ndarray) -> dict[str, Array]:
    """The nodes' fields of `SymNeuralClassifierOutput`.

    The yield goes on above the phrases, and stops at each: with its entry of `span_labels`, or with φ_T for -1.
    A node above the phrases has the `subtree_logits` of a text of just those phrases. A node inside one was never read
    alone, so it has the mean evidence of its words.
    """
    xp, terminal, forest = library(evidence.phrases), config.num_labels, plan_phrase_trees(phrases)
    phrase = phrases.of_word[forest.start]
    within = (phrase >= 0) & (phrase == phrases.of_word[forest.end - 1])
    is_phrase = within & (forest.end - forest.start == np.append(phrases.stop - phrases.first, 0)[phrase])
    above = ~within & (forest.end - forest.start > 1)

    table = padded(evidence.phrases, 0, after=1, fill=-NEVER / config.evidence_scale)  # for a word in no phrase
    means = forest.sums(evidence.words) / like((forest.end - forest.start)[:, None], table)
    of_phrase = table[beside(np.where(within, phrase, -1), table)]
    own = xp.where(beside((within & ~is_phrase)[:, None], table), means, of_phrase)
    at_first_word = np.full(forest.num_leaves, -1)
    at_first_word[phrases.first] = np.arange(len(phrases.first))
    totals = forest.sums(padded(softplus(evidence.phrases), 0, after=1)[beside(at_first_word, table)])
    subtrees = label_logits(config, xp.where(beside(within[:, None], table), softplus(own), totals))

    # A phrase chooses among the labels and φ_T as a text of it alone would.
    columns = config.evidence_scale * own
    if not (config.multi_label or config.background_label is not None):
        columns = xp.where(beside(within[:, None], table), subtrees + np.log(terminal), columns)
    elif config.background_label is not None:
        columns = columns - like([NEVER * (name == config.background_label) for name in config.label_names], own)
    node_logits = xp.concatenate([columns, like(-NEVER * np.stack([above, ~above], 1), own)], 1)

    labels = np.where(above, terminal + 1, np.where(within, UNVISITED, terminal))
    labels[is_phrase] = np.where(span_labels >= 0, span_labels, terminal)[phrase[is_phrase]]
    return {
        "node_spans": beside(forest.pad(phrases.batch.spans(forest), -1), table),
        "whole_words": beside(forest.pad(np.ones(forest.num_cells, dtype=bool), False), table),
        "node_logits": forest.pad(node_logits, 0),
        "node_labels": beside(forest.pad(labels, UNVISITED), table),
        "subtree_logits": forest.pad(subtrees, 0),
    }
