"""The networks of a classifier, each as a function of tensors alone. What lies between them is planned on the host."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from modeling_symneural.text.trivial_trees import TRIVIAL_TREES

from ..data import InputError


class Part(NamedTuple):
    """A function, and one that makes inputs for it from a number of rows and a length."""

    function: Callable[..., Tensor]
    inputs: Callable[[int, int], tuple[Tensor, ...]]
    large: bool = False  # whether to quantize it; the others would gain no time, and lose precision
    encoder_config: Any = None  # of a leaf encoder


def check_exportable(config: Any) -> None:
    if config.sentence_pairs:
        fault = "classifies pairs of texts"
    elif config.backbone_config.model_type not in ("phrase_reader", "fast_r2d2"):
        fault = f"has the backbone {config.backbone_config.model_type!r}"
    elif config.head != "yield":
        fault = f"has the head {config.head!r}"
    else:
        return
    raise InputError(f"Only phrase readers and Fast-R2D2 with the head 'yield' can be exported, and this one {fault}.")


def _states(*shapes: tuple[int, ...]) -> Callable[[int, int], tuple[Tensor, ...]]:
    return lambda rows, _: tuple(torch.randn(rows, *shape) for shape in shapes)


def _table(embedding: torch.nn.Embedding) -> Part:
    return Part(embedding, lambda rows, _: (torch.randint(embedding.num_embeddings, (rows,)),), large=True)


def _encoder(leaves: Any) -> Part:
    def states(ids: Tensor, mask: Tensor) -> Tensor:
        return leaves._read(input_ids=ids, attention_mask=mask).flatten(0, 1)

    def inputs(rows: int, length: int) -> tuple[Tensor, ...]:
        mask = torch.ones(rows, min(length, leaves.limit), dtype=torch.long)
        mask[1:, -1] = 0
        return torch.randint_like(mask, leaves.get_input_embeddings().num_embeddings), mask

    leaves.encoder.set_attn_implementation("eager")  # its graph is smaller and quicker
    return Part(states, inputs, large=True, encoder_config=leaves.encoder.config)


def _cutter(cutter: Any) -> Part:
    size = cutter.embedding.num_embeddings
    return Part(cutter, lambda rows, _: (torch.randint(size, (rows, 2)), torch.randint(2, (rows,))))


def _padded_rows(width: int) -> Callable[[int, int], tuple[Tensor, ...]]:
    return lambda rows, length: (
        torch.randn(rows, length, width),
        torch.arange(rows * length).view(rows, length).flip(1),
    )


def networks_of(model: Any) -> dict[str, Part]:
    """Those that this classifier has, by the names that `ExportedClassifier` knows."""
    backbone, top_down, head = model.symneural.backbone, model.symneural.top_down, model.head
    config, leaves = backbone.config, backbone.leaves
    if model.config.reads_phrases:
        return {
            "cutter": _cutter(backbone.parser),
            "encoder": _encoder(leaves),
            "head": Part(head, _states((config.feature_size,))),
        }
    state, features = (config.hidden_size,), (config.feature_size,)

    parts = {"head": Part(head.score_states, _states(state))}
    if config.leaf_encoder_config is None:
        parts["embedding"] = _table(leaves.embedding)
    else:
        parts |= {"encoder": _encoder(leaves), "projection": Part(leaves.project, _states(features))}
        if hasattr(head, "score_features"):
            parts["evidence"] = Part(head.score_features, _states(features))
    if config.parser not in TRIVIAL_TREES:
        parts["parser"] = Part(backbone.parser.score_rows, _padded_rows(backbone.parser.input_width))
        if backbone.parser.embedding is not None:
            parts["parser_embedding"] = _table(backbone.parser.embedding)
    if config.composer == "transformer":
        parts["composer"] = Part(lambda pairs: backbone.composer.prepared()(pairs), _states((2, *state)))
    if top_down is not None:
        parts["top_down_roots"] = Part(top_down.at_roots, _states(state))
        parts["top_down"] = Part(top_down.at_children, _states(state, (2, *state)))
    return parts
