"""What gold spans add to the loss of the additive head, and of that of format version 3."""

import numpy as np
import torch
from torch import Tensor

from ..heads.gold_spans import WordMarks, agreeing
from ..heads.objectives import grouped_loss
from ..label_trees.yield_dp import NodeScores
from ..structures.encoding import Encoding

_GROUP_SIZE = 4  # labels that are tracked together


def disagreement(weights: NodeScores, encoding: Encoding, gold: np.ndarray, marks: WordMarks) -> Tensor:
    """[batch]: -log of the share that agrees with the row's spans, of the weight of the trees that yield its labels."""
    words = encoding.words[encoding.forest.roots]
    size = min(max(int(gold.sum(1).max()), 1), _GROUP_SIZE)
    agree = grouped_loss(agreeing(weights, encoding, marks), marks.open_labels, words, "none", size)
    losses = agree - grouped_loss(weights, gold, words, "none", size)
    return losses * torch.as_tensor(marks.placed | (marks.marked & marks.open_labels.any(1)), device=losses.device)
