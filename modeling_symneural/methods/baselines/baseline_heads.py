"""The heads that Hu, Kong and Tu (2023) compare with: the root alone ("Sent."), MIL and MIMLL."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...heads.head import Cells, Head
from ...heads.method import Method
from ...heads.objectives import plain_losses
from ...heads.supervision import Supervision
from ...heads.tree_pass import tree_pass
from ...label_trees.decoding import UNVISITED
from ...label_trees.prediction import Prediction, without_empty_texts
from ...structures.encoding import Encoding
from ...structures.log_space import IMPOSSIBLE, at_least_float32
from ...structures.tensor_ops import gelu

if TYPE_CHECKING:
    from ...classifier.configuration_symneural import SymNeuralConfig

_NEVER = -1e4  # the logit of φ_T and φ_NT, which these heads lack


class _NodeTables(NamedTuple):
    """What these heads stack as their `Cells`: [cells, num_labels] each."""

    own: Tensor  # a node's own logits
    subtree: Tensor  # those of its subtree
    merit: Tensor  # how well it explains each label


class _OneNodeHead(Head):
    """Explains each label by one node."""

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        logits = _NodeTables(*cells).subtree[torch.as_tensor(encoding.forest.roots, device=cells.device)]
        return plain_losses(logits, target.wanted, config.independent_labels, target.unknown)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        forest, device, tables = tree.forest, cells.device, _NodeTables(*cells)
        _, scores, merits = cells.detach().cpu().numpy()
        node_labels = np.full(forest.num_cells, UNVISITED)
        label_nodes = np.full((len(forest.roots), config.num_labels), -1)
        chosen = config.chosen_labels(scores[forest.roots] / config.logit_temperature)
        for row, nodes in enumerate(forest.rows_in_preorder()):
            for label in reversed(chosen[row]):  # of labels that share a node, the most probable is written last
                label_nodes[row, label] = node = merits[nodes, label].argmax()
                node_labels[nodes[node]] = label
        subtrees = tables.subtree if config.multi_label else tables.subtree.log_softmax(-1)
        return Prediction(
            subtrees[torch.as_tensor(forest.roots, device=device)],
            F.pad(tables.own, (0, 2), value=_NEVER),
            torch.as_tensor(node_labels, device=device),
            subtrees,
            torch.as_tensor(label_nodes, device=device),
        )


class RootHead(_OneNodeHead):
    """An ordinary classifier on the root's state. Its one span is the whole text."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        hidden = config.backbone_config.hidden_size
        self.dense = nn.Linear(hidden, hidden)
        self.dropout = nn.Dropout(config.backbone_config.hidden_dropout_prob)
        self.output = nn.Linear(hidden, config.num_labels)

    def forward(self, encoding: Encoding) -> Cells:
        logits = at_least_float32(self.output(self.dropout(gelu(self.dense(encoding.states)))))
        logits = without_empty_texts(logits, encoding, logits.shape[1])
        # Of equal merits the first is taken, which is the root's.
        return torch.stack(_NodeTables(logits, logits, torch.zeros_like(logits)))


class InstanceHead(_OneNodeHead):
    """Multi-instance learning: a text's probabilities are an attention-weighted mean of its nodes'.

    MIL (Eq. 11) has one attention and a softmax over labels; MIMLL (Eq. 12) an attention and a sigmoid for each label.
    Attention reads the top-down states where there are any, and labels the bottom-up ones.
    """

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        hidden, self.independent = config.backbone_config.hidden_size, config.head == "mimll"
        self.dropout = nn.Dropout(config.backbone_config.hidden_dropout_prob)
        self.attention = nn.Linear(hidden, config.num_labels if self.independent else 1, bias=False)
        self.output = nn.Linear(hidden, config.num_labels)

    def forward(self, encoding: Encoding) -> Cells:
        forest, device = encoding.forest, encoding.states.device
        own = encoding.states if encoding.bottom_up is None else encoding.bottom_up
        logits = at_least_float32(self.output(self.dropout(own)))
        logits = without_empty_texts(logits, encoding, logits.shape[1])
        piece = np.zeros((forest.num_cells, 1), dtype=bool)  # parts of words are no instances
        piece[forest.children[encoding.words[forest.parent] == 1]] = True
        attention = at_least_float32(self.attention(encoding.states)).expand_as(logits)
        attention = attention.masked_fill(torch.as_tensor(piece, device=device), IMPOSSIBLE)

        # [cells, 2, num_labels]: the logarithms of a numerator and a denominator, to be summed over each subtree
        if self.independent:
            terms = torch.stack([attention + F.logsigmoid(logits), attention + F.logsigmoid(-logits)], 1)
        else:
            terms = torch.stack([attention + logits.log_softmax(-1), attention], 1)
        inner = forest.by_wave(cells=terms)
        sums = forest.sweep(terms[: forest.num_leaves], lambda pairs, *_: next(inner).logaddexp(pairs.logsumexp(1)))
        # MIMLL's span is the node with the most attention, as in the paper; MIL's the one that adds most to the label.
        return torch.stack(_NodeTables(logits, sums[:, 0] - sums[:, 1], attention if self.independent else terms[:, 0]))


def _check(config: SymNeuralConfig) -> None:
    if config.head == "mil" and config.multi_label:
        raise ValueError("The head 'mil' gives exactly one label. For multi-label data use 'mimll'.")


ROOT, INSTANCES = Method(RootHead, tree_pass, _check), Method(InstanceHead, tree_pass, _check)
