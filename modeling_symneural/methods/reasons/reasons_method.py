"""The settings and the forward pass of the recipe `reasons`."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from ...heads.method import Call, Method
from ...heads.supervision import Targets, mean_loss, supervision_of
from .evidence import Evidence, pooled_evidence
from .phrase_head import PhraseHead, label_losses, span_losses
from .phrase_outputs import phrase_outputs
from .reading_alone import PhraseStates


def _check(config: Any) -> None:
    if not config.gives_reasons or config.top_down_layers:
        raise ValueError("A phrase reader takes the head 'yield', the objective 'reasons' and no top-down layers.")
    if config.decoding == "paper":
        raise ValueError("The decoding 'paper' needs one of the paper's objectives, such as 'grouped'.")
    if not isinstance(config.evidence_scale, int | float) or not 0 < config.evidence_scale < math.inf:
        raise ValueError(f"evidence_scale must be a number above 0, not {config.evidence_scale!r}.")
    if config.background_label not in (None, *(() if config.multi_label else config.label_names)):
        raise ValueError(f"background_label must be a single-label model's class, not {config.background_label!r}.")


def _loss(model: Any, states: PhraseStates, evidence: Evidence, given: Targets) -> Tensor:
    config, phrases, texts = model.config, states.phrases, len(states.phrases.batch.mask)
    target = supervision_of(model, given, texts)
    losses = label_losses(config, phrases, evidence, target)
    if given.has_spans:
        losses = losses + span_losses(config, phrases, evidence, target.gold, given.gold_spans, given.rejected_spans)
    return mean_loss(model, given.floored(losses), np.isin(np.arange(texts), phrases.row), target, given)


def _forward(model: Any, call: Call) -> dict[str, Any]:
    states = model.symneural.backbone.read(call.input_ids, call.attention_mask, call.inputs_embeds, call.given_splits)
    evidence = pooled_evidence(model.config, states, model.head(states.tokens))
    fields = {} if call.targets is None else {"loss": _loss(model, states, evidence, call.targets)}
    if call.loss_only:
        return fields
    config = model.config.with_threshold(call.threshold)
    evidence = Evidence(*(part.cpu() for part in evidence)) if call.on_host else evidence
    return fields | phrase_outputs(config, states, evidence, call.unwanted, tree=call.tree, training=model.training)


REASONS = Method(PhraseHead, _forward, _check)
