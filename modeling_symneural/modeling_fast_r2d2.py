"""Fast-R2D2 (Hu et al., 2022): a parser proposes a binary tree, and a small Transformer composes along it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput, can_return_tuple

from .chart import merge_orders, plan_charts, plan_trees
from .checkpoint_base import PortableModel
from .composer import Composer, TokenDecoder
from .configuration_fast_r2d2 import FastR2D2Config
from .forest import BackboneResult, Encoding, Forest
from .leaves import EmbeddingLeaves, EncoderLeaves, embed
from .log_space import at_least_float32, segment_log_softmax
from .self_supervised import context_cells, encode_chart, gumbel_like, parser_loss
from .split_parser import SplitParser
from .words import Units, find_units, unpack_kinds


@dataclass
class TreeModelOutput(ModelOutput):
    """A tree for each text. Nodes come in pre-order: the root, its left subtree, then its right subtree.

    Args:
        last_hidden_state: `[batch, nodes, hidden]`, 0 in padding.
        node_spans: `[batch, nodes, 2]`, half-open positions in `input_ids`, -1 in padding.
        split_scores: `[batch, leaves - 1]`, the parser's score for each gap between leaves, 0 in padding.
    """

    last_hidden_state: Tensor | None = None
    node_spans: Tensor | None = None
    split_scores: Tensor | None = None

    @classmethod
    def of(cls, tree: Encoding, split_scores: Tensor | None) -> "TreeModelOutput":
        spans = torch.as_tensor(tree.spans, device=tree.states.device)
        return cls(tree.forest.pad(tree.states, 0), tree.forest.pad(spans, -1), split_scores)


@dataclass
class FastR2D2PreTrainingOutput(ModelOutput):
    """The self-supervised loss. Each term is a mean over texts, so batches of any size add up alike.

    Args:
        loss: `bilm_loss + parser_loss`.
        bilm_loss: L_bilm, the cross-entropy of a text's tokens given the cells beside them.
        parser_loss: L_KL, the parser's expected negative log-likelihood of the chart's trees, for each token.
        token_losses: `[batch, positions]`, each token's cross-entropy, 0 where there is no leaf.
        node_spans: `[batch, nodes, 2]`, the tree whose merge order planned the chart.
    """

    loss: Tensor | None = None
    bilm_loss: Tensor | None = None
    parser_loss: Tensor | None = None
    token_losses: Tensor | None = None
    node_spans: Tensor | None = None


@dataclass(frozen=True)
class _Parse:
    """A batch up to the parser's scores."""

    input_ids: np.ndarray
    units: Units
    leaves: Tensor  # [units, hidden]
    scores: Tensor  # [batch, gaps]
    inside_word: np.ndarray  # [batch, gaps]

    def before_leaves(self) -> Tensor:
        """[units]: the score of the gap before each leaf."""
        index = self.units.row * (self.scores.shape[1] + 1) + self.units.column
        return F.pad(self.scores, (1, 0)).flatten()[torch.as_tensor(index, device=self.scores.device)]

    def spans(self, forest: Forest) -> np.ndarray:
        return np.stack([self.units.spans[forest.start, 0], self.units.spans[forest.end - 1, 1]], 1)

    def encoding(self, forest: Forest, states: Tensor, log_weights: Tensor | None = None) -> Encoding:
        units = self.units
        first_word, last_word = units.word[forest.start], units.word[forest.end - 1]
        starts = np.flatnonzero(np.diff(units.word, prepend=-1))
        tokens = self.input_ids[units.row[starts], units.spans[starts, 0]]
        return Encoding(forest, states, self.spans(forest), last_word - first_word + 1, first_word, tokens, log_weights)


class FastR2D2PreTrainedModel(PortableModel):
    config_class = FastR2D2Config
    base_model_prefix = "fast_r2d2"


