"""Rehearse with labels that the old model lacks, on texts that may well have them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.label_trees.prediction import NEVER
from modeling_symneural.label_trees.tree_reading import TreeReading, text_vectors
from modeling_symneural.methods.reasons.evidence import label_logits, pooled_evidence, text_totals
from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.text.model_inputs import pad_rows

from ...loading import load_config

_ROWS_PER_PENALTY = 10.0  # the weight of each label in the ridge regression, whose penalty is 1


class Found(NamedTuple):
    """The texts that seem to have a new label.

    The search misses some, which are then rehearsed without it. So what the model fits is the chance that a text has
    the label and is found. Adding `log_recall` to its logits in training leaves it the chance of the label itself
    (Elkan and Noto, 2008).
    """

    labels: list[int]  # for each text, or -1
    log_recall: Tensor  # [num_labels], of the share of a new label's own rows that are found; 0 for an old label


def added_labels(model: Any) -> list[int]:
    """The ids of the labels that the model's checkpoint lacks."""
    old = load_config(model.config.name_or_path).label_names
    return [index for index, label in enumerate(model.config.label_names) if label not in old]


@torch.no_grad()
def silence(model: Any, labels: Sequence[int]) -> None:
    """The model never gives these labels, and so answers as it did before it had them."""
    model.head.output.bias[labels] -= NEVER


class Answers(NamedTuple):
    """What a model says of some texts, before its temperature."""

    logits: Tensor  # [texts, num_labels]
    node_logits: Tensor  # [nodes, outcomes], for each node of a tree, or each phrase that is read alone
    node_keys: np.ndarray  # [nodes], the same for nodes over the same words
    split_scores: Tensor | None  # of a parser that learns
    vectors: Tensor  # [texts, width]


def answers(model: Any, input_ids: Tensor, attention_mask: Tensor) -> Answers:
    config = model.config
    if config.reads_phrases:
        states = model.symneural.backbone.read(input_ids, attention_mask)
        evidence = pooled_evidence(config, states, model.head(states.tokens)).phrases
        logits = label_logits(config, text_totals(evidence, states.phrases.row, len(input_ids)))
        alone = F.pad(config.evidence_scale * evidence, (0, 1))
        return Answers(logits, alone, states.phrases.first, None, F.normalize(states.text_vectors()))
    result = model.symneural.encode(
        input_ids, attention_mask, **{} if TreeReading.of(config).composes else {"compose": False}
    )
    tree, forest = result.tree, result.tree.forest
    found = model.head.predict(config, tree, model.head(tree))
    leaves = tree.states  # or else the encoder's top layer
    if tree.features is not None:
        leaves = tree.features.chunk(len(config.backbone_config.tapped_layers), 1)[-1]
    keys = forest.start * (forest.num_leaves + 1) + forest.end
    return Answers(
        found.logits, found.node_logits, keys, result.split_scores, F.normalize(text_vectors(forest, leaves))
    )


@torch.no_grad()
def _read(model: Any, texts: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Each text's likeliest label, or one past the last for none, and its vector."""
    order, labels, vectors = [], [], []
    for part in batches_by_length([len(text) for text in texts], len(texts), BATCH_TOKENS):
        found = answers(model, *pad_rows([texts[row] for row in part]))
        order += part
        labels += F.pad(found.logits, (0, int(model.config.multi_label))).argmax(1).tolist()
        vectors.append(found.vectors.float().cpu())
    back = np.argsort(order)
    return torch.tensor(labels)[back], torch.cat(vectors)[back]


def find_new_labels(model: Any, texts: Sequence[Sequence[int]], rows: Sequence[Sequence[int]], gold: Tensor) -> Found:
    """Look for the texts that have a new label. gold: [rows, num_labels], true for the rows' new labels.

    A ridge regression learns the new labels from the rows and the old ones from the model's answers on the texts, with
    the same weight for each label. Each text is then judged as if it had been left out, so its own answer has no say.
    """
    old_labels, vectors = _read(model, texts)
    row, new_labels = gold.nonzero(as_tuple=True)
    labels = torch.cat([old_labels, new_labels])
    vectors = F.normalize(torch.cat([vectors, _read(model, rows)[1][row]]) - vectors.mean(0))
    inputs, targets = F.pad(vectors, (0, 1), value=1.0).double(), F.one_hot(labels).double()
    weighted = inputs * (_ROWS_PER_PENALTY / labels.bincount()[labels, None])
    solved = torch.linalg.solve(inputs.T @ weighted + torch.eye(inputs.shape[1]), weighted.T)
    leverage = (inputs * solved.T).sum(1, keepdim=True)
    left_out = (inputs @ (solved @ targets) - leverage * targets) / (1 - leverage)
    of_texts, of_rows = left_out.argmax(1).split([len(texts), len(row)])
    hits, counts = (part.bincount(minlength=gold.shape[1]) for part in (new_labels[of_rows == new_labels], new_labels))
    found = torch.where(torch.isin(of_texts, new_labels), of_texts, -1)
    return Found(found.tolist(), ((hits + 1) / (counts + 1)).log())


def new_label_loss(model: Any, texts: Sequence[Sequence[int]], labels: Tensor, shift: Tensor) -> Tensor:
    """The cross-entropy of one label for each text. Where a text can have several, the others are left open."""
    logits = answers(model, *pad_rows(texts)).logits + shift
    log_probabilities = F.logsigmoid(logits) if model.config.multi_label else logits.log_softmax(1)
    return F.nll_loss(log_probabilities, labels.to(logits.device))
