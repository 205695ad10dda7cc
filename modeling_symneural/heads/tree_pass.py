"""The forward pass of every method whose head scores the nodes of a backbone's tree."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..label_trees.tree_reading import TreeReading, tree_outputs
from ..structures.encoding import BackboneResult, Encoding
from .gold_spans import boundary_losses, mark_words
from .head import Cells, Head
from .method import Call
from .supervision import Targets, mean_loss, supervision_of


class _LossTerm(NamedTuple):
    """A head, what it read, and its scores for that."""

    head: Head
    encoding: Encoding
    cells: Cells


def _loss(model: Any, result: BackboneResult, cells: Cells | None, given: Targets) -> Tensor:
    config, terms = model.config, []
    if result.chart is not None:
        head = model.chart_head or model.head
        terms.append(_LossTerm(head, result.chart, head(result.chart)))
    if result.chart is None or model.chart_head is not None:
        assert result.tree is not None and cells is not None
        terms.append(_LossTerm(model.head, result.tree, cells))
    texts = 2 if config.sentence_pairs else 1
    # [batch, texts]
    has_words = terms[0].encoding.has_words.reshape(-1, texts)
    target, parsed = supervision_of(model, given, len(has_words)), terms[0].encoding
    if given.has_spans:
        target = replace(target, marks=mark_words(parsed, target.gold, given.gold_spans, given.rejected_spans))
    losses = torch.stack([head.row_losses(config, part, own, target) for head, part, own in terms]).sum(0)
    if target.marks is not None and (result.chart or parsed.gaps) is not None and result.split_scores is not None:
        losses = losses + boundary_losses(result.split_scores, parsed, target.marks)
    losses = given.floored(losses)
    if result.parser_loss is not None:
        losses = losses + result.parser_loss(losses.repeat_interleave(texts)).view(-1, texts).sum(1)
    return mean_loss(model, losses, has_words.any(1), target, given)


def _self_supervised_loss(model: Any, call: Call) -> Tensor:
    if call.input_ids is None:
        raise ValueError("The self-supervised loss predicts input_ids, so pass them too.")
    return model.symneural.backbone.self_supervised_loss(call.input_ids, call.attention_mask).loss


def _with_chart_gradient(model: Any, logits: Tensor, chart: Encoding) -> Tensor:
    """The tree's logits, with the gradient of the chart's. One tree has no gradient for the parser."""
    head = model.chart_head or model.head
    summed = head.logits(model.config, chart, head(chart)).to(logits.device)
    return (logits.detach() if head is model.head else logits) + (summed - summed.detach())


def tree_pass(model: Any, call: Call) -> dict[str, Any]:
    config = model.config
    # A loss of the caller's own, over `logits`, needs the chart too.
    learning = call.targets is not None or (model.training and torch.is_grad_enabled())
    chart = learning and config.uses_chart and call.given_splits is None
    result = model.symneural.encode(
        call.input_ids,
        call.attention_mask,
        inputs_embeds=call.inputs_embeds,
        given_splits=call.given_splits,
        tree=not (call.loss_only and chart and model.chart_head is None),
        chart=chart,
        **({} if TreeReading.of(config).composes else {"compose": False}),
    )
    cells = None if result.tree is None else model.head(result.tree)

    fields = {}
    if call.targets is not None:
        fields["loss"] = _loss(model, result, cells, call.targets)
        if config.self_supervised_weight:  # Eq. 6
            fields["loss"] = fields["loss"] + config.self_supervised_weight * _self_supervised_loss(model, call)
    if call.loss_only:
        return fields

    assert cells is not None
    found = model.head.predict(
        config.with_threshold(call.threshold), result.tree, cells.cpu() if call.on_host else cells
    )
    fields |= tree_outputs(config, result.tree, found, call.unwanted)
    if call.on_host and "text_vectors" in fields:
        fields["text_vectors"] = fields["text_vectors"].cpu()
    if model.training:
        own = found.logits
        fields["logits"] = own if result.chart is None else _with_chart_gradient(model, own, result.chart)
    return fields