class FastR2D2Model(FastR2D2PreTrainedModel):
    """Encodes each text along its parser's tree, and returns a state for each node."""

    _auto_class = "AutoModel"

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__(config)
        config.check()
        contextual = config.leaf_encoder_config is not None
        self.leaves = EncoderLeaves(config) if contextual else EmbeddingLeaves(config)
        self.parser = SplitParser(config)
        self.composer = Composer(config)
        self.decoder = TokenDecoder(config) if not contextual and config.leaf_unit == "token" else None
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.leaves.get_input_embeddings()

    def _parse(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
    ) -> _Parse:
        if input_ids is None:
            if inputs_embeds is None:
                raise ValueError("Pass input_ids, inputs_embeds or both.")
            # Word boundaries come from token ids, so take those of the nearest embeddings.
            table = self.get_input_embeddings().weight.detach().float()
            input_ids = torch.stack([torch.cdist(row, table).argmin(-1) for row in inputs_embeds.detach().float()])
        if input_ids.dim() != 2 or not len(input_ids):
            raise ValueError(f"input_ids must have the shape [batch, positions], not {list(input_ids.shape)}.")
        if not input_ids.shape[1]:  # only empty texts, from a tokenizer that adds no special tokens
            nothing = input_ids.new_zeros(len(input_ids), 1)
            return self._parse(nothing, nothing)
        ids = input_ids.long().cpu().numpy()
        mask = np.ones(ids.shape, dtype=bool) if attention_mask is None else attention_mask.bool().cpu().numpy()
        kinds = unpack_kinds(self.config.token_kinds, self.config.vocab_size)
        units = find_units(ids, mask, kinds, whole_words=self.config.leaf_unit == "word")
        leaves = self.leaves(ids, mask, units, inputs_embeds)

        # [batch, gaps]: the leaf after each gap
        gap, last = np.arange(1, units.counts.max()), units.counts[:, None] - 1
        following = units.offsets[:, None] + np.minimum(gap, last)
        if given_splits is None:
            embedding = self.parser.embedding
            scores = self.parser(leaves if embedding is None else embed(embedding, ids, units), units)
        elif given_splits.shape != input_ids.shape:
            raise ValueError(f"given_splits must have the shape of input_ids, not {list(given_splits.shape)}.")
        else:
            scores = given_splits.gather(1, torch.as_tensor(units.spans[following, 0], device=given_splits.device))
        scores = at_least_float32(scores).masked_fill(torch.as_tensor(gap > last, device=scores.device), 0)
        inside_word = (units.word[following] == units.word[following - 1]) & (gap <= last)
        return _Parse(ids, units, leaves, scores, inside_word)

    def _ranks(self, scores: Tensor, *, noise: float = 0.0) -> np.ndarray:
        """Scores on the host, as they are compared."""
        scores = scores.detach()
        if noise and self.training:
            scores = scores + noise * gumbel_like(scores)
        ranks = scores.cpu().numpy()
        return np.round(ranks / self.config.score_resolution) if self.config.score_resolution else ranks

    def _orders(self, parse: _Parse, *, noise: float = 0.0) -> list[list[int]]:
        return merge_orders(self._ranks(parse.scores, noise=noise), parse.units.counts, parse.inside_word)

    def _compose(self, forest: Forest, leaves: Tensor) -> Tensor:
        return forest.sweep(leaves, lambda pairs, *_: self.composer(pairs))

    def _label_chart(self, parse: _Parse) -> Encoding:
        """The chart over whole words, weighted by the parser. A cell is composed once, at its best candidate."""
        fixed = parse.inside_word.sum(1).tolist()
        chart = plan_charts(self._orders(parse, noise=self.config.merge_noise), self.config.window_size, fixed=fixed)
        device = parse.scores.device
        scores = parse.before_leaves()[torch.as_tensor(chart.split, device=device)]
        owner = torch.as_tensor(chart.parent - chart.num_leaves, device=device)
        log_weights = segment_log_softmax(scores, owner, chart.num_cells - chart.num_leaves)
        return parse.encoding(chart, self._compose(chart.best(self._ranks(scores)), parse.leaves), log_weights)

    def _chart_orders(self, parse: _Parse) -> list[list[int]]:
        """Merge orders for the trees that the composer's scores choose from the chart over whole words."""
        chart = plan_charts(self._orders(parse), self.config.window_size, fixed=parse.inside_word.sum(1).tolist())
        _, totals = encode_chart(chart, parse.leaves, self.composer.with_scores, noise=False)
        best = chart.best(totals.detach().cpu().numpy())
        children, gaps = best.children.tolist(), (parse.units.column[best.split] - 1).tolist()
        orders = []
        for root in chart.roots.tolist():
            order, pending = [], [root]
            while pending:
                if (candidate := pending.pop() - chart.num_leaves) >= 0:
                    order.append(gaps[candidate])
                    pending += children[candidate]
            orders.append(order[::-1])
        return orders

    def encode(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        *,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        tree: bool = True,
        chart: bool = False,
        trees_from_chart: bool = False,
    ) -> BackboneResult:
        """The interface to heads. `tree` and `chart` say which of the two the caller needs."""
        parse = self._parse(input_ids, attention_mask, inputs_embeds, given_splits)
        encoded = None
        if tree:
            forest = plan_trees(self._chart_orders(parse) if trees_from_chart else self._orders(parse))
            encoded = parse.encoding(forest, self._compose(forest, parse.leaves))
        return BackboneResult(encoded, self._label_chart(parse) if chart else None, parse.scores)

    def compose(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        """Join states `[pairs, hidden]`: their parents' states, and the log-score of each composition."""
        return self.composer.with_scores(torch.stack([left, right], 1))

    def predict_token(self, left: Tensor, right: Tensor) -> Tensor:
        """Logits `[pairs, vocabulary]` for a token between states `[pairs, hidden]`."""
        self.config.check_self_supervised()
        assert self.decoder is not None
        return self.decoder(torch.stack([left, right], 1), self.composer, self.get_input_embeddings().weight)

    def self_supervised_loss(self, input_ids: Tensor, attention_mask: Tensor | None) -> FastR2D2PreTrainingOutput:
        """L_self = L_bilm + L_KL, on the pruned chart over tokens."""
        self.config.check_self_supervised()
        assert self.decoder is not None
        parse = self._parse(input_ids, attention_mask)
        units, device = parse.units, parse.leaves.device
        orders = self._orders(parse, noise=self.config.merge_noise * self.config.self_supervised_noise_factor)
        chart = plan_charts(orders, self.config.window_size, prune=False)
        noise = self.training and self.config.merge_noise > 0
        states, totals = encode_chart(chart, parse.leaves, self.composer.with_scores, noise=noise)

        contexts = torch.as_tensor(context_cells(chart)[units.token_unit], device=device)
        logits = self.predict_token(*torch.cat([states, self.decoder.edges.weight])[contexts].unbind(1))
        positions = torch.as_tensor(units.token_position, device=device)
        losses = F.cross_entropy(at_least_float32(logits), input_ids.flatten()[positions].long(), reduction="none")
        token_losses = losses.new_zeros(input_ids.numel()).index_copy(0, positions, losses).view(input_ids.shape)

        bilm = (token_losses.sum(1) / torch.as_tensor(units.counts, device=device)).mean()
        kl = parser_loss(chart, totals, parse.before_leaves()).mean()
        tree = plan_trees(orders)
        spans = tree.pad(torch.as_tensor(parse.spans(tree), device=device), -1)
        return FastR2D2PreTrainingOutput(bilm + kl, bilm, kl, token_losses, spans)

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
        """
        Args:
            inputs_embeds: In place of the leaves' token embeddings. Pass `input_ids` too, to fix the words.
            given_splits: `[batch, positions]`, in place of the parser: the score for splitting before each token.
                A span splits at its highest score.
            trees_from_chart: Let the composer's scores choose the tree from the pruned chart. They are trained by
                the self-supervised loss only.
        """
        result = self.encode(
            input_ids,
            attention_mask,
            inputs_embeds=inputs_embeds,
            given_splits=given_splits,
            trees_from_chart=trees_from_chart,
        )
        assert result.tree is not None
        return TreeModelOutput.of(result.tree, result.split_scores)


class FastR2D2ForPreTraining(FastR2D2PreTrainedModel):
    """Fast-R2D2 with its self-supervised loss. The text is its own target, so it takes no labels."""

    _auto_class = "AutoModelForPreTraining"

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__(config)
        config.check_self_supervised()
        self.fast_r2d2 = FastR2D2Model(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, return_loss: bool = True, **kwargs: Any
    ) -> FastR2D2PreTrainingOutput:
        """`return_loss` only tells `Trainer` that there is a loss without labels."""
        output = self.fast_r2d2.self_supervised_loss(input_ids, attention_mask)
        assert output.loss is not None
        output.loss = self._finish_loss(output.loss)
        return output
