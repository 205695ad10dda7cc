"""The Symbolic-Neural classifier (Hu, Kong and Tu, 2023): a label for each node, and a prediction read off the tree."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from .checkpoint_base import PortableModel
from .configuration_symneural import SymNeuralConfig
from .decoding import UNVISITED, best_label_tree, paper_yield, scored_trees
from .forest import BackboneResult, Encoding
from .log_space import at_least_float32
from .modeling_fast_r2d2 import FastR2D2Model, TreeModelOutput
from .objectives import full_permutation_loss, grouped_loss, neutral_loss, paper_loss
from .pipeline_span_explanation import SpanExplanationPipeline  # noqa: F401  (saving copies only imported files)
from .span_prior import WordCosts, with_span_prior
from .top_down import TopDownEncoder
from .yield_dp import NodeScores, multi_label_logits, single_label_logits

BACKBONES = {FastR2D2Model.config_class.model_type: FastR2D2Model}
_EMPTY_TEXT_PENALTY = 30.0  # taken off the task labels' logits of a text with no words


@dataclass
class SymNeuralClassifierOutput(ModelOutput):
    """A prediction and its label tree. Nodes come in pre-order: the root, its left subtree, then its right subtree.

    Args:
        loss: The training loss, a mean over rows, when `labels` are given.
        logits: `[batch, num_labels]`. Single-label: their softmax is the probability that the yield is that label,
            given that it is one label. Multi-label: their sigmoid is the probability that the label is in the yield.
        node_spans: `[batch, nodes, 2]`, half-open positions in `input_ids`, -1 in padding.
        node_logits: `[batch, nodes, num_labels + 2]`: the task labels, then φ_T, then φ_NT. 0 in padding.
        node_labels: `[batch, nodes]`, the decoded label tree as indices into `node_logits`; -1 in padding and at
            the nodes that the yield does not visit. The nodes with a task label are the explanation.
        subtree_logits: `[batch, nodes, num_labels]`, on request: `logits` for each node as if it were the root. A
            single-label model's are log-probabilities that the subtree yields that label alone.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    node_spans: Tensor | None = None
    node_logits: Tensor | None = None
    node_labels: Tensor | None = None
    subtree_logits: Tensor | None = None


class LabelOutput(nn.Linear):
    """Starts with φ_NT near 0.95 for any number of labels, so that the yield reaches the words from the first step."""

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if not getattr(self.bias, "_is_hf_initialized", False):
            with torch.no_grad():
                self.bias.zero_()
                self.bias[-1] = math.log(0.95 / 0.05 * (self.out_features - 1))


class LabelHead(nn.Module):
    """A node's state to its logits: the task labels, then φ_T, then φ_NT."""

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__()
        hidden = config.backbone_config.hidden_size
        self.dense = nn.Linear(hidden, hidden)
        self.dropout = nn.Dropout(config.backbone_config.hidden_dropout_prob)
        self.output = LabelOutput(hidden, config.num_labels + 2)

    def forward(self, encoding: Encoding) -> Tensor:
        logits = at_least_float32(self.output(self.dropout(nn.functional.gelu(self.dense(encoding.states)))))
        empty = encoding.spans[:, 0] == encoding.spans[:, 1]
        if empty.any():
            penalty = np.outer(empty, np.arange(logits.shape[1]) < logits.shape[1] - 2) * _EMPTY_TEXT_PENALTY
            logits = logits - torch.as_tensor(penalty, dtype=logits.dtype, device=logits.device)
        return logits


class SymNeuralPreTrainedModel(PortableModel):
    config_class = SymNeuralConfig
    base_model_prefix = "symneural"


class SymNeuralModel(SymNeuralPreTrainedModel):
    """The backbone and the optional top-down encoder: the node states that labels are predicted from."""

    _auto_class = "AutoModel"
    _keys_to_ignore_on_load_unexpected = [r"^head\.", r"^chart_head\."]

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        config.check()
        inner = config.backbone_config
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
        return replace(result, tree=replace(result.tree, states=self.top_down(result.tree.forest, result.tree.states)))

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        trees_from_chart: bool = False,
        **kwargs: Any,
    ) -> TreeModelOutput:
        """The arguments are those of `FastR2D2Model`."""
        result = self.encode(
            input_ids,
            attention_mask,
            inputs_embeds=inputs_embeds,
            given_splits=given_splits,
            trees_from_chart=trees_from_chart,
        )
        assert result.tree is not None
        return TreeModelOutput.of(result.tree, result.split_scores)


