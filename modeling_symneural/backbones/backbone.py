"""What all backbones share: reading a tokenizer's output, and the forward pass around their `encode`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from ..structures.encoding import BackboneResult
from .leaf_batch import Batch, find_batch
from .tooling import BackboneHolder
from .tree_forward import tree_forward


@dataclass
class TreeModelOutput(ModelOutput):
    """A tree for each text. Nodes come in pre-order: the root, its left subtree, then its right subtree.

    Args:
        last_hidden_state: `[batch, nodes, hidden]`, 0 in padding.
        node_spans: `[batch, nodes, 2]`, half-open positions in `input_ids`, -1 in padding.
        split_scores: `[batch, leaves - 1]`, Fast-R2D2's score for each gap between leaves, 0 in padding.
    """

    last_hidden_state: Tensor | None = None
    node_spans: Tensor | None = None
    split_scores: Tensor | None = None


class TreeModel(BackboneHolder):
    """A model that gives a tree for each text, with a state for each node."""

    def encode(self, input_ids: Tensor | None, attention_mask: Tensor | None = None, **options: Any) -> BackboneResult:
        """The interface to heads. The options are those of `forward`, and `tree` and `chart`, which say which of the
        two the caller needs. Only a backbone whose config `has_chart` is asked for one.
        """
        raise NotImplementedError

    @tree_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        trees_from_chart: bool = False,
        **kwargs: Any,
    ) -> TreeModelOutput:
        """
        Args:
            inputs_embeds: In place of the leaves' token embeddings. Pass `input_ids` too, to fix the words.
            given_splits: `[batch, positions]`, in place of the parser: the score for splitting before each token.
                A span splits at its highest score.
            trees_from_chart: Let Fast-R2D2's composer choose the tree from the pruned chart. Its scores are trained
                by the self-supervised loss only.
        """
        result = self.encode(
            input_ids,
            attention_mask,
            inputs_embeds=inputs_embeds,
            given_splits=given_splits,
            trees_from_chart=trees_from_chart,
        )
        tree = result.tree
        assert tree is not None
        spans = torch.as_tensor(tree.spans, device=tree.states.device)
        return TreeModelOutput(tree.forest.pad(tree.states, 0), tree.forest.pad(spans, -1), result.split_scores)


def read_batch(
    config: Any,
    embedding: nn.Embedding,
    input_ids: Tensor | None,
    attention_mask: Tensor | None,
    inputs_embeds: Tensor | None,
) -> Batch:
    return find_batch(config, *host_inputs(embedding, input_ids, attention_mask, inputs_embeds))


def host_inputs(
    embedding: nn.Embedding, input_ids: Tensor | None, attention_mask: Tensor | None, inputs_embeds: Tensor | None
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and the mask as arrays. The inputs may lie on any device; on the host they cost no copy."""
    if input_ids is None:
        if inputs_embeds is None:
            raise ValueError("Pass input_ids, inputs_embeds or both.")
        # Word boundaries come from token ids, so take those of the nearest embeddings.
        table = embedding.weight.detach().float()
        input_ids = torch.stack([torch.cdist(row, table).argmin(-1) for row in inputs_embeds.detach().float()])
    if input_ids.dim() != 2 or not len(input_ids):
        raise ValueError(f"input_ids must have the shape [batch, positions], not {list(input_ids.shape)}.")
    if not input_ids.shape[1]:  # only empty texts, from a tokenizer that adds no special tokens
        input_ids = attention_mask = input_ids.new_zeros(len(input_ids), 1)
    ids = input_ids.long().cpu().numpy()
    mask = np.ones(ids.shape, dtype=bool) if attention_mask is None else attention_mask.bool().cpu().numpy()
    return ids, mask
