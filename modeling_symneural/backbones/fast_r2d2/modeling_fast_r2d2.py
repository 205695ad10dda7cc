"""Fast-R2D2 (Hu et al., 2022): a parser proposes a binary tree, and a small Transformer composes along it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput

from ...hub.old_formats import parser_class
from ...structures.chart import plan_charts, plan_trees
from ...structures.encoding import BackboneResult, Encoding
from ...structures.forest import Forest
from ...structures.log_space import at_least_float32, segment_log_softmax
from ...structures.tensor_ops import gumbel_like
from ...text.words import Units
from ..backbone import TreeModel, read_batch
from ..embedding_leaves import EmbeddingLeaves, embed
from ..leaf_batch import span_means
from ..tooling import BackboneHolder
from ..tree_forward import tree_forward
from .composer import Composer, TokenDecoder
from .configuration_fast_r2d2 import FastR2D2Config
from .encoder_leaves import EncoderLeaves
from .parsing import Parse, parse_batch
from .self_supervised import context_cells, encode_chart, parser_loss
from .split_parser import SplitParser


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


def _before_leaves(parse: Parse) -> Tensor:
    """[units]: the score of the gap before each leaf."""
    index = parse.batch.units.row * (parse.scores.shape[1] + 1) + parse.batch.units.column
    return F.pad(parse.scores, (1, 0)).flatten()[torch.as_tensor(index, device=parse.scores.device)]


class FastR2D2PreTrainedModel(BackboneHolder):
    """Ties Fast-R2D2's two models to their config."""

    config_class = FastR2D2Config
    base_model_prefix = "fast_r2d2"


