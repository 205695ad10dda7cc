"""Import checkpoints in the format of the papers' authors: `symneural convert`."""

import json
import pickle
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import BertTokenizer

from modeling_symneural.backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from modeling_symneural.backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2ForPreTraining
from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.classifier.modeling_symneural import SymNeuralForSequenceClassification
from modeling_symneural.text.tokenizing import MAX_TOKENS

from ...data import InputError

# Ours, and theirs.
_SETTINGS = {
    "vocab_size": "vocab_size",
    "hidden_size": "hidden_size",
    "intermediate_size": "intermediate_size",
    "num_hidden_layers": "encoder_num_hidden_layers",
    "num_attention_heads": "num_attention_heads",
    "window_size": "window_size",
    "parser_embedding_size": "parser_input_dim",
    "parser_hidden_size": "parser_hidden_dim",
    "parser_num_layers": "parser_num_layers",
}
_LSTM_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class _Weights:
    """Their tensors, each taken out with the shape that the config implies."""

    def __init__(self, folder: Path, tensors: dict[str, Tensor]) -> None:
        self.folder, self.tensors, self.used = folder, tensors, set[str]()

    def take(self, key: str, *shape: int) -> Tensor:
        """A size of -1 matches any."""
        if key not in self.tensors:
            raise InputError(f"{self.folder}: the tensor {key} is missing.")
        found = self.tensors[key].shape
        if len(found) != len(shape) or any(size not in (-1, actual) for size, actual in zip(shape, found, strict=True)):
            raise InputError(
                f"{self.folder}: the tensor {key} has the shape {list(found)}; config.json implies {list(shape)}."
            )
        self.used.add(key)
        return self.tensors[key].float()

    def fill(self, module: Any, prefix: str) -> None:
        """Copy into a module whose parameters have the same names under `prefix`."""
        for name, weight in module.named_parameters():
            weight.copy_(self.take(f"{prefix}.{name}", *weight.shape))

    def has(self, *prefixes: str) -> bool:
        return any(key.startswith(prefixes) for key in self.tensors)


def _load(path: Path, prefix: str = "") -> dict[str, Tensor]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError) as error:
        raise InputError(f"{path}: this is damaged, or holds more than weights, so it was not loaded.") from error
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError(f"{path}: this is not a state dict of tensors.")
    return {prefix + re.sub(r"(^|\.)module\.", r"\1", key): value for key, value in state.items()}


def _read_weights(source: Path, weights_file: str | None) -> tuple[_Weights, bool]:
    """The tensors under a classifier's prefixes, and whether they are a classifier's."""
    paths = [source / weights_file] if weights_file else sorted(source.glob("model*.bin"))
    if len(paths) != 1 or not paths[0].is_file():
        found = ", ".join(path.name for path in sorted(source.glob("model*.bin"))) or "none"
        raise InputError(f"{source}: expected one model*.bin, or one named by --weights_file. It has: {found}.")
    tensors = _load(paths[0])
    if any(key.startswith("r2d2.") for key in tensors):
        return _Weights(source, tensors), True
    parser = paths[0].with_name(paths[0].name.replace("model", "parser", 1))
    if parser == paths[0] or not parser.is_file():
        raise InputError(f"{source}: the backbone {paths[0].name} needs its parser*.bin of the same number beside it.")
    return _Weights(source, {f"r2d2.{key}": value for key, value in tensors.items()} | _load(parser, "parser.")), False


def _fill_layers(layers: Any, weights: _Weights, prefix: str, hidden: int) -> None:
    for index, layer in enumerate(layers):
        name = f"{prefix}.layers.{index}"
        for part, shape in (("weight", (3 * hidden, hidden)), ("bias", (3 * hidden,))):
            query_key, value = weights.take(f"{name}.self_attn.in_proj_{part}", *shape).split(2 * hidden)
            getattr(layer.query_key, part).copy_(query_key)
            getattr(layer.value, part).copy_(value)
        layer.roles.weight.copy_(weights.take(f"{name}.position_embedding.weight", -1, hidden)[:3])
        weights.fill(layer.output, f"{name}.self_attn.out_proj")
        weights.fill(layer.expand, f"{name}.linear1")
        weights.fill(layer.contract, f"{name}.linear2")


