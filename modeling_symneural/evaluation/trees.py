"""A model's trees over white-space words, the trivial trees, and bracket F1."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..chart import plan_trees
from ..given_trees import Bracketing
from ..pipeline_span_explanation import model_inputs, tokenize
from .scores import word_spans

Spans = set[tuple[int, int]]


def spans_of_order(order: Sequence[int]) -> Spans:
    """The spans of two or more words in the tree that closes the gaps in this order."""
    tree = plan_trees([order])
    return set(zip(tree.start[tree.num_leaves :].tolist(), tree.end[tree.num_leaves :].tolist(), strict=True))


def trivial_tree(kind: str, length: int, rng: random.Random) -> Spans:
    """A "left"- or "right"-branching tree, or a "random" one, which merges uniformly chosen neighbours."""
    gaps = list(range(length - 1))
    return spans_of_order({"left": gaps, "right": gaps[::-1], "random": rng.sample(gaps, len(gaps))}[kind])


def _over_words(text: str, offsets: Sequence[tuple[int, int]], node_spans: np.ndarray) -> Bracketing:
    """Keep the gaps that white space marks, and split each span where the model's tree splits first."""
    words = word_spans(text)
    if not words:
        return Bracketing([], set())
    nodes = node_spans[node_spans[:, 1] > 0]
    # In pre-order, the first node that starts at a token is the right child of the split just before that token.
    tokens, first = np.unique(nodes[:, 0], return_index=True)
    widths = np.zeros(len(words))
    word_of = np.searchsorted([end for _, end in words], [offsets[token][1] for token in tokens.tolist()])
    # That split's node is the smallest one around the gap, and a wider node splits earlier.
    starts = dict(zip(nodes[::-1, 1].tolist(), nodes[::-1, 0].tolist(), strict=True))  # the widest node ending there
    ends = nodes[first, 1].tolist()
    for index in np.flatnonzero(np.diff(word_of)).tolist():
        before = int(nodes[first[index + 1] - 1, 1])  # the node before, in pre-order, is the left neighbour's leaf
        widths[word_of[index + 1]] = ends[index + 1] - starts[before]
    order = np.argsort(widths[1:], kind="stable").tolist()
    return Bracketing([text[start:end] for start, end in words], spans_of_order(order))


@torch.no_grad()
def parse_texts(model: Any, tokenizer: Any, texts: Sequence[str], *, from_chart: bool = False) -> list[Bracketing]:
    """The trees of a base model for one batch."""
    encoded, cut = tokenize(tokenizer, texts)
    if any(cut):
        raise ValueError(f"The text {texts[cut.index(True)][:40]!r}... is too long to parse whole. Split it first.")
    inputs = {name: value.to(model.device) for name, value in model_inputs(encoded, texts, [None]).items()}
    node_spans = model(**inputs, trees_from_chart=from_chart).node_spans.cpu().numpy()
    return [_over_words(*row) for row in zip(texts, encoded["offset_mapping"], node_spans, strict=True)]


def mean_f1(predicted: Sequence[Spans], gold: Sequence[Spans], lengths: Sequence[int]) -> float:
    """Unlabelled F1 for each sentence, averaged, as in grammar induction: the whole sentence is no span, and a
    sentence with no other gold span is left out.
    """
    scores = []
    for found, wanted, length in zip(predicted, gold, lengths, strict=True):
        found, wanted = found - {(0, length)}, wanted - {(0, length)}
        if wanted:
            scores.append(2 * len(found & wanted) / (len(found) + len(wanted)))
    return float(np.mean(scores))
