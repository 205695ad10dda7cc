"""Where a new model's leaves start from: a Hub encoder's layers, its embeddings, or a file of word vectors."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import nn
from transformers import AutoModel, PreTrainedTokenizerFast
from transformers.utils import logging

from modeling_symneural.backbones.configuration_backbone import BackboneConfig
from modeling_symneural.methods.reasons.configuration_phrase_reader import PhraseReaderConfig
from modeling_symneural.structures.tensor_ops import norm
from modeling_symneural.text.tokenizing import MAX_TOKENS
from modeling_symneural.text.words import INNER_TOKENS

from ...data import InputError
from ...data.word_vectors import read_word_vectors
from ...loading import load_config, load_tokenizer
from .emoji_meanings import emoji_words
from .everyday_tokenizer import LINK_TOKEN, everyday_tokenizer
from .prompts import encoder_prompt

_SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
# A link starts as little more than a full stop, which hardly moves a text, with enough of its own for training to find.
_LINK_WORDS = {".": 3.0, "http": 1.0}
_ROUNDING = 1e-4  # relative; float32 stays far below it
_UNEVEN_TAPS = 4  # layers that end in a normalisation, as BERT's do, differ in size by less than this factor


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the report of unused weights, when leaving layers out is the intention."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def load_encoder(name: str, layers: int | None, loaded: Any = None) -> Any:
    """The first layers of an encoder, and at least one. `loaded` is its config, if that is at hand."""
    config = copy.deepcopy(loaded) if loaded else load_config(name)
    if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
        raise InputError(f"{name}: a {config.model_type} model cannot supply leaves. Choose a text encoder.")
    if layers is not None:
        if not 0 <= layers <= config.num_hidden_layers:
            raise InputError(f"--leaf_layers must lie between 0 and {config.num_hidden_layers} for {name}.")
        config.num_hidden_layers = min(max(layers, 1), config.num_hidden_layers)  # not all can be built with none
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
    with _quiet():
        return AutoModel.from_pretrained(name, config=config, dtype=torch.float32)


def _extend_vocabulary(encoder: Any, source: Any, prompt: str, for_phrases: bool) -> Any:
    """The `everyday_tokenizer` of `source`. The encoder gets an embedding for each new token, made from old ones."""

    @cache
    def pieces(text: str) -> list[int]:
        return source.backend_tokenizer.encode(text, add_special_tokens=False).ids

    source.backend_tokenizer.no_padding()
    # The prompt's tokens are special copies of the usual ones, which would be taken for words of the text.
    copies = {f"⟦prompt{place}⟧": token for place, token in enumerate(pieces(prompt.rstrip()))}
    opening = list(copies)
    # A decoder parks its attention on the first token, whose state is then huge and says nothing of the word.
    if source("a").sequence_ids()[0] is not None and (sink := source.bos_token or source.eos_token):
        opening.insert(0, sink)
    tokenizer = everyday_tokenizer(source, opening, for_phrases=for_phrases)

    known, added = source.get_vocab(), tokenizer.get_added_vocab()
    size = max(max(added.values()) + 1, encoder.get_input_embeddings().num_embeddings)
    table = encoder.resize_token_embeddings(size, mean_resizing=False).weight.detach().numpy()
    meanings = emoji_words() | {LINK_TOKEN: _LINK_WORDS} | {token: {mark: 1.0} for token, mark in INNER_TOKENS.items()}
    for token in added.keys() - known.keys():
        if token in copies:
            table[added[token]] = table[copies[token]]
        else:
            words = meanings.get(token, {".": 1.0})
            weights = [(piece, weight) for word, weight in words.items() for piece in pieces(" " + word)]
            table[added[token]] = sum(table[piece] * weight for piece, weight in weights) / sum(w for _, w in weights)
    return tokenizer


@torch.no_grad()
def has_uneven_taps(encoder: Any, tokenizer: Any, layers: list[int]) -> bool:
    if len(layers) < 2:
        return False
    input_ids = tokenizer("Some words, and then a few more.", return_tensors="pt")["input_ids"]
    output = encoder(input_ids=input_ids, output_hidden_states=True)
    taps = [*(output.hidden_states[layer] for layer in layers[:-1]), output.last_hidden_state]
    sizes = [tap.norm(dim=-1).max().item() for tap in taps]
    return max(sizes) > _UNEVEN_TAPS * min(sizes)


@torch.no_grad()
def _require_masking(encoder: Any, tokenizer: Any, name: str) -> None:
    """Phrases are padded to the longest one in their pass, and a phrase's evidence must not depend on that."""
    ids = tokenizer("a few words", return_tensors="pt")["input_ids"]
    padded = torch.cat([ids, ids], 1)
    mask = (torch.arange(padded.shape[1]) < ids.shape[1]).long()[None]
    alone = encoder(input_ids=ids).last_hidden_state
    beside = encoder(input_ids=padded, attention_mask=mask).last_hidden_state[:, : ids.shape[1]]
    if (beside - alone).norm() > _ROUNDING * alone.norm():
        raise InputError(
            f"{name}: a {encoder.config.model_type} model reads padding despite its mask, so a phrase's evidence would "
            "depend on the other phrases. Choose another encoder."
        )


