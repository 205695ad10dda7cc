"""Tiny tokenizers, models and data, made on the spot."""

import json
import os
import random
import string
from functools import cache

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import BertConfig, BertModel, BertTokenizer, PreTrainedTokenizerFast

from modeling_symneural import (
    FastR2D2Config,
    LatentTreeConfig,
    PhraseReaderConfig,
    SymNeuralConfig,
    SymNeuralForSequenceClassification,
)

if os.environ.get("SYMNEURAL_DEVICE") == "pretend":
    import pretend_device  # noqa: F401
DEVICE = torch.device(os.environ.get("SYMNEURAL_DEVICE") or "cpu")
PHRASES = {"book": ["book a table", "reserve seats"], "music": ["play jazz", "some music"], "rain": ["will it rain"]}
FILLERS = ["please", "now", "and then", "for me", "thanks"]
TEXTS = [
    "Book a table, then play some jazz",
    "unplayable",
    "",
    "will it rain?",
    "   ",
    "now",
    "Thanks! Reserving seats for me and playing music (please), and then will it rain now?",
]
ODD_TEXTS = [
    "naïve cafe\u0301 play",
    "😀 play 👩‍👩‍👧 jazz",
    "我想听 爵士乐",
    "שלום עולם play",
    "a [SEP] b <s>",
    "x\ud800y",
    "\ta\nb ",
]
WORDS = sorted({word for phrase in [*sum(PHRASES.values(), []), *FILLERS] for word in phrase.split()})
SPECIALS = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
TINY_ENCODER = {"hidden_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 29}
PHRASE_TREES = {"parser": "phrases", "composer": "mean"}
# A kind of tokenizer and the settings of `classifier`, for every backbone, kind of leaf and head.
VARIANTS = {
    "bert leaves": ("wordpiece", {"leaves": "bert"}),
    "roberta leaves, single-label": ("byte_level", {"leaves": "roberta", "multi_label": False}),
    "word embeddings": ("sentencepiece", {"leaves": "words"}),
    "tokens, top-down": ("wordpiece", {"leaves": "tokens", "top_down_layers": 2}),
    "the paper's": ("byte_level", {"leaves": "tokens", "objective": "paper", "chart_sum": False, "exclusive": "paper"}),
    "mean-pooled": ("wordpiece", {"leaves": "bert", "backbone": {"composer": "mean"}}),
    "Fast-R2D2 on random trees": ("wordpiece", {"leaves": "tokens", "backbone": {"parser": "random"}}),
    "reasons": ("wordpiece", {"leaves": "phrases", "multi_label": False}),
    "reasons, several labels": ("sentencepiece", {"leaves": "phrases", "seed": 1}),
    "reasons of format 3": (
        "wordpiece",
        {"leaves": "bert", "objective": "reasons", "backbone": PHRASE_TREES, "multi_label": False},
    ),
    "root": ("wordpiece", {"leaves": "bert", "head": "root"}),
    "MIL, top-down": ("wordpiece", {"leaves": "tokens", "head": "mil", "multi_label": False, "top_down_layers": 1}),
    "MIMLL": ("byte_level", {"leaves": "tokens", "head": "mimll"}),
    **{
        name: ("wordpiece", {"leaves": "vectors", "backbone": backbone, **settings})
        for name, backbone, settings in [
            ("SPINN", {"parser": "supervised"}, {}),
            ("SPINN-NC", {"parser": "supervised", "compose_with_tracker": False, "leaf_gru": False}, {"head": "root"}),
            ("RL-SPINN", {"parser": "reinforce", "leaf_gru": False}, {"top_down_layers": 1}),
            ("ST-Gumbel", {"parser": "gumbel"}, {"multi_label": False}),
            ("ST-Gumbel, no GRU", {"parser": "gumbel", "leaf_gru": False}, {"head": "mimll"}),
            ("balanced", {"parser": "balanced"}, {}),
            ("random trees", {"parser": "random"}, {"head": "mil", "multi_label": False}),
        ]
    },
}


@cache
def make_tokenizer(kind):
    characters = string.ascii_lowercase + string.digits
    if kind == "wordpiece":
        pieces = [*WORDS, *characters, *string.punctuation, *("##" + c for c in characters), "##ing", "##able"]
        tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces])
        return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    if kind == "byte_level":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=310, special_tokens=[*SPECIALS.values()], initial_alphabet=alphabet)
        tokenizer.train_from_iterator([" ".join(WORDS)] * 3, trainer)
    else:
        pieces = dict.fromkeys(
            [*("▁" + word for word in WORDS), "▁", *string.ascii_letters, *string.punctuation, "ing"]
        )
        tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in [*SPECIALS.values(), *pieces]], unk_id=1))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 2), ("</s>", 3)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIALS)


