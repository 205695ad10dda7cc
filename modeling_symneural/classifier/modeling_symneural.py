"""The Symbolic-Neural classifier (Hu, Kong and Tu, 2023): a label for each node, and a prediction read off the tree."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from ..backbones.backbone import TreeModel
from ..backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2Model
from ..backbones.latent_tree.modeling_latent_tree import LatentTreeModel
from ..backbones.tooling import BackboneHolder
from ..backbones.tree_forward import tree_forward
from ..heads.baseline_heads import InstanceHead, RootHead
from ..heads.decoding import UNVISITED
from ..heads.gold_spans import boundary_losses, mark_words
from ..heads.head import Cells, Head, Supervision
from ..heads.sentence_pairs import PairHead, pair_masks
from ..heads.span_prior import WordCosts
from ..heads.yield_head import YieldHead
from ..legacy.conditional_heads import AdditiveHead, ConditionalHead
from ..legacy.reason_head import ReasonHead
from ..pipeline.familiarity import Familiarity, text_vectors
from ..pipeline.pipeline_span_explanation import SpanExplanationPipeline  # noqa: F401  (saving copies only imported files)
from ..reasons.evidence import Evidence, pooled_evidence
from ..reasons.modeling_phrase_reader import PhraseReaderModel
from ..reasons.phrase_head import PhraseHead, label_losses, span_losses
from ..reasons.phrase_outputs import phrase_outputs, phrase_vectors
from ..reasons.reading_alone import PhraseStates
from ..structures.encoding import BackboneResult, Encoding
from .configuration_symneural import SymNeuralConfig
from .stored_arrays import StoredArrays
from .top_down import TopDownEncoder

BACKBONES = {model.config_class.model_type: model for model in (PhraseReaderModel, FastR2D2Model, LatentTreeModel)}


def _head_class(config: SymNeuralConfig) -> type[Any]:
    if config.reads_phrases:
        return PhraseHead
    if config.sentence_pairs:
        return PairHead
    if config.head != "yield":
        return RootHead if config.head == "root" else InstanceHead
    if config.objective == "conditional":
        return AdditiveHead if config.additive else ConditionalHead
    return ReasonHead if config.gives_reasons else YieldHead


@dataclass
class SymNeuralClassifierOutput(ModelOutput):
    """A prediction and its label tree. Nodes come in pre-order: the root, its left subtree, then its right subtree.

    Args:
        loss: The training loss, a mean over rows, when `labels` are given.
        logits: `[batch, num_labels]`. Single-label: their softmax is the probability that the yield is that label,
            given that it is one label. Multi-label: their sigmoid is the probability that the label is in the yield.
            Outside training they are divided by `config.logit_temperature`; the nodes' logits never are.
        node_spans: `[batch, nodes, 2]`, half-open positions in `input_ids`, -1 in padding.
        node_logits: `[batch, nodes, num_labels + 2]`: the task labels, then φ_T, then φ_NT. 0 in padding.
        node_labels: `[batch, nodes]`, the decoded label tree as indices into `node_logits`; -1 in padding and at
            the nodes that the yield does not visit. The nodes with a task label are the explanation.
        subtree_logits: `[batch, nodes, num_labels]`, on request: `logits` for each node as if it were the root. A
            single-label model's are log-probabilities that the subtree yields that label alone.
        label_nodes: `[batch, num_labels]`, from the heads other than "yield": the one node that explains each
            predicted label, and -1 for the other labels. Several labels may share a node.
        node_posteriors: `[batch, nodes, num_labels + 2]`, under "conditional" along with `subtree_logits`: the
            probabilities of what a node does, given that its subtree yields one label or none.
        node_evidence: `[batch, nodes, num_labels]`, in format version 3 along with `subtree_logits`: the evidence that
            stands out in each node's words, from which the pipeline takes cores and shares.
        whole_words: `[batch, nodes]`, on request: true for a node that is neither padding nor a part of a word.
        text_vectors: `[batch, width]`, on request: the sum of each text's leaves, from which `novelty` is judged.
        phrase_spans: `[batch, phrases, 2]`, from a model that reads phrases alone: as `node_spans`, for each phrase.
        phrase_evidence: `[batch, phrases, num_labels]`, from which `logits` are summed; see `reasons.evidence`.
        word_spans, word_evidence: The same for each word, whose evidence is its part in that of its phrase.
        phrase_vectors: `[batch, phrases, width]`, on request: what the encoder made of each phrase, at a length of 1.
        phrase_rules: `[batch, phrases, num_labels]`, from a model with rules: the number of the rule by which the
            phrase means the label, or 0. Rules take no part in training or in `loss`.

    A model for pairs of texts gives `logits`, and `node_spans` with the first text's nodes and then the second's.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    node_spans: Tensor | None = None
    node_logits: Tensor | None = None
    node_labels: Tensor | None = None
    subtree_logits: Tensor | None = None
    label_nodes: Tensor | None = None
    node_posteriors: Tensor | None = None
    whole_words: Tensor | None = None
    node_evidence: Tensor | None = None
    text_vectors: Tensor | None = None
    phrase_spans: Tensor | None = None
    phrase_evidence: Tensor | None = None
    word_spans: Tensor | None = None
    word_evidence: Tensor | None = None
    phrase_vectors: Tensor | None = None
    phrase_rules: Tensor | None = None