class SymNeuralForSequenceClassification(SymNeuralPreTrainedModel):
    """A single-label or multi-label classifier whose prediction is the yield of a label tree.

    Attributes:
        prior_scale: Multiplies `config.length_prior` and `config.word_prior`. Training raises it from 0 to 1.
        word_costs: The training set's counts, without which `config.word_prior` has no effect. They are not saved.
    """

    _auto_class = "AutoModelForSequenceClassification"

    def __init__(self, config: SymNeuralConfig) -> None:
        super().__init__(config)
        self.symneural = SymNeuralModel(config)
        self.head = LabelHead(config)
        # Top-down states exist on one tree only, so a second, bottom-up head teaches the parser on the chart.
        self.chart_head = LabelHead(config) if config.chart_sum and config.top_down_layers else None
        self.prior_scale = 1.0
        self.word_costs: WordCosts | None = None
        self.post_init()

    def _gold_sets(self, labels: Tensor, batch_size: int) -> np.ndarray:
        """[batch, num_labels], boolean. As in Transformers, the first labels seen settle an unset problem type."""
        count = self.config.num_labels
        values = labels.detach().cpu().double().numpy()
        if values.shape == (batch_size, count) or (count == 1 and values.shape == (batch_size,)):
            if not np.isin(values, (0, 1)).all():
                raise ValueError("Multi-hot labels must be 0 or 1.")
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
        self.config.problem_type = self.config.problem_type or kind
        return gold

    def _row_losses(self, encoding: Encoding, node_logits: Tensor, gold: np.ndarray, neutral: Tensor | None) -> Tensor:
        config, roots = self.config, encoding.forest.roots
        scores = NodeScores.from_logits(encoding.forest, node_logits, encoding.words == 1, encoding.log_weights)
        with_prior = with_span_prior(
            scores,
            encoding,
            config.length_prior * self.prior_scale,
            config.word_prior * self.prior_scale,
            self.word_costs,
        )
        if config.objective == "paper":
            losses = paper_loss(scores, with_prior, gold, config.exclusive)
        elif config.objective == "full_permutation":
            losses = full_permutation_loss(with_prior, gold, encoding.words[roots], config.exclusive)
        else:
            losses = grouped_loss(with_prior, gold, encoding.words[roots], config.exclusive, config.label_group_size)
        if neutral is not None:
            losses = torch.where(neutral.bool(), neutral_loss(node_logits, encoding.forest.row), losses)
        # A text with no words has nothing to learn from.
        return losses * torch.as_tensor(encoding.spans[roots, 1] > 0, device=losses.device)

    def _loss(
        self, result: BackboneResult, node_logits: Tensor | None, labels: Tensor, neutral: Tensor | None
    ) -> Tensor:
        terms = []
        if result.chart is not None:
            terms.append((result.chart, (self.chart_head or self.head)(result.chart)))
        if result.chart is None or self.chart_head is not None:
            assert result.tree is not None and node_logits is not None
            terms.append((result.tree, node_logits))
        gold = self._gold_sets(labels, len(terms[0][0].forest.roots))
        losses = torch.stack([self._row_losses(encoding, logits, gold, neutral) for encoding, logits in terms]).sum(0)
        counted = (labels.reshape(len(gold), -1)[:, 0] != -100).to(losses.device)
        return (losses * counted).sum() / counted.sum().clamp(min=1)

    def _decode(self, tree: Encoding, node_logits: Tensor, logits: Tensor) -> Tensor:
        """[cells]: the label trees."""
        config = self.config
        log_probs, scores = node_logits.detach().log_softmax(-1).cpu().numpy(), logits.detach().cpu().numpy()
        ranked = np.argsort(-scores, axis=1, kind="stable").tolist()
        cut = math.log(config.threshold / (1 - config.threshold))
        counts = (scores > cut).sum(1).tolist() if config.multi_label else [1] * len(scores)
        decoded: list[int] = []
        for row, scored in enumerate(scored_trees(tree, log_probs)):
            labels = paper_yield(scored) if config.decoding == "paper" else None
            # A single-label model gives exactly one label, also where Algorithm 1 finds none or several.
            if labels is None or not (
                config.multi_label or len({x for x in labels if 0 <= x < config.num_labels}) == 1
            ):
                labels = best_label_tree(scored, ranked[row][: counts[row]])
            decoded += labels
        return torch.as_tensor(np.array(decoded)[np.argsort(tree.forest.preorder)], device=logits.device)

    @can_return_tuple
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
        **kwargs: Any,
    ) -> SymNeuralClassifierOutput:
        """
        Args:
            labels: Class ids `[batch]`, or multi-hot `[batch, num_labels]` of any dtype, where a row may be all 0.
            inputs_embeds, given_splits: As for `FastR2D2Model`.
            neutral: `[batch]`, true for texts that say nothing: all their nodes learn φ_NT, whatever their label.
            loss_only: Skip the prediction, which a training step does not need.
            output_subtree_logits: Return `subtree_logits` too.
        """
        config = self.config
        if loss_only and labels is None:
            raise ValueError("loss_only needs labels.")
        if config.given_trees and given_splits is None:
            raise ValueError(
                "This model was trained on given trees, so its parser is untrained. Pass a tree with each text: "
                "--tree_column_name, {'text': ..., 'tree': ...} to the pipeline, or given_splits to the model."
            )
        chart = labels is not None and config.chart_sum and given_splits is None
        result = self.symneural.encode(
            input_ids,
            attention_mask,
            inputs_embeds=inputs_embeds,
            given_splits=given_splits,
            tree=not (loss_only and chart and self.chart_head is None),
            chart=chart,
        )
        tree = result.tree
        node_logits = None if tree is None else self.head(tree)

        loss = None
        if labels is not None:
            loss = self._loss(result, node_logits, labels, neutral)
            if config.self_supervised_weight:  # Eq. 6
                if input_ids is None:
                    raise ValueError("The self-supervised loss predicts input_ids, so pass them too.")
                own = self.symneural.backbone.self_supervised_loss(input_ids, attention_mask).loss
                loss = loss + config.self_supervised_weight * own
            loss = self._finish_loss(loss)
        if loss_only:
            return SymNeuralClassifierOutput(loss=loss)

        assert tree is not None and node_logits is not None
        forest = tree.forest
        scores = NodeScores.from_logits(forest.everywhere_rooted(), node_logits, tree.words == 1)
        subtree_logits = multi_label_logits(scores) if config.multi_label else single_label_logits(scores)
        logits = subtree_logits[torch.as_tensor(forest.roots, device=node_logits.device)]
        return SymNeuralClassifierOutput(
            loss=loss,
            logits=logits,
            node_spans=forest.pad(torch.as_tensor(tree.spans, device=logits.device), -1),
            node_logits=forest.pad(node_logits, 0),
            node_labels=forest.pad(self._decode(tree, node_logits, logits), UNVISITED),
            subtree_logits=forest.pad(subtree_logits, 0) if output_subtree_logits else None,
        )
