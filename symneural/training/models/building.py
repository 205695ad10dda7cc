"""Make a model and its tokenizer from a preset, one of our checkpoints, or an ordinary Hub encoder."""

import copy
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from modeling_symneural.backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from modeling_symneural.backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2ForPreTraining
from modeling_symneural.backbones.latent_tree.configuration_latent_tree import LatentTreeConfig
from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.classifier.modeling_symneural import BACKBONES, SymNeuralForSequenceClassification

from ...data import InputError
from ...data.bracketed import bundled_texts, read_bracketed
from ...loading import load_config, load_tokenizer
from .configuring import Start, load_start, override, settled_config
from .cutter_fitting import fit_cutter
from .inherited_weights import copy_heads, copy_weights
from .leaf_sources import has_uneven_taps, load_encoder, load_word_vectors, start_leaves, use_encoder
from .presets import load_preset, preset_names


class Sources(NamedTuple):
    """What a model is built from beside its start; see `build_classifier`."""

    leaf_layers: int | None
    word_vectors: str | None
    max_word_vectors: int | None
    phrases_file: str | Path | None


def _note_special_tokens(config: Any, tokenizer: Any) -> None:
    """The models do not use these ids, but `Trainer` warns if they differ from the tokenizer's."""
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        setattr(config, name, getattr(tokenizer, name))


def _separator(tokenizer: Any) -> int:
    """The special token between the two texts of a pair, which must follow the second too."""
    encoded = tokenizer("a", "b")
    ids, parts = encoded["input_ids"], encoded.sequence_ids()
    between = [token for token, part in zip(ids[1 : parts.index(1)], parts[1:], strict=False) if part is None]
    if not between or parts[0] is not None or ids[-1] != between[0]:
        raise InputError("This tokenizer does not mark the two texts of a pair. Use one like BERT's or RoBERTa's.")
    return between[0]


def build_classifier(
    name: str | Start,
    labels: Sequence[str],
    *,
    multi_label: bool,
    leaf_layers: int | None = None,
    word_vectors: str | None = None,
    max_word_vectors: int | None = None,
    phrases_file: str | Path | None = None,
    **overrides: Any,
) -> tuple[SymNeuralForSequenceClassification, Any]:
    """A classifier for `labels` that is ready to train, and its tokenizer.

    Args:
        name: A preset; a classifier of ours, with any labels; a backbone of ours; or a Hub encoder, which supplies
            the leaves of the default preset.
        leaf_layers: How many of an encoder's layers make the leaves.
        word_vectors: For a TreeLSTM preset: a GloVe file or a Hub encoder, in place of the preset's.
        max_word_vectors: Read only this many words of that file.
        phrases_file: Cut or bracketed texts or a treebank, which teach the cutter beside the bundled ones.
        overrides: Settings of `SymNeuralConfig` or of the backbone's config.
    """
    start = name if isinstance(name, Start) else load_start(name)
    config = settled_config(start, labels, multi_label, overrides)
    sources = Sources(leaf_layers, word_vectors, max_word_vectors, phrases_file)
    return build_model(start, config, sources, given=overrides)


