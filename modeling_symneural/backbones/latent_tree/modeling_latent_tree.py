"""SPINN, RL-SPINN, ST-Gumbel and their controls (Williams, Drozdov and Bowman, 2017), as one backbone."""

from functools import partial

import torch
from torch import Tensor, nn

from ...structures.chart import plan_trees
from ...structures.encoding import BackboneResult
from ...structures.forest import Forest
from ...text.trivial_trees import TRIVIAL_TREES
from ..backbone import Batch, TreeModel, read_batch
from .configuration_latent_tree import LatentTreeConfig
from .gumbel_tree import GumbelParser
from .shift_reduce import ShiftReduceParser
from .tree_lstm import TreeLSTM, WordVectorLeaves, output_of


class Reinforce(nn.Module):
    """REINFORCE (Williams, 1992), with a moving average of the loss as its baseline."""

    baseline: Tensor

    def __init__(self, decay: float) -> None:
        super().__init__()
        self.decay = decay
        self.register_buffer("baseline", torch.zeros(1))

    def reset_parameters(self) -> None:
        if not getattr(self.baseline, "_is_hf_initialized", False):
            nn.init.zeros_(self.baseline)

    def forward(self, log_probs: Tensor, losses: Tensor) -> Tensor:
        """[batch]: 0, with the gradient that the expected loss owes to the choice of the trees."""
        losses = losses.detach()
        advantage = losses - self.baseline
        self.baseline += (1 - self.decay) * advantage.mean().nan_to_num(0, 0, 0)
        return advantage * (log_probs - log_probs.detach())


class LatentTreeModel(TreeModel):
    """Encodes each text with a TreeLSTM, along a tree that `config.parser` chooses."""

    config_class = LatentTreeConfig
    base_model_prefix = "latent_tree"

    def __init__(self, config: LatentTreeConfig) -> None:
        super().__init__(config)
        config.check()
        self.leaves = WordVectorLeaves(config)
        self.composer = TreeLSTM(config.hidden_size, config.tracker_size * config.tracker_feeds_composition)
        if config.shift_reduce or config.parser == "gumbel":
            self.parser = ShiftReduceParser(config) if config.shift_reduce else GumbelParser(config)
        if config.parser == "reinforce":
            self.reinforce = Reinforce(config.baseline_decay)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.leaves.get_input_embeddings()

    def _shift_reduce(self, batch: Batch, leaves: Tensor, given: Forest | None) -> BackboneResult:
        config = self.config
        sample = config.parser == "reinforce" and self.training and given is None
        compose = self.composer if config.compose_with_tracker else lambda pairs, _: self.composer(pairs)
        forest, states, log_probs = self.parser(leaves, batch.units, compose, given=given, sample=sample)
        weighted = config.parser_loss_weight * log_probs
        # Given trees teach the parser by cross-entropy, for each word.
        taught = -weighted / torch.as_tensor(batch.units.counts, device=leaves.device)
        loss = partial(self.reinforce, weighted) if sample else None if given is None else lambda _: taught
        return BackboneResult(batch.encoding(forest, output_of(states)), parser_loss=loss)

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
    ) -> BackboneResult:
        config = self.config
        if chart or trees_from_chart:
            raise ValueError("Only Fast-R2D2 has a chart.")
        if config.parser == "given" and given_splits is None:
            raise ValueError("This backbone has no parser, so it needs given_splits: a tree with each text.")
        batch = read_batch(config, self.get_input_embeddings(), input_ids, attention_mask, inputs_embeds)
        leaves, forest = self.leaves(batch, inputs_embeds), None
        if given_splits is not None or config.parser in TRIVIAL_TREES:
            forest = plan_trees(batch.orders(batch.fixed_scores(config.parser, given_splits)))
        if config.shift_reduce:
            return self._shift_reduce(batch, leaves, forest)

        if forest is None and self.training:
            forest, states = self.parser(leaves, batch.units, self.composer, config.merge_noise)
        else:
            if forest is None:
                assert isinstance(self.parser, GumbelParser)
                forest = plan_trees(
                    self.parser.best_orders(leaves, batch.units, self.composer, config.score_resolution)
                )
            states = forest.sweep(leaves, lambda pairs, *_: self.composer(pairs))
        return BackboneResult(batch.encoding(forest, output_of(states)))
