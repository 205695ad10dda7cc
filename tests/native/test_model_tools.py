"""Transformers' and PyTorch's tools for a model: offloading, checkpointing, compiling, resizing and quantising."""

import copy

import pytest
import torch
from accelerate import infer_auto_device_map
from tiny import TEXTS, assert_results_close, backbone_config, classifier, everyday
from transformers import AutoConfig, AutoModel, AutoModelForPreTraining, AutoModelForSequenceClassification, pipeline

from modeling_symneural import FastR2D2ForPreTraining
from modeling_symneural.methods.reasons.marks import WORD
from modeling_symneural.text.words import unpack_kinds
from symneural.training import build_classifier

LABELS = torch.eye(3)[torch.arange(len(TEXTS)) % 3]
ENCODER = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 11, "num_hidden_layers": 2}
MODELS = {
    "bert": {"backbone": {"freeze_leaf_encoder": False}},
    "default": {"leaves": "phrases", "multi_label": False, "backbone": {"freeze_leaf_encoder": False}},
    "paper": {"leaves": "tokens", "top_down_layers": 1, "self_supervised_weight": 1.0},
    "SPINN": {"leaves": "vectors", "backbone": {"parser": "supervised"}},
    "ST-Gumbel": {"leaves": "vectors", "backbone": {"parser": "gumbel"}, "head": "mimll"},
}


@pytest.fixture
def inputs(tokenizer):
    return dict(tokenizer(TEXTS, padding=True, return_tensors="pt"))


@pytest.fixture(params=MODELS)
def model(request, tokenizer):
    return classifier(tokenizer, **MODELS[request.param])


def on_mpnet(tokenizer):
    """The encoder of the preset `large`. It has neither checkpointing nor SDPA of its own."""
    encoder = ENCODER | {"model_type": "mpnet", "vocab_size": len(tokenizer)}
    return classifier(tokenizer, backbone={"leaf_encoder_config": encoder, "freeze_leaf_encoder": False})


