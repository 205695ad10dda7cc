"""A head from the labels' descriptions: a phrase speaks for a label as far as the encoder finds the two alike."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.text.model_inputs import pad_rows
from modeling_symneural.text.tokenizing import Item, tokenize

from ...data import InputError
from ...data.bracketed import bundled_texts
from ...data.descriptions import Descriptions

# Logits for each unit of cosine: with no rows, and as a prior, which is weaker so that rows can overrule it.
_SLOPE, _PRIOR_SLOPE = 12.0, 6.0
# The cosine whose logit is 0: where the labels only compete, and where a text may have none of them.
_EVEN_AMONG_LABELS, _EVEN_WITH_NOTHING = 0.05, 0.3
_EVERYDAY_TEXTS = 200


def _vectors(model: Any, tokenizer: Any, texts: Sequence[str]) -> Tensor:
    """[texts, width], of length 1, or 0 for a text with no words."""
    ids, vectors = tokenize(tokenizer, list(map(Item, texts)))[0]["input_ids"], dict[int, Tensor]()
    for part in batches_by_length(list(map(len, ids)), len(ids), BATCH_TOKENS):
        states = model.symneural.backbone.read(*pad_rows([ids[text] for text in part]))
        vectors.update(zip(part, F.normalize(states.text_vectors()), strict=True))
    return torch.stack([vectors[text] for text in range(len(ids))])


@torch.no_grad()
def label_directions(model: Any, tokenizer: Any, descriptions: Descriptions) -> Tensor:
    """[num_labels, width]: the mean direction of each label's descriptions, or 0 if it has none."""
    names = model.eval().config.label_names
    if not (texts := [(label, text) for label, name in enumerate(names) for text in descriptions.get(name, ())]):
        raise InputError("--label_descriptions describes none of the model's labels.")
    vectors = _vectors(model, tokenizer, [text for _, text in texts])
    if wordless := [text for (_, text), vector in zip(texts, vectors, strict=True) if not vector.any()]:
        raise InputError(f"--label_descriptions: the description {wordless[0]!r:.40} has no words.")
    labels = torch.tensor([label for label, _ in texts], device=vectors.device)
    return F.normalize(vectors.new_zeros(len(names), vectors.shape[1]).index_add_(0, labels, vectors))


def described_layer(model: Any, directions: Tensor, slope: float = _PRIOR_SLOPE) -> tuple[Tensor, Tensor]:
    """The weight and the bias that turn cosines into logits, after the head's `centre` and `gain`."""
    config, head = model.config, model.head
    even = _EVEN_WITH_NOTHING if config.multi_label or config.background_label is not None else _EVEN_AMONG_LABELS
    return slope * directions / head.gain, slope * (directions @ head.centre - even)


@torch.no_grad()
def describe_head(model: Any, tokenizer: Any, descriptions: Descriptions) -> None:
    """Fill the head without any rows. What all everyday texts share speaks for no label, so that is taken out."""
    head, directions, texts = model.head, label_directions(model, tokenizer, descriptions), bundled_texts()
    everyday = [row.text for row in texts[:: len(texts) // _EVERYDAY_TEXTS + 1]]
    head.centre.copy_(_vectors(model, tokenizer, everyday).mean(0))
    common = F.normalize(head.centre, dim=0)
    weight, bias = described_layer(model, F.normalize(directions - (directions @ common).outer(common)), _SLOPE)
    head.output.weight.copy_(weight)
    head.output.bias.copy_(bias)