def _fill_backbone(backbone: Any, weights: _Weights, token_ids: dict[str, int]) -> None:
    config, composer, decoder, parser = backbone.config, backbone.composer, backbone.decoder, backbone.parser
    weights.fill(backbone.leaves.embedding, "r2d2.embedding")
    # Their task slots are rows of the embedding table; ours are parameters of their own, so any vocabulary will do.
    table = backbone.leaves.embedding.weight
    for target, names in ((composer.tasks, ("cls", "sum")), (decoder.task, ("mask",)), (decoder.edges, ("bos", "eos"))):
        target.weight.copy_(table[[token_ids[name] for name in names]])
    _fill_layers(composer.layers, weights, "r2d2.tree_encoder", config.hidden_size)
    _fill_layers(decoder.layers, weights, "r2d2.tree_decoder", config.hidden_size)
    for target, name in ((composer.gate, "blender"), (composer.score, "score_linear"), (decoder.dense, "cls_dense.0")):
        weights.fill(target, f"r2d2.{name}")
    decoder.bias.copy_(weights.take("r2d2.classifier.bias", config.vocab_size))

    # A state dict lists a shared tensor under each of its names.
    shared = {"r2d2.classifier.weight": "r2d2.embedding.weight"}
    if config.tie_decoder:
        shared |= {
            key: key.replace("tree_decoder", "tree_encoder") for key in weights.tensors if ".tree_decoder." in key
        }
    for key, twin in shared.items():
        if key in weights.tensors and twin in weights.tensors:
            if not torch.equal(weights.tensors[key], weights.tensors[twin]):
                raise InputError(f"{weights.folder}: {key} should be tied to {twin} (see tie_decoder), but differs.")
            weights.used.add(key)

    weights.fill(parser.embedding, "parser.embedding")
    weights.fill(parser.scorer, "parser.score_mlp")
    for lstms, suffix in ((parser.rightward, ""), (parser.leftward, "_reverse")):
        for index, lstm in enumerate(lstms):
            for name in _LSTM_WEIGHTS:
                target = getattr(lstm, f"{name}_l0")
                target.copy_(weights.take(f"parser.encoder.{name}_l{index}{suffix}", *target.shape))


def _classifier(
    backbone: FastR2D2Config, theirs: dict[str, Any], weights: _Weights, labels: Sequence[str] | None, multi_label: bool
) -> SymNeuralForSequenceClassification:
    count = len(weights.take("cls.3.bias", -1)) - 2
    labels = labels or [f"LABEL_{index}" for index in range(count)]
    if len(set(labels)) != count or len(labels) != count:
        raise InputError(f"--labels must give {count} different names for this classifier, not {', '.join(labels)}.")
    config = SymNeuralConfig(
        backbone_config=backbone,
        top_down_layers=theirs["decoder_num_hidden_layers"] if weights.has("decoder.", "root_embedding") else 0,
        objective="paper",
        exclusive="none",
        chart_sum=False,
        length_prior=0.0,
        word_prior=0.0,
        decoding="paper",
        id2label=dict(enumerate(labels)),
        label2id={label: index for index, label in enumerate(labels)},
        problem_type="multi_label_classification" if multi_label else "single_label_classification",
    )
    model = SymNeuralForSequenceClassification(config)
    weights.fill(model.head.dense, "cls.0")
    weights.fill(model.head.output, "cls.3")
    if (top_down := model.symneural.top_down) is not None:
        weights.fill(top_down.layers, "decoder.layers")
        top_down.roles.weight.copy_(weights.take("role_embeddings", 3, backbone.hidden_size))
        top_down.root.weight.copy_(weights.take("root_embedding", backbone.hidden_size))
    return model


@torch.no_grad()
def convert_checkpoint(
    source: str | Path,
    *,
    labels: Sequence[str] | None = None,
    multi_label: bool = True,
    weights_file: str | None = None,
    lowercase: bool = True,
) -> tuple[Any, Any]:
    """One of the authors' folders as a model of ours, and its tokenizer. Their classifiers store no label names."""
    source = Path(source)
    if missing := [name for name in ("config.json", "vocab.txt") if not (source / name).is_file()]:
        raise InputError(f"{source}: {missing[0]} is missing.")
    weights, is_classifier = _read_weights(source, weights_file)
    if labels and not is_classifier:
        raise InputError(f"{source} is a backbone, so --labels does not apply.")
    words = (source / "vocab.txt").read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    tokenizer = BertTokenizer(
        vocab={word: index for index, word in enumerate(words)},
        do_lower_case=lowercase,
        model_max_length=MAX_TOKENS,
        split_special_tokens=True,
    )
    try:
        theirs = json.loads((source / "config.json").read_text(encoding="utf-8-sig"))
        config = FastR2D2Config(
            **{ours: theirs[name] for ours, name in _SETTINGS.items()},
            hidden_dropout_prob=theirs.get("hidden_dropout_prob", 0.1),
            tie_decoder=theirs.get("tie_decoder", True),
            leaf_unit="token",
            score_resolution=0.0,
        )
        config.set_vocabulary(tokenizer)
        if config.vocab_size > theirs["vocab_size"]:
            raise InputError(f"{source}: vocab.txt has {config.vocab_size} tokens, more than config.json's vocab_size.")
        config.vocab_size = theirs["vocab_size"]
        token_ids = {name: theirs[f"{name}_token_id"] for name in ("cls", "sum", "mask", "bos", "eos")}
        model: Any = (
            _classifier(config, theirs, weights, labels, multi_label)
            if is_classifier
            else FastR2D2ForPreTraining(config)
        )
    except KeyError as error:
        raise InputError(f"{source}: config.json lacks {error}.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{source}: config.json is not valid JSON ({error}).") from error
    _fill_backbone(model.symneural.backbone if is_classifier else model.fast_r2d2, weights, token_ids)
    if unused := sorted(weights.tensors.keys() - weights.used):
        raise InputError(f"{source}: config.json leaves no place for {len(unused)} tensor(s), such as {unused[0]}.")
    return model.eval(), tokenizer