class _LossTerm(NamedTuple):
    """A head, what it read, and its scores for that."""

    head: Head
    encoding: Encoding
    cells: Cells


class _Targets(NamedTuple):
    """The arguments of `forward` that only the loss reads."""

    labels: Tensor
    neutral: Tensor | None
    gold_spans: Tensor | None
    rejected_spans: Tensor | None
    probabilities: Tensor | None
    row_weights: Tensor | None
    loss_floor: float | None

    @property
    def has_spans(self) -> bool:
        return self.gold_spans is not None or self.rejected_spans is not None


class SymNeuralPreTrainedModel(BackboneHolder):
    """Ties the classifier's two models to their config."""

    config_class = SymNeuralConfig
    base_model_prefix = "symneural"


class SymNeuralModel(SymNeuralPreTrainedModel, TreeModel):
    """The backbone and the optional top-down encoder: the node states that labels are predicted from."""

    _keys_to_ignore_on_load_unexpected = [r"^head\.", r"^chart_head\.", r"^training_statistics\."]

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        config.check()
        inner = config.backbone_config
        inner._attn_implementation = config._attn_implementation
        self.backbone = BACKBONES[inner.model_type](inner)
        self.top_down = None
        if config.top_down_layers:
            self.top_down = TopDownEncoder(
                inner.hidden_size, inner.num_attention_heads, config.top_down_layers, inner.hidden_dropout_prob
            )
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def encode(self, input_ids: Tensor | None, attention_mask: Tensor | None = None, **options: Any) -> BackboneResult:
        """The backbone's `encode`, with top-down states on the tree."""
        result = self.backbone.encode(input_ids, attention_mask, **options)
        if self.top_down is None or result.tree is None:
            return result
        tree = result.tree
        return replace(
            result, tree=replace(tree, states=self.top_down(tree.forest, tree.states), bottom_up=tree.states)
        )