class FastR2D2Model(FastR2D2PreTrainedModel, TreeModel):
    """Encodes each text along its parser's tree, and returns a state for each node."""

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__(config)
        config.check()
        contextual, parser = config.leaf_encoder_config is not None, parser_class(config, SplitParser)
        self.leaves = (
            EncoderLeaves(config, parser.fixed_layers(config))
            if contextual
            else EmbeddingLeaves(config.vocab_size, config.hidden_size)
        )
        self.parser = parser(config)
        if config.composer == "transformer":
            self.composer = Composer(config)
        self.decoder = TokenDecoder(config) if not contextual and config.leaf_unit == "token" else None
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.leaves.get_input_embeddings()

    def resize_tables(self, size: int | None, multiple: int | None, mean_resizing: bool) -> nn.Embedding:
        if isinstance(self.leaves, EncoderLeaves):
            table = self.leaves.encoder.resize_token_embeddings(size, multiple, mean_resizing)
        else:
            table = super().resize_tables(size, multiple, mean_resizing)
        size = table.num_embeddings
        if self.parser.embedding is not None:
            self.parser.embedding = self._get_resized_embeddings(self.parser.embedding, size, None, mean_resizing)
        if self.decoder is not None:
            bias = self.decoder.bias
            bias.data = F.pad(bias.data, (0, size - len(bias)), value=bias.mean().item())
        return table

    def _parse(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        *,
        noise: float = 0.0,
    ) -> Parse:
        config = self.config
        batch = read_batch(config, self.get_input_embeddings(), input_ids, attention_mask, inputs_embeds)
        if isinstance(self.leaves, EncoderLeaves):
            features = self.leaves.features(batch, inputs_embeds)
            leaves = self.leaves.project(features)
        else:
            features, leaves = None, self.leaves(batch, inputs_embeds)

        def parser(inputs: Tensor, rows: Units) -> Tensor:
            return self.parser(inputs if self.parser.embedding is None else embed(self.parser.embedding, batch), rows)

        def with_noise(scores: Tensor) -> Tensor:
            return torch.stack([scores.detach(), scores.detach() + noise * gumbel_like(scores)])

        noisy = with_noise if noise and self.training else None
        return parse_batch(config, batch, leaves, features, parser, given_splits, noisy)

    def _compose(self, forest: Forest, leaves: Tensor) -> Tensor:
        if self.config.composer == "mean":
            return span_means(forest, at_least_float32(leaves)).to(leaves.dtype)
        compose = self.composer.prepared()
        return forest.sweep(leaves, lambda pairs, *_: compose(pairs))

    def _label_chart(self, parse: Parse) -> Encoding:
        """The chart over whole words, weighted by the parser. A cell is composed once, at its best candidate."""
        chart, device = parse.batch.charts(parse.noisy_ranks, self.config.window_size), parse.scores.device
        units = parse.batch.units
        gaps = units.row[chart.split] * parse.scores.shape[1] + units.column[chart.split] - 1  # in the flattened scores
        scores = parse.scores.flatten()[torch.as_tensor(gaps, device=device)]
        owner = torch.as_tensor(chart.parent - chart.num_leaves, device=device)
        log_weights = segment_log_softmax(scores, owner, chart.num_cells - chart.num_leaves)
        states = self._compose(chart.best(parse.ranks.ravel()[gaps]), parse.leaves)
        return parse.batch.encoding(chart, states, log_weights, parse.features)

    def _chart_orders(self, parse: Parse) -> list[list[int]]:
        """Merge orders for the trees that the composer's scores choose from the chart over whole words."""
        if self.config.composer == "mean":
            raise ValueError("A mean of leaves has no score with which to choose a tree from the chart.")
        chart = parse.batch.charts(parse.ranks, self.config.window_size)
        _, totals = encode_chart(chart, parse.leaves, self.composer.with_scores, noise=False)
        best = chart.best(totals.detach().cpu().numpy())
        children, gaps = best.children.tolist(), (parse.batch.units.column[best.split] - 1).tolist()
        orders = []
        for root in chart.roots.tolist():
            order, pending = [], [root]
            while pending:
                if (candidate := pending.pop() - chart.num_leaves) >= 0:
                    order.append(gaps[candidate])
                    pending += children[candidate]
            orders.append(order[::-1])
        return orders

    def encode(  # type: ignore[override]
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        *,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        tree: bool = True,
        chart: bool = False,
        trees_from_chart: bool = False,
        compose: bool = True,
    ) -> BackboneResult:
        """Without `compose`, a tree has states at its leaves alone."""
        parse = self._parse(
            input_ids, attention_mask, inputs_embeds, given_splits, noise=self.config.merge_noise if chart else 0.0
        )
        encoded = None
        if tree:
            orders = self._chart_orders(parse) if trees_from_chart else None
            encoded = parse.tree(self._compose if compose else None, orders)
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
        scale = self.config.merge_noise * self.config.self_supervised_noise_factor
        parse = self._parse(input_ids, attention_mask, noise=scale)
        units, device, orders = parse.batch.units, parse.leaves.device, parse.batch.orders(parse.noisy_ranks)
        chart = plan_charts(orders, self.config.window_size, prune=False)
        noise = self.training and self.config.merge_noise > 0
        states, totals = encode_chart(chart, parse.leaves, self.composer.with_scores, noise=noise)

        contexts = torch.as_tensor(context_cells(chart)[units.token_unit], device=device)
        logits = self.predict_token(*torch.cat([states, self.decoder.edges.weight])[contexts].unbind(1))
        positions = torch.as_tensor(units.token_position, device=device)
        targets = torch.as_tensor(parse.batch.input_ids.ravel()[units.token_position], device=device)
        losses = F.cross_entropy(at_least_float32(logits), targets, reduction="none")
        token_losses = losses.new_zeros(input_ids.numel()).index_copy(0, positions, losses).view(input_ids.shape)

        bilm = (token_losses.sum(1) / torch.as_tensor(units.counts, device=device)).mean()
        kl = parser_loss(chart, totals, _before_leaves(parse)).mean()
        tree = plan_trees(orders)
        spans = tree.pad(torch.as_tensor(parse.batch.spans(tree), device=device), -1)
        return FastR2D2PreTrainingOutput(bilm + kl, bilm, kl, token_losses, spans)


class FastR2D2ForPreTraining(FastR2D2PreTrainedModel):
    """Fast-R2D2 with its self-supervised loss. The text is its own target, so it takes no labels."""

    def __init__(self, config: FastR2D2Config) -> None:
        super().__init__(config)
        config.check_self_supervised()
        self.fast_r2d2 = FastR2D2Model(config)
        self.post_init()

    @tree_forward
    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, return_loss: bool = True, **kwargs: Any
    ) -> FastR2D2PreTrainingOutput:
        """`return_loss` only tells `Trainer` that there is a loss without labels."""
        output = self.fast_r2d2.self_supervised_loss(input_ids, attention_mask)
        assert output.loss is not None
        output.loss = self._finish_loss(output.loss)
        return output