def gradients(model, inputs):
    """A training step's gradients, and the bytes that it keeps for them."""
    kept = {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    torch.manual_seed(0)
    model.train().zero_grad()
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = model(**inputs, labels=LABELS, loss_only=True).loss
    loss.backward()
    return {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}, sum(
        kept.values()
    )


@pytest.mark.parametrize("name", ["bert", "default"])
def test_a_loss_over_the_logits_teaches_any_parser_but_that_of_phrases(tokenizer, inputs, name):
    model = classifier(tokenizer, **MODELS[name])
    torch.nn.functional.binary_cross_entropy_with_logits(model.train()(**inputs).logits, LABELS).backward()
    taught = [x.grad is not None and x.grad.any() for x in model.symneural.backbone.parser.parameters()]
    assert any(taught) != model.config.reads_phrases


def test_a_device_map_never_splits_a_backbone(model):
    size = sum(weight.nbytes for weight in model.parameters())
    for share in (0.3, 0.6, 0.9):
        places = infer_auto_device_map(model, {0: int(share * size), 1: 3 * size}, model._no_split_modules)
        assert places.keys() <= {"", "symneural", "head", "chart_head"}


def test_offloaded_weights_give_the_same_results_and_leave_again(model, tokenizer, inputs, tmp_path):
    model.save_pretrained(tmp_path)
    places = {"head": "cpu"} | {name: "disk" for name, _ in model.named_children() if name != "head"}
    offloaded = AutoModelForSequenceClassification.from_pretrained(
        tmp_path, device_map=places, offload_folder=tmp_path / "offload"
    )
    with torch.no_grad():
        torch.testing.assert_close(dict(offloaded(**inputs, labels=LABELS)), dict(model(**inputs, labels=LABELS)))
    found, expected = (pipeline("span-explanation", model=m, tokenizer=tokenizer)(TEXTS) for m in (offloaded, model))
    assert_results_close(found, expected)
    assert all(weight.is_meta for weight in offloaded.symneural.parameters())


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_keeps_less_and_gives_the_same_gradients(model, inputs, reentrant):
    expected, whole = gradients(model, inputs)
    model.gradient_checkpointing_enable({"use_reentrant": reentrant})
    found, checkpointed = gradients(model, inputs)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    assert checkpointed < whole


def test_checkpointing_with_several_tapped_layers(tokenizer, inputs):
    model = everyday(tokenizer, frozen=False)
    expected, _ = gradients(model, inputs)
    model.gradient_checkpointing_enable()
    torch.testing.assert_close(gradients(model, inputs)[0], expected, atol=1e-4, rtol=1e-3)


def test_checkpointing_reaches_an_encoder_that_lacks_it(tokenizer, inputs):
    model, calls = on_mpnet(tokenizer), []
    model.symneural.backbone.leaves.encoder.encoder.layer[1].attention.register_forward_hook(lambda *_: calls.append(1))
    expected, _ = gradients(model, inputs)
    passes = len(calls)
    for switch, runs in ((model.gradient_checkpointing_enable, 2), (model.gradient_checkpointing_disable, 1)):
        switch()
        calls.clear()
        torch.testing.assert_close(gradients(model, inputs)[0], expected, atol=1e-4, rtol=1e-3)
        assert len(calls) == runs * passes


def test_checkpointing_leaves_no_graph_in_cached_leaves(tokenizer, inputs):
    model = classifier(tokenizer)
    model.gradient_checkpointing_enable()
    with model.symneural.backbone.leaves.caching():
        torch.testing.assert_close(gradients(model, inputs)[0], gradients(model, inputs)[0])


def test_compiling_takes_in_the_layers_and_no_planning(tokenizer, inputs):
    def backend(graph, _):
        graphs.append({getattr(node.target, "__name__", None) for node in graph.graph.nodes})
        return graph

    model, graphs = classifier(tokenizer, **MODELS["bert"]), []
    expected, _ = gradients(model, inputs)
    compiled = torch.compile(model, backend=backend)
    torch.testing.assert_close(list(gradients(compiled, inputs)[0].values()), list(expected.values()))
    assert not graphs
    model.compile_layers(backend=backend)
    torch.testing.assert_close(list(gradients(compiled, inputs)[0].values()), list(expected.values()))
    assert {"scaled_dot_product_attention", "softplus"} <= set.union(*graphs)  # the encoder's and the composer's
    count = len(graphs)
    gradients(compiled, dict(tokenizer([f"{text} for me" for text in TEXTS], padding=True, return_tensors="pt")))
    assert len(graphs) <= count + 1  # other trees need no graphs of their own
    torch.compiler.reset()


def test_new_tokens_get_rows_and_change_no_other_text(model, tokenizer, inputs, tmp_path):
    expected, tokenizer = model(**inputs).logits, copy.deepcopy(tokenizer)
    tokenizer.add_tokens(["zzword"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<user>"]})
    new = tokenizer(["play <user> zzword"], return_tensors="pt")
    assert model.resize_token_embeddings(len(tokenizer)).num_embeddings == len(tokenizer)
    assert model(**new).node_spans.shape[1] == 5
    size = model.resize_token_embeddings(pad_to_multiple_of=64, tokenizer=tokenizer).num_embeddings
    model.save_pretrained(tmp_path)
    loaded = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert loaded.config.backbone_config.vocab_size == size == 192
    torch.testing.assert_close(loaded(**inputs).logits, expected)
    assert loaded(**new).node_spans.shape[1] == 3  # the special token is no leaf
    loaded.train()(**new, labels=LABELS[:1]).loss.backward()


def test_a_token_that_takes_a_removed_ones_place_is_a_plain_word(tokenizer):
    model = classifier(tokenizer, **MODELS["default"])
    ids = tokenizer(["play playing . now"], return_tensors="pt").input_ids
    assert model(ids).node_spans.shape[1] == 7
    model.resize_token_embeddings(20, mean_resizing=False)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    tree = model.symneural.encode(ids).tree
    assert tree.forest.num_leaves == 5 and set(
        unpack_kinds(model.config.backbone_config.token_marks, len(tokenizer))[20:]
    ) == {WORD}


def test_a_backbone_for_pretraining_is_resized(tokenizer, tmp_path):
    model = FastR2D2ForPreTraining(backbone_config(tokenizer))
    model.resize_token_embeddings(len(tokenizer) + 2)
    model.save_pretrained(tmp_path)
    assert AutoModelForPreTraining.from_pretrained(tmp_path)(torch.tensor([[9, len(tokenizer) + 1]])).loss.isfinite()


def test_attn_implementation_reaches_the_leaf_encoder(tokenizer, tmp_path):
    def attention(model):
        return model.symneural.backbone.leaves.encoder.config._attn_implementation

    def load(**options):
        return AutoModelForSequenceClassification.from_pretrained(tmp_path, **options)

    classifier(tokenizer).save_pretrained(tmp_path)
    assert [attention(load()), attention(load(attn_implementation="eager"))] == ["sdpa", "eager"]
    model = load()
    model.set_attn_implementation("eager")
    assert attention(model) == "eager"
    on_mpnet(tokenizer).save_pretrained(tmp_path)
    assert attention(load()) == "eager"
    with pytest.raises(ValueError, match="MPNetModel does not support"):
        load(attn_implementation="flex_attention")


@pytest.mark.filterwarnings("ignore:.*(deprecated|TypedStorage)")
@pytest.mark.parametrize("layers", [{torch.nn.Linear}, None], ids=["linear", "all"])
def test_dynamic_quantisation(model, tokenizer, inputs, layers):
    quantised = torch.ao.quantization.quantize_dynamic(model, layers)
    assert torch.nn.Linear not in map(type, quantised.modules())
    splits = torch.arange(inputs["input_ids"].shape[1]).expand_as(inputs["input_ids"])
    found, expected = (m(**inputs, given_splits=splits).logits.sigmoid() for m in (quantised, model))
    torch.testing.assert_close(found, expected, atol=0.1, rtol=0)
    assert len(pipeline("span-explanation", model=quantised, tokenizer=tokenizer, device="cpu")(TEXTS)) == len(TEXTS)


@pytest.mark.parametrize("kind", ["bert", "modernbert", "deberta-v2", "mpnet", "distilbert"])
def test_zero_layers_of_an_encoder_are_its_embeddings(tokenizer, inputs, tmp_path, kind):
    torch.manual_seed(0)
    tokens = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    source = AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=len(tokenizer), **ENCODER, **tokens)).eval()
    source.save_pretrained(tmp_path / "source")
    tokenizer.save_pretrained(tmp_path / "source")
    model, _ = build_classifier(str(tmp_path / "source"), ["a", "b", "c"], multi_label=True, leaf_layers=0, unit="text")
    assert gradients(model, inputs)[0]
    model.save_pretrained(tmp_path / "saved")
    ids = tokenizer(["play some jazz"], return_tensors="pt").input_ids
    found = AutoModel.from_pretrained(tmp_path / "saved").encode(ids).tree.features
    last_norm = getattr(source, "final_norm", torch.nn.Identity())
    states = last_norm(source.embeddings(ids))[0]
    torch.testing.assert_close(found, states[1:-1] / states.mean(0).norm(), atol=1e-4, rtol=1e-4)
