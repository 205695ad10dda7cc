"""The default recipe on each common kind of encoder, whatever its positions and its attention."""

import io
import json

import pytest
import sentencepiece
import torch
from tiny import WORDS, make_tokenizer, request_rows
from transformers import AutoConfig, AutoModel

import symneural

SIZES = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 12}
RELATIVE = {"relative_attention": True, "position_biased_input": False, "pos_att_type": ["p2c", "c2p"]}
MODERN_TOKENS = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
FAMILIES = {
    "BERT": ("bert", "wordpiece", {}),
    "RoBERTa": ("roberta", "byte_level", {}),
    "XLM-R": ("xlm-roberta", "sentencepiece", {}),
    "DeBERTa-v2": ("deberta-v2", "sentencepiece", RELATIVE | {"conv_kernel_size": 3}),
    "DeBERTa-v3": ("deberta-v2", "spm.model", RELATIVE | {"position_buckets": 8, "share_att_key": True}),
    "MPNet": ("mpnet", "wordpiece", {}),
    "ModernBERT": ("modernbert", "byte_level", MODERN_TOKENS | {"local_attention": 4, "global_attn_every_n_layers": 2}),
}
PARTS = ["play some jazz now", "rain", "book a table for me and then reserve seats please"]


def save_encoder(folder, model_type, tokenizer, settings):
    if tokenizer == "spm.model":  # DeBERTa-v3 comes with no other file
        model = io.BytesIO()
        special = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "pad_piece": "[PAD]", "unk_piece": "[UNK]"}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([" ".join(WORDS), "the quick brown fox jumps over a lazy dog, twice."]),
            **{"model_writer": model, "vocab_size": 80, "hard_vocab_limit": False, "minloglevel": 2},
            **special | {"bos_piece": "[CLS]", "eos_piece": "[SEP]"},
        )
        (folder / tokenizer).write_bytes(model.getvalue())
        (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "vocab_type": "spm"}))
    else:
        make_tokenizer(tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, vocab_size=320, pad_token_id=0, initializer_range=0.3, **SIZES | settings)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def train(encoder):
    rows = [{"text": row["text"], "labels": row["labels"]} for row in request_rows(12)]
    return symneural.train(rows, model_name_or_path=encoder, recipe="reasons", max_steps=3, verbose=False)


@pytest.mark.filterwarnings("ignore::symneural.messages.ModelWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_after_training_a_phrase_has_the_same_evidence_in_any_text_and_batch(family, tmp_path):
    explain = train(save_encoder(tmp_path, *FAMILIES[family]))
    encoder, before = explain.model.symneural.backbone.leaves.encoder, AutoModel.from_pretrained(tmp_path).state_dict()
    assert any(not weight.equal(before[name]) for name, weight in encoder.state_dict().items() if "layer" in name)

    texts = [*PARTS, "\n\n".join(PARTS), "\n\n".join(["thanks", *PARTS[::-1]] * 3)]
    results = explain(texts, batch_size=len(texts), return_details=True)
    alone = {}
    for part in PARTS:
        for phrase in explain(part, return_details=True)["phrases"]:
            alone[phrase["text"]] = phrase["evidence"]
    found = [phrase for result in results for phrase in result["phrases"] if phrase["text"] in alone]
    assert len(found) >= 5 * len(alone) and len({str(evidence) for evidence in alone.values()}) == len(alone)
    for phrase in found:
        assert phrase["evidence"] == pytest.approx(alone[phrase["text"]], abs=2e-3)


def test_an_encoder_that_reads_its_padding_is_refused(tmp_path):
    with pytest.raises(ValueError, match="a convbert model reads padding despite its mask"):
        train(save_encoder(tmp_path, "convbert", "wordpiece", {"embedding_size": 16}))
