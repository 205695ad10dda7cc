"""Give a new model the weights of a checkpoint, whose labels and head may be others."""

from collections.abc import Sequence

import torch
from torch import nn

from modeling_symneural.classifier.modeling_symneural import SymNeuralForSequenceClassification

from ...data import InputError


@torch.no_grad()
def _relabel(head: nn.Module, old: nn.Module, old_labels: Sequence[str], labels: Sequence[str]) -> None:
    """Keep the rows of the labels that stay, and all else. A new label starts as an average old one."""
    rows = {name: row for row, name in enumerate(old_labels)}
    own = head.state_dict()
    for key, previous in old.state_dict().items():
        if key not in own:
            continue
        if not key.rpartition(".")[0].endswith(("output", "linear")):
            own[key].copy_(previous)
            continue
        own[key][len(labels) :] = previous[len(old_labels) :]  # φ_T and φ_NT, where the head has them
        for row, name in enumerate(labels):
            own[key][row] = (
                previous[rows[name]] if name in rows else own[key][row] + previous[: len(old_labels)].mean(0)
            )


def copy_weights(model: nn.Module, source: nn.Module, name: str) -> None:
    """Copy what both have. A part that only one has, such as a top-down encoder, is new or left behind."""
    own = model.state_dict()
    weights = {key: value for key, value in source.state_dict().items() if key in own}
    if wrong := [key for key, value in weights.items() if value.shape != own[key].shape]:
        raise InputError(f"{name}: the settings change the shape of {wrong[0]}, so its weights do not fit.")
    model.load_state_dict(weights, strict=False)


def copy_heads(model: SymNeuralForSequenceClassification, old: SymNeuralForSequenceClassification) -> None:
    """A head of another kind starts afresh, and so does a baseline head for other labels."""
    labels, old_labels = model.config.label_names, old.config.label_names
    for head, source in ((model.head, old.head), (model.chart_head, old.chart_head or old.head)):
        if head is not None and head.layout is not None and head.layout == source.layout:
            _relabel(head, source, old_labels, labels)
        elif type(head) is type(source) and (model.config.head, labels) == (old.config.head, old_labels):
            copy_weights(model.head, old.head, old.name_or_path)