def use_encoder(config: BackboneConfig, layers: int | None, loaded: Any = None) -> tuple[Any, Any]:
    """Describe the first layers of `config.source_model` in the config, and return them and their tokenizer."""
    assert config.source_model is not None and config.leaf_encoder_config is not None
    loaded = loaded or load_config(config.source_model)
    if layers is None:
        layers = min(config.leaf_encoder_config["num_hidden_layers"], getattr(loaded, "num_hidden_layers", 0))
    source = load_tokenizer(config.source_model)
    encoder = load_encoder(config.source_model, layers, loaded)
    tokenizer = _extend_vocabulary(
        encoder, source, encoder_prompt(config.source_model), isinstance(config, PhraseReaderConfig)
    )
    if isinstance(config, PhraseReaderConfig):
        _require_masking(encoder, tokenizer, config.source_model)
    dropped = ("architectures", "dtype", "id2label", "label2id", "transformers_version")
    values = {key: value for key, value in encoder.config.to_diff_dict().items() if key not in dropped}
    if values.get("layer_types"):
        values["layer_types"] = values["layer_types"][:layers]
    config.leaf_encoder_config = values | {"num_hidden_layers": layers}
    return encoder, tokenizer


@torch.no_grad()
def _start_embeddings(embedding: nn.Embedding, source: torch.Tensor) -> None:
    """Fill a table from another's principal components, at the scale of a composed state."""
    source, width = source[: embedding.num_embeddings].float(), embedding.embedding_dim
    source = source - source.mean(0)
    if source.shape[1] > width:
        source = source @ torch.linalg.eigh(source.T @ source).eigenvectors[:, -width:]
    embedding.weight[: len(source), : source.shape[1]] = norm(source)


def start_leaves(backbone: Any, encoder: Any) -> None:
    if backbone.config.leaf_encoder_config is not None:
        target = backbone.leaves.get_submodule("encoder")
        weights = encoder.state_dict()
        target.load_state_dict({name: weights[name] for name in target.state_dict()})
    else:
        _start_embeddings(backbone.get_input_embeddings(), encoder.get_input_embeddings().weight)
    if getattr(backbone.config, "parser_embedding_size", None):
        _start_embeddings(backbone.parser.embedding, encoder.get_input_embeddings().weight)


def load_word_vectors(source: str, limit: int | None) -> tuple[torch.Tensor, Any]:
    """A table and its tokenizer, from a GloVe file or a Hub encoder. An unknown word of a file gets the mean vector."""
    if not Path(source).is_file() and not source.endswith((".txt", ".vec", ".gz")):
        table = load_encoder(source, 0).get_input_embeddings().weight.detach()
        return norm(table - table.mean(0)), load_tokenizer(source)
    vectors = read_word_vectors(Path(source), limit)
    special = list(_SPECIAL_TOKENS.values())
    rows: dict[str, Any] = dict.fromkeys(special, np.mean(list(vectors.values()), 0)) | vectors
    ids = {word: index for index, word in enumerate(rows)}
    backend = Tokenizer(models.WordLevel(ids, "[UNK]"))
    backend.normalizer = normalizers.BertNormalizer(strip_accents=False, lowercase=all(w == w.lower() for w in vectors))
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, split_special_tokens=True, model_max_length=MAX_TOKENS, **_SPECIAL_TOKENS
    )
    return torch.from_numpy(np.stack(list(rows.values()))), tokenizer
