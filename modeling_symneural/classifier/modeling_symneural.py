"""The Symbolic-Neural classifier (Hu, Kong and Tu, 2023): a label for each node, and a prediction read off the tree."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from ..backbones.backbone import TreeModel
from ..backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2Model
from ..backbones.latent_tree.modeling_latent_tree import LatentTreeModel
from ..backbones.tooling import BackboneHolder
from ..backbones.tree_forward import tree_forward
from ..heads.method import Call
from ..heads.span_prior import WordCosts
from ..heads.supervision import Targets
from ..methods.method_table import method_of
from ..methods.paper.top_down import TopDownEncoder
from ..methods.reasons.modeling_phrase_reader import PhraseReaderModel
from ..pipeline.familiarity import Familiarity
from ..pipeline.pipeline_span_explanation import SpanExplanationPipeline  # noqa: F401  (saving copies only imported files)
from ..structures.encoding import BackboneResult
from .configuration_symneural import SymNeuralConfig
from .stored_arrays import StoredArrays

BACKBONES = {model.config_class.model_type: model for model in (PhraseReaderModel, FastR2D2Model, LatentTreeModel)}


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
        phrase_evidence: `[batch, phrases, num_labels]`, from which `logits` are summed; see `methods.reasons`.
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
        head = method_of(config).head
        self.head: Any = head(config)
        # Top-down states exist on one tree only, so a second, bottom-up head teaches the parser on the chart.
        self.chart_head = head(config) if config.uses_chart and config.top_down_layers else None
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
        if loss_only and labels is None:
            raise ValueError("loss_only needs labels.")
        self.config.check_trees(given_splits is not None)
        if self.training and torch.is_grad_enabled():
            self.config.familiarity_shapes = None
        given = None
        if labels is not None:
            given = Targets(labels, neutral, gold_spans, rejected_spans, target_probabilities, row_weights, loss_floor)
        on_request = {
            **dict.fromkeys(("subtree_logits", "node_posteriors", "node_evidence"), output_subtree_logits),
            "whole_words": output_whole_words,
            "text_vectors": output_text_vectors,
            "phrase_vectors": output_phrase_vectors,
        }
        unwanted = frozenset(name for name, wanted in on_request.items() if not wanted)
        inputs = input_ids, attention_mask, inputs_embeds, given_splits
        call = Call(*inputs, given, loss_only, predict_on_host, threshold, unwanted, output_tree)
        fields = method_of(self.config).forward(self, call)
        if given is not None:
            fields["loss"] = self._finish_loss(fields["loss"])
        return SymNeuralClassifierOutput(**fields)