def save_encoder(folder, tokenizer, **sizes):
    """An ordinary encoder, as it would lie on the Hub."""
    torch.manual_seed(0)
    BertModel(BertConfig(**{"vocab_size": len(tokenizer)} | sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def backbone_config(tokenizer, leaves="tokens", **settings):
    """`leaves` is a kind of Fast-R2D2's leaves, "phrases" for a phrase reader, or "vectors" for a TreeLSTM."""
    if leaves == "vectors":
        config = LatentTreeConfig(
            **{"hidden_size": 9, "word_vector_size": 7, "tracker_size": 5, "num_attention_heads": 3} | settings
        )
        config.set_vocabulary(tokenizer)
        return config
    sizes = {"hidden_size": 12, "intermediate_size": 17, "num_attention_heads": 3, "parser_hidden_size": 7}
    encoder = {"vocab_size": len(tokenizer), "hidden_size": 10, "num_attention_heads": 2, "intermediate_size": 11}
    encoder |= {"num_hidden_layers": 1, "max_position_embeddings": 40}
    if leaves == "phrases":
        encoder |= {"model_type": "bert", "num_hidden_layers": 3, "initializer_range": 0.3}
        config = PhraseReaderConfig(**{"leaf_encoder_config": encoder, "cutter_size": 6} | settings)
        config.set_vocabulary(tokenizer)
        return config
    kinds = {
        "tokens": {"leaf_unit": "token", "parser_embedding_size": 5, "num_hidden_layers": 2, "parser_num_layers": 2},
        "words": {},
        "bert": {"leaf_encoder_config": encoder | {"model_type": "bert"}},
        "roberta": {"leaf_encoder_config": encoder | {"model_type": "roberta", "pad_token_id": 0}},
    }
    config = FastR2D2Config(**sizes | kinds[leaves] | settings)
    config.set_vocabulary(tokenizer)
    return config


def classifier(tokenizer, leaves="bert", *, multi_label=True, backbone=None, seed=0, **settings):
    """Random weights, with a head that is decisive enough to give labels."""
    torch.manual_seed(seed)
    config = SymNeuralConfig(
        backbone_config=backbone_config(tokenizer, leaves, **backbone or {}),
        problem_type="multi_label_classification" if multi_label else "single_label_classification",
        **{"id2label": dict(enumerate(PHRASES)), "objective": "reasons" if leaves == "phrases" else "grouped"}
        | settings,
    )
    model = SymNeuralForSequenceClassification(config)
    if config.reads_phrases:  # about a third of the gaps are cuts
        cutter, encoded = model.symneural.backbone.parser, tokenizer(" ".join(WORDS * 2), return_tensors="pt")
        pieces = encoded["input_ids"].T.expand(-1, 2)
        cutter.output.bias.data[0] -= cutter(pieces, torch.ones(len(pieces)))[:, 0].quantile(0.7) + 1e-3
        return model.eval()
    model.head.output.weight.data *= 200 if config.gives_reasons else 8
    return model.eval()


def everyday(tokenizer, *, frozen=True, unit="phrase", cut_at=None, multi_label=False, **settings):
    """As the preset `default` is. With `cut_at`, its cutter cuts after that mark and nowhere else."""
    backbone = {"freeze_leaf_encoder": frozen, "unit": unit}
    model = classifier(tokenizer, "phrases", multi_label=multi_label, backbone=backbone, **settings)
    if cut_at:
        mark = tokenizer.convert_tokens_to_ids(cut_at)

        def with_cuts(_, inputs, scores):
            return torch.stack([(inputs[0][:, 1].roll(1) == mark).float() - 0.5, scores[:, 1]], 1)

        model.symneural.backbone.parser.register_forward_hook(with_cuts)
    return model


def assert_results_close(actual, expected, tolerance=1e-4):
    """Nested results, whose numbers may differ by rounding."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        actual, expected = list(actual.values()), [expected[key] for key in actual]
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_results_close(*pair, tolerance)
    else:
        assert actual == pytest.approx(expected, abs=tolerance)


def request_rows(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        labels = rng.sample(list(PHRASES), rng.choice([0, 1, 1, 2]))
        text, spans = rng.choice(FILLERS), []
        for label in labels:
            phrase = rng.choice(PHRASES[label])
            spans.append({"label": label, "start": len(text) + 1, "end": len(text) + 1 + len(phrase)})
            text += f" {phrase} {rng.choice(FILLERS)}"
        yield {"text": text, "labels": labels, "spans": spans}


def new_requests(count, seed=0):
    """No model that learned from `request_rows` has seen these, which end in two fillers."""
    return (row | {"text": f"{row['text']} please"} for row in request_rows(count, seed))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_requests(path, count, seed=0):
    return write_jsonl(path, request_rows(count, seed))
