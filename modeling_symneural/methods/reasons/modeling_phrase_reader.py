"""The backbone that cuts a text into phrases, and lets an encoder read each one alone."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...backbones.backbone import TreeModel, host_inputs
from ...backbones.leaf_batch import span_means
from ...backbones.text_encoder import TextEncoder
from ...structures.arrays import on_host
from ...structures.encoding import BackboneResult
from .configuration_phrase_reader import PhraseReaderConfig
from .cutter import Cutter
from .cutting import cut_phrases, find_words
from .phrase_trees import gap_ranks, plan_phrase_trees
from .reading_alone import PhraseStates, read_alone


class PhraseReaderModel(TreeModel):
    """Each phrase is a node of the text's tree. A node's state is the mean of its words, as read in their phrases."""

    config_class = PhraseReaderConfig
    base_model_prefix = "phrase_reader"

    def __init__(self, config: PhraseReaderConfig) -> None:
        super().__init__(config)
        config.check()
        self.leaves = TextEncoder(config, fixed_layers=config.encoder_depth // 3)
        self.parser = Cutter(config)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.leaves.get_input_embeddings()

    def resize_tables(self, size: int | None, multiple: int | None, mean_resizing: bool) -> nn.Embedding:
        table = self.leaves.encoder.resize_token_embeddings(size, multiple, mean_resizing)
        own = self._get_resized_embeddings(self.parser.embedding, table.num_embeddings, None, mean_resizing)
        self.parser.embedding = own.requires_grad_(False)
        return table

    @torch.no_grad()
    def _score_gaps(self, pieces: np.ndarray, joined: np.ndarray) -> np.ndarray:
        device = self.parser.embedding.weight.device
        scores = on_host(self.parser(torch.as_tensor(pieces, device=device), torch.as_tensor(joined, device=device)))
        if self.training and not self.leaves.frozen:  # or the encoder would come to rely on one way of cutting
            scores[:, 0] += self.config.cut_noise * torch.randn(len(scores)).numpy()
        return scores

    def read(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
    ) -> PhraseStates:
        """The texts' phrases and their states, without a tree."""
        embedding = self.get_input_embeddings()
        batch = find_words(self.config, *host_inputs(embedding, input_ids, attention_mask, inputs_embeds))
        phrases = cut_phrases(self.config, batch, self._score_gaps, given_splits)
        if inputs_embeds is None:
            return read_alone(self.config, phrases, self.leaves.states)

        def encode(rows: list[np.ndarray], ids: np.ndarray) -> Tensor:
            frame = embedding(torch.as_tensor(ids[batch.input_ids.size :], device=inputs_embeds.device))
            return self.leaves.states(rows, ids, torch.cat([inputs_embeds.flatten(0, 1), frame]))

        return read_alone(self.config, phrases, encode, share=False)

    def encode(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        *,
        inputs_embeds: Tensor | None = None,
        given_splits: Tensor | None = None,
        trees_from_chart: bool = False,
        **_: Any,
    ) -> BackboneResult:
        if trees_from_chart:
            raise ValueError("This backbone has no chart to choose a tree from.")
        states = self.read(input_ids, attention_mask, inputs_embeds, given_splits)
        forest, words = plan_phrase_trees(states.phrases), states.by_word(states.tokens)
        tree = states.phrases.batch.encoding(forest, span_means(forest, words), features=words)
        ranks = torch.as_tensor(gap_ranks(states.phrases), dtype=torch.float32, device=words.device)
        return BackboneResult(tree, split_scores=ranks)