class SymNeuralForSequenceClassification(SymNeuralPreTrainedModel):
    """A single-label or multi-label classifier whose prediction is the yield of a label tree.

    Attributes:
        prior_scale: Multiplies `config.length_prior` and `config.word_prior`. Training raises it from 0 to 1.
            Below 1, spans of common words cost more; see `span_prior`.
        word_costs: The training set's counts, without which `config.word_prior` has no effect. They are not saved.
        class_weights: `[num_labels + 1]`, the weight in the loss of a row with that label and, last, with none. A row
            with several labels takes the largest. They are not saved either.
    """

    is_classifier = True
    _keys_to_ignore_on_load_unexpected = [r"^training_statistics\."]  # those that further training has outdated

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        self.symneural = SymNeuralModel(config)
        self.head: Any = _head_class(config)(config)
        # Top-down states exist on one tree only, so a second, bottom-up head teaches the parser on the chart.
        self.chart_head = _head_class(config)(config) if config.uses_chart and config.top_down_layers else None
        self.training_statistics = StoredArrays(config.familiarity_shapes) if config.familiarity_shapes else None
        self.prior_scale = 1.0
        self.word_costs: WordCosts | None = None
        self.class_weights: np.ndarray | None = None
        self.post_init()

    @property
    def familiarity(self) -> Familiarity | None:
        """What the pipeline judges `novelty` by. A training step drops it, as it is true of the old weights only."""
        if self.training_statistics is None or not self.config.familiarity_shapes:
            return None
        found = Familiarity(**self.training_statistics.read())
        return found if found.limit.any() else None  # a model that is built from a config has only zeros

    @familiarity.setter
    def familiarity(self, value: Familiarity | None) -> None:
        self.config.familiarity_shapes = self.training_statistics = None
        if value is not None:
            self.config.familiarity_shapes = {name: list(part.shape) for name, part in value._asdict().items()}
            self.training_statistics = StoredArrays(self.config.familiarity_shapes).to(self.device)
            self.training_statistics.write(value._asdict())

    def train(self, mode: bool = True) -> "SymNeuralForSequenceClassification":
        if mode and hasattr(self, "peft_config") and not any(weight.requires_grad for weight in self.head.parameters()):
            warnings.warn(
                "PEFT has frozen the head, which it does not know by name. To train it, pass modules_to_save=['head'], "
                "or take the whole config from symneural.training.lora_config.",
                stacklevel=1,
            )
        return super().train(mode)

    def _gold_sets(self, labels: Tensor, batch_size: int) -> np.ndarray:
        """[batch, num_labels], boolean. As in Transformers, the first labels seen settle an unset problem type."""
        count = self.config.num_labels
        values = labels.detach().cpu().double().numpy()
        if values.shape == (batch_size, count) or (count == 1 and values.shape == (batch_size,)):
            if not np.isin(values, (0, 1, -100)).all():
                raise ValueError("Multi-hot labels must be 0 or 1, or -100 for one that is unknown.")
            gold, kind = values.reshape(batch_size, count) == 1, "multi_label_classification"
        elif values.shape in ((batch_size,), (batch_size, 1)):
            if not np.isin(values, [-100, *range(count)]).all():
                raise ValueError(f"Class ids must be whole numbers from 0 to {count - 1}, or -100 to skip a row.")
            gold, kind = values.reshape(-1, 1) == np.arange(count), "single_label_classification"
        else:
            raise ValueError(
                f"labels must be class ids [{batch_size}] or multi-hot [{batch_size}, {count}], "
                f"not {list(labels.shape)}."
            )
        if self.config.problem_type is None:
            self.config.problem_type = kind
            self.config.check()
        return gold

    def _supervision(self, given: _Targets, batch_size: int) -> Supervision:
        gold, probabilities = self._gold_sets(given.labels, batch_size), None
        if given.neutral is not None and self.config.head != "yield":
            raise ValueError("Neutral texts train φ_NT, which only the head 'yield' has.")
        if given.has_spans and self.config.head != "yield":
            raise ValueError("Only the head 'yield' learns from spans.")
        if given.probabilities is not None:
            probabilities = given.probabilities.detach().cpu().double().numpy()
            if probabilities.shape != gold.shape or not ((probabilities >= 0) & (probabilities <= 1)).all():
                raise ValueError(f"target_probabilities must have the shape {list(gold.shape)}, and lie in [0, 1].")
        unknown = given.labels.reshape(batch_size, -1).cpu().numpy() == -100
        unknown = unknown if unknown.shape == gold.shape and unknown.any() else None
        return Supervision(gold, given.neutral, self.prior_scale, self.word_costs, None, probabilities, unknown)

    def _loss(self, result: BackboneResult, cells: Cells | None, given: _Targets) -> Tensor:
        config, terms = self.config, []
        if result.chart is not None:
            head = self.chart_head or self.head
            terms.append(_LossTerm(head, result.chart, head(result.chart)))
        if result.chart is None or self.chart_head is not None:
            assert result.tree is not None and cells is not None
            terms.append(_LossTerm(self.head, result.tree, cells))
        texts = 2 if config.sentence_pairs else 1
        # [batch, texts]
        has_words = terms[0].encoding.has_words.reshape(-1, texts)
        target, parsed = self._supervision(given, len(has_words)), terms[0].encoding
        if given.has_spans:
            target = replace(target, marks=mark_words(parsed, target.gold, given.gold_spans, given.rejected_spans))
        losses = torch.stack([head.row_losses(config, part, own, target) for head, part, own in terms]).sum(0)
        if target.marks is not None and (result.chart or parsed.gaps) is not None and result.split_scores is not None:
            losses = losses + boundary_losses(result.split_scores, parsed, target.marks)
        if given.loss_floor is not None:
            losses = losses.clamp(min=given.loss_floor)
        if result.parser_loss is not None:
            losses = losses + result.parser_loss(losses.repeat_interleave(texts)).view(-1, texts).sum(1)
        return self._mean_loss(losses, has_words.any(1), target, given)

    def _phrase_loss(self, states: PhraseStates, evidence: Evidence, given: _Targets) -> Tensor:
        phrases, texts = states.phrases, len(states.phrases.batch.mask)
        target = self._supervision(given, texts)
        losses = label_losses(self.config, phrases, evidence, target)
        if given.has_spans:
            spans = given.gold_spans, given.rejected_spans
            losses = losses + span_losses(self.config, phrases, evidence, target.gold, *spans)
        if given.loss_floor is not None:
            losses = losses.clamp(min=given.loss_floor)
        return self._finish_loss(self._mean_loss(losses, np.isin(np.arange(texts), phrases.row), target, given))

    def _mean_loss(self, losses: Tensor, has_words: Any, target: Supervision, given: _Targets) -> Tensor:
        weights = has_words  # a text with none has nothing to learn from
        if self.class_weights is not None:
            weights = weights * (np.column_stack([target.gold, ~target.gold.any(1)]) * self.class_weights).max(1)
        if given.row_weights is not None:
            weights = weights * given.row_weights.cpu().numpy()
        losses = losses * torch.as_tensor(weights, dtype=losses.dtype, device=losses.device)
        counted = (given.labels.reshape(len(losses), -1) != -100).any(1).to(losses.device)
        return (losses * counted).sum() / counted.sum().clamp(min=1)

    def _phrase_fields(self, config: Any, states: PhraseStates, evidence: Evidence, tree: bool) -> dict[str, Any]:
        fields = phrase_outputs(config, states, evidence, tree=tree, rules=not self.training)
        if not self.training:
            fields["logits"] = fields["logits"] / config.logit_temperature
        return fields | {"text_vectors": states.text_vectors().to(evidence.phrases.device)}

    def _with_chart_gradient(self, logits: Tensor, chart: Encoding) -> Tensor:
        """The tree's logits, with the gradient of the chart's. One tree has no gradient for the parser."""
        head = cast(YieldHead, self.chart_head or self.head)
        summed = head.logits(self.config, chart, head(chart)).to(logits.device)
        return (logits.detach() if head is self.head else logits) + (summed - summed.detach())

    @tree_forward
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        neutral: Tensor | None = None,
        loss_only: bool = False,
        output_subtree_logits: bool = False,
        predict_on_host: bool = False,
        threshold: float | dict[str, float] | None = None,
        output_whole_words: bool = False,
        gold_spans: Tensor | None = None,
        rejected_spans: Tensor | None = None,
        target_probabilities: Tensor | None = None,
        row_weights: Tensor | None = None,
        loss_floor: float | None = None,
        output_text_vectors: bool = False,
        output_tree: bool = True,
        output_phrase_vectors: bool = False,
        **kwargs: Any,
    ) -> SymNeuralClassifierOutput:
        """
        Args:
            labels: Class ids `[batch]`, or multi-hot `[batch, num_labels]` of any dtype, where a row may be all 0.
                -100 stands for a class or a label that is unknown, and takes no part in the loss. For a single-label
                model, a multi-hot row with no 1 says that the class is one of those with -100.
            inputs_embeds, given_splits: As for `FastR2D2Model`.
            neutral: `[batch]`, true for texts that say nothing: all their nodes learn φ_NT, whatever their label.
            loss_only: Skip the prediction, which a training step does not need.
            output_subtree_logits: Return `subtree_logits` too.
            predict_on_host: Copy the head's scores to the CPU, and compute the prediction there.
            threshold: For this call, in place of the config's: a number for all labels, or a dict for some.
            output_whole_words: Return `whole_words` too.
            gold_spans: `[batch, spans, 3]`: half-open positions in `input_ids` and a label's id; -1 in padding. A label
                that has spans in a row covers their words and no others. The row's other labels train as without.
            rejected_spans: In the same form, words that do not carry a label.
            target_probabilities: `[batch, num_labels]`, a teacher's, for `logits` to match. `labels` are its decisions.
            row_weights: `[batch]`, multiplies each row's loss.
            loss_floor: A row whose loss is below this counts as learned, and gets no gradient.
            output_text_vectors: Return `text_vectors` too.
            output_tree: With `False`, a model that reads phrases alone plans no tree, and leaves out the nodes' fields.
            output_phrase_vectors: Return `phrase_vectors` too, if the model reads phrases alone.
        """
        config = self.config
        if loss_only and labels is None:
            raise ValueError("loss_only needs labels.")
        config.check_trees(given_splits is not None)
        if config.sentence_pairs:
            if input_ids is None or config.separator_token_id is None:
                raise ValueError("A pair's two texts are found in input_ids, by config.separator_token_id. Give both.")
            attention_mask = pair_masks(input_ids, attention_mask, config.separator_token_id)
            input_ids, inputs_embeds, given_splits = (
                None if value is None else value.repeat_interleave(2, 0)
                for value in (input_ids, inputs_embeds, given_splits)
            )
        # A loss of the caller's own, over `logits`, needs the chart too.
        training_step = self.training and torch.is_grad_enabled()
        if training_step:
            config.familiarity_shapes = None
        given = None
        if labels is not None:
            given = _Targets(labels, neutral, gold_spans, rejected_spans, target_probabilities, row_weights, loss_floor)
        if config.reads_phrases:
            states = self.symneural.backbone.read(input_ids, attention_mask, inputs_embeds, given_splits)
            evidence = pooled_evidence(config, states, self.head(states.tokens))
            fields = {"loss": None if given is None else self._phrase_loss(states, evidence, given)}
            if not loss_only:
                evidence = Evidence(*(part.cpu() for part in evidence)) if predict_on_host else evidence
                fields |= self._phrase_fields(config.with_threshold(threshold), states, evidence, output_tree)
                if output_phrase_vectors:
                    fields["phrase_vectors"] = phrase_vectors(states).to(evidence.phrases.device)
            asked = {
                "subtree_logits": output_subtree_logits,
                "whole_words": output_whole_words,
                "text_vectors": output_text_vectors,
            }
            return SymNeuralClassifierOutput(**{name: x for name, x in fields.items() if asked.get(name, True)})

        learning = labels is not None or training_step
        chart = learning and config.uses_chart and given_splits is None
        result = self.symneural.encode(
            input_ids,
            attention_mask,
            inputs_embeds=inputs_embeds,
            given_splits=given_splits,
            tree=not (loss_only and chart and self.chart_head is None),
            chart=chart,
            **({} if config.reads_phrase_states else {"compose": False}),
        )
        tree = result.tree
        cells = None if tree is None else self.head(tree)

        loss = None
        if given is not None:
            loss = self._loss(result, cells, given)
            if config.self_supervised_weight:  # Eq. 6
                if input_ids is None:
                    raise ValueError("The self-supervised loss predicts input_ids, so pass them too.")
                own = self.symneural.backbone.self_supervised_loss(input_ids, attention_mask).loss
                loss = loss + config.self_supervised_weight * own
            loss = self._finish_loss(loss)
        if loss_only:
            return SymNeuralClassifierOutput(loss=loss)

        assert tree is not None and cells is not None
        cells = cells.cpu() if predict_on_host else cells
        found = self.head.predict(config.with_threshold(threshold), tree, cells)
        logits = found.logits / config.logit_temperature
        if self.training:
            logits = found.logits if result.chart is None else self._with_chart_gradient(found.logits, result.chart)
        forest = replace(tree.forest, row=tree.forest.row // 2) if config.sentence_pairs else tree.forest

        vectors = None
        if output_text_vectors and not config.sentence_pairs:
            leaves = tree.states if tree.features is None else tree.features
            vectors = text_vectors(forest, leaves.float())
            vectors = vectors.cpu() if predict_on_host else vectors

        def pad(values: Tensor | np.ndarray | None, fill: float) -> Tensor | None:
            return None if values is None else torch.as_tensor(forest.pad(values, fill), device=cells.device)

        return SymNeuralClassifierOutput(
            loss=loss,
            logits=logits,
            node_spans=pad(tree.spans, -1),
            node_logits=pad(found.node_logits, 0),
            node_labels=pad(found.node_labels, UNVISITED),
            subtree_logits=pad(found.subtree_logits if output_subtree_logits else None, 0),
            label_nodes=found.label_nodes,
            node_posteriors=pad(found.node_posteriors if output_subtree_logits else None, 0),
            node_evidence=pad(found.node_evidence if output_subtree_logits else None, 0),
            whole_words=pad(tree.whole_words if output_whole_words else None, False),
            text_vectors=vectors,
        )
