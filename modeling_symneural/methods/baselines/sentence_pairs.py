"""Classify a pair of texts from their two roots, with the features of Mou et al. (2016)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from ...heads.head import Cells, Head
from ...heads.method import Call, Method
from ...heads.objectives import plain_losses
from ...heads.supervision import Supervision
from ...heads.tree_pass import tree_pass
from ...label_trees.prediction import Prediction
from ...structures.encoding import Encoding
from ...structures.log_space import at_least_float32

if TYPE_CHECKING:
    from ...classifier.configuration_symneural import SymNeuralConfig


def pair_masks(input_ids: Tensor, attention_mask: Tensor | None, separator_id: int) -> Tensor:
    """[2 * batch, positions]: attention masks that show each row's first text, then its second, as if it were alone."""
    mask = torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask.bool()
    opening = mask & (mask.cumsum(1) == 1)  # a special token, such as [CLS], which both texts keep
    separator = (input_ids == separator_id) & mask & ~opening
    if (separator.sum(1) < 2).any():
        raise ValueError("This model classifies pairs of texts. Encode them with tokenizer(firsts, seconds).")
    second = separator.cumsum(1) > separator
    return torch.stack([mask & ~second, (mask & second) | opening], 1).flatten(0, 1)


class PairHead(Head):
    """Classifies two texts from their roots, their difference and their product. It gives no spans."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.backbone_config.hidden_dropout_prob)
        self.dense = nn.Linear(4 * config.backbone_config.hidden_size, config.pair_hidden_size)
        self.output = nn.Linear(config.pair_hidden_size, config.num_labels)

    def forward(self, encoding: Encoding) -> Cells:
        """[pairs, num_labels], from rows that hold a first and a second text in turn."""
        roots = torch.as_tensor(encoding.forest.roots, device=encoding.states.device)
        first, second = encoding.states[roots].unflatten(0, (-1, 2)).unbind(1)
        features = torch.cat([first, second, first - second, first * second], 1)
        return at_least_float32(self.output(self.dense(self.dropout(features)).relu()))

    def row_losses(self, config: SymNeuralConfig, encoding: Encoding, cells: Cells, target: Supervision) -> Tensor:
        return plain_losses(cells, target.wanted, config.multi_label, target.unknown)

    def predict(self, config: SymNeuralConfig, tree: Encoding, cells: Cells) -> Prediction:
        return Prediction(cells)


def _check(config: SymNeuralConfig) -> None:
    config._require_at_least(1, "pair_hidden_size")
    if config.head != "root":
        raise ValueError(f"A pair of texts is classified from its two roots, so the head cannot be {config.head!r}.")


def _forward(model: Any, call: Call) -> dict[str, Any]:
    """Each row goes through the backbone twice, masked to one of its texts."""
    if call.input_ids is None or model.config.separator_token_id is None:
        raise ValueError("A pair's two texts are found in input_ids, by config.separator_token_id. Give both.")
    mask = pair_masks(call.input_ids, call.attention_mask, model.config.separator_token_id)
    ids, embeds, splits = (
        None if value is None else value.repeat_interleave(2, 0)
        for value in (call.input_ids, call.inputs_embeds, call.given_splits)
    )
    return tree_pass(
        model, call._replace(input_ids=ids, attention_mask=mask, inputs_embeds=embeds, given_splits=splits)
    )


PAIRS = Method(PairHead, _forward, _check)