def build_model(
    start: Start, config: SymNeuralConfig, sources: Sources, given: Container[str]
) -> tuple[SymNeuralForSequenceClassification, Any]:
    """From a `settled_config`, which stays as it is. `given` are the names of the settings that were chosen."""
    name, config, saved = start.name, copy.deepcopy(config), start.saved
    leaf_layers, word_vectors, max_word_vectors, phrases_file = sources
    inner, vectors, encoder = config.backbone_config, None, None
    same_backbone = saved is not None and type(inner) is type(start.config.backbone_config)
    if phrases_file is not None and not config.reads_phrases:
        raise InputError("--phrases_file teaches the cutter of the recipe 'reasons', which this model does not have.")
    own_phrases = [] if phrases_file is None else read_bracketed(phrases_file)
    if leaf_layers is not None and (saved or inner.leaf_encoder_config is None):
        raise InputError(f"--leaf_layers does not apply to {name}: its leaves are not taken from a Hub encoder now.")
    if word_vectors is not None and (saved or not isinstance(inner, LatentTreeConfig)):
        raise InputError(f"--word_vectors does not apply to {name}, but to a TreeLSTM preset such as st-gumbel.")

    source = name if saved else word_vectors or str(inner.source_model)
    if not saved and isinstance(inner, LatentTreeConfig):
        vectors, tokenizer = load_word_vectors(source, max_word_vectors)
        inner.word_vector_size = vectors.shape[1]
        inner.source_model = Path(source).name if Path(source).is_file() else source
    elif not saved and inner.contextual_leaves:
        encoder, tokenizer = use_encoder(inner, leaf_layers, start.encoder)
        if isinstance(inner, FastR2D2Config) and "normalize_taps" not in given:
            inner.normalize_taps |= has_uneven_taps(encoder, tokenizer, inner.tapped_layers)
    else:
        tokenizer = load_tokenizer(source)
        if not saved:
            encoder = load_encoder(source, 0)
    if not same_backbone:
        inner.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    if config.sentence_pairs:
        config.separator_token_id = _separator(tokenizer)

    model = SymNeuralForSequenceClassification(config)
    backbone = model.symneural.backbone
    if isinstance(saved, SymNeuralConfig):
        old = SymNeuralForSequenceClassification.from_pretrained(name, config=saved)
        if same_backbone:
            copy_weights(model.symneural, old.symneural, name)
            copy_heads(model, old)
        else:
            copy_weights(backbone.leaves, old.symneural.backbone.leaves, name)
    elif saved:
        copy_weights(backbone, BACKBONES[saved.model_type].from_pretrained(name, config=saved), name)
    elif vectors is not None:
        backbone.get_input_embeddings().weight.data[: len(vectors)] = vectors[: inner.vocab_size]
    else:
        start_leaves(backbone, encoder)
    if config.reads_phrases and (own_phrases or not same_backbone):
        fit_cutter(backbone, tokenizer, bundled_texts() + own_phrases)
    return model, tokenizer


def build_pretrainer(
    name: str, *, tokenizer: Any = None, embeddings_from: str | None = None, **overrides: Any
) -> tuple[FastR2D2ForPreTraining, Any]:
    """A backbone that is ready for self-supervised training, and its tokenizer.

    Args:
        name: A preset, or a Fast-R2D2 checkpoint to go on from.
        tokenizer: For a preset: use this one, and start from random embeddings.
        embeddings_from: For a preset: the Hub encoder whose tokenizer and embeddings to start from, in place of the
            preset's own.
        overrides: Settings of `FastR2D2Config`.
    """
    saved = name not in preset_names()
    config = load_config(name) if saved else load_preset(name).backbone_config
    if not isinstance(config, FastR2D2Config):
        raise InputError(f"{name} is not a Fast-R2D2 backbone. To start from an encoder, pass --embeddings_from.")
    if saved + (tokenizer is not None) + (embeddings_from is not None) > 1:
        raise InputError("A checkpoint, --embeddings_from and a tokenizer each fix the vocabulary: give only one.")
    override([config], overrides)
    try:
        config.check_self_supervised()
    except ValueError as error:
        raise InputError(str(error)) from error
    if saved:
        model = FastR2D2ForPreTraining(config)
        copy_weights(model, FastR2D2ForPreTraining.from_pretrained(name), name)
        return model, load_tokenizer(name)

    config.source_model = None if tokenizer is not None else embeddings_from or config.source_model
    encoder = None if config.source_model is None else load_encoder(config.source_model, 0)
    tokenizer = tokenizer if config.source_model is None else load_tokenizer(config.source_model)
    config.set_vocabulary(tokenizer)
    _note_special_tokens(config, tokenizer)
    model = FastR2D2ForPreTraining(config)
    if encoder is not None:
        start_leaves(model.fast_r2d2, encoder)
    return model, tokenizer
