"""An export gives the results of its checkpoint."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from tiny import ODD_TEXTS, PHRASE_TREES, TEXTS, assert_results_close, classifier, make_tokenizer
from transformers import pipeline

import symneural
from symneural.data import Example, InputError
from symneural.exporting.agreement import agreement
from symneural.exporting.int8 import quantize
from symneural.exporting.networks import Part
from symneural.exporting.tracing import OPSET, traced
from symneural.exporting.writing import write_export
from symneural.runtime.folder import PROBE, PROBE_SIZE, graph_file
from symneural.runtime.network import Network

CHECKPOINTS = Path(__file__).parent.parent / "checkpoints"
SAVED = ["v1/encoder_leaves", "v1/top_down", "v2/additive", "v2/nothing_label", "v2/several_labels"]
ADDITIVE = {"objective": "conditional", "multi_label": False, "word_bonus": 0.5, "logit_temperature": 2.0}
MPNET = {"model_type": "mpnet", "vocab_size": 129, "hidden_size": 10, "num_attention_heads": 2, "intermediate_size": 11}
MPNET |= {"num_hidden_layers": 2, "max_position_embeddings": 40}
REASONS, PHRASES = {"objective": "reasons", "bond_cost": 0.1, "word_bonus": -1.0}, {"parser": "phrases"}
REASONS["evidence_scale"] = 2.0
BERT = MPNET | {"model_type": "bert", "num_hidden_layers": 3}
WORDS_OF_BERT = PHRASE_TREES | {"leaf_encoder_config": BERT, "leaf_taps": 3}  # as in format version 3
BUILT = {
    "phrases, one label": ("wordpiece", {"leaves": "phrases", "multi_label": False, "background_label": "rain"}),
    "phrases, several labels": ("sentencepiece", {"leaves": "phrases", "logit_temperature": 2.0}),
    "mpnet": ("wordpiece", {"backbone": {"leaf_encoder_config": MPNET, "leaf_taps": 2}, **ADDITIVE}),
    "roberta": ("byte_level", {"leaves": "roberta", "multi_label": False}),
    "tokens in phrases": ("sentencepiece", {"leaves": "tokens", "backbone": {"phrasing": True}, **ADDITIVE}),
    "means on balanced trees": (
        "wordpiece",
        {"leaves": "words", "backbone": {"composer": "mean", "parser": "balanced"}},
    ),
    "reasons, one label": ("wordpiece", {"backbone": WORDS_OF_BERT, "multi_label": False, **REASONS}),
    "reasons, several labels": ("wordpiece", {"backbone": WORDS_OF_BERT, **REASONS}),
    "reasons on tokens, several labels": ("wordpiece", {"leaves": "tokens", "backbone": PHRASES, "seed": 1, **REASONS}),
    "the paper's decoding": ("wordpiece", {"leaves": "words", "decoding": "paper"}),
}
# Longer than an encoder's positions, with and without ends of sentences.
ALL_TEXTS = [*TEXTS, *ODD_TEXTS, ". ".join(TEXTS), " ".join(TEXTS[:2] * 5)]


def exported(checkpoint, folder, **options):
    write_export(checkpoint.model, checkpoint.tokenizer, folder, **options)
    return symneural.load(folder)


@pytest.fixture(scope="module", params=[*SAVED, *BUILT])
def both(request, tmp_path_factory):
    if request.param in SAVED:
        checkpoint = symneural.load(CHECKPOINTS / request.param, device="cpu")
    else:
        kind, settings = BUILT[request.param]
        model = classifier(make_tokenizer(kind), **settings)
        if model.config.gives_reasons and getattr(model.head, "linear", None):
            model.head.linear.weight.normal_(std=0.5)
        checkpoint = pipeline("span-explanation", model=model, tokenizer=make_tokenizer(kind), device="cpu")
    return checkpoint, exported(checkpoint, tmp_path_factory.mktemp("export"))


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        (ALL_TEXTS, {"batch_size": 32, "return_tree": True}),
        (ALL_TEXTS, {"batch_size": 1}),
        (["", " "], {"batch_size": 2, "return_tree": True}),
        (TEXTS, {"max_length": 6, "batch_tokens": 12}),
        ("will it rain", {"return_tree": True, "return_details": True, "top_k": 2}),  # no word twice: they could tie
        ({"text": "play some jazz now", "tree": "(play ((some jazz) now))"}, {"return_tree": True}),
    ],
)
def test_results(both, inputs, options):
    checkpoint, export = both
    assert_results_close(export(inputs, **options), checkpoint(inputs, **options))


@pytest.mark.parametrize("both", [name for name in BUILT if name.startswith(("reasons", "phrases"))], indirect=True)
def test_cores_and_shares(both):
    expected, found = (explain(ALL_TEXTS) for explain in both)
    spans = [span for result in expected for span in result["spans"]]
    assert any(span["cores"] for span in spans) and any(0 < span["share"] < 1 for span in spans)
    assert_results_close(found, expected)


def test_agreement_counts_cores_and_shares():
    def result(*spans):
        drawn = [{"label": "a", "start": at, "end": at + 4, "share": share} for at, _, share in spans]
        for span, (_, core, _) in zip(drawn, spans, strict=True):
            span["cores"] = [{"label": "a", "start": core, "end": core + 1}]
        return {"labels": [{"label": "a", "score": 1.0}], "alternatives": [], "spans": drawn}

    two = result((0, 1, 0.75), (5, 6, 0.25))
    others = [two, result((0, 2, 0.75), (5, 6, 0.25)), result((0, 1, 0.25), (5, 6, 0.75)), result((0, 1, 1.0))]
    report = agreement([two] * 4, others, [Example("text")] * 4)
    assert (report["same_labels_and_spans"], report["same_labels_spans_and_cores"]) == (0.75, 0.5)
    assert report["mean_share_change"] == (0.5 + 0.25) / 4


def test_probabilities_and_streams(both):
    checkpoint, export = both
    assert_results_close(export.probabilities(TEXTS), checkpoint.probabilities(TEXTS))
    assert_results_close(list(export(iter(TEXTS))), checkpoint(TEXTS))


@pytest.mark.parametrize(
    "options",
    [{"threshold": 0.01}, {"threshold": {"snow": 0.5}}, {"max_length": 4, "truncation": False}, {"colour": 1}],
)
def test_an_option_works_or_is_refused_alike(both, options):
    def outcome(explain):
        try:
            return explain(TEXTS, **options)
        except (ValueError, TypeError) as error:
            return repr(error)

    assert_results_close(*map(outcome, both))


def test_int8_is_near_and_a_result_does_not_depend_on_the_batch(tmp_path):
    checkpoint = symneural.load(CHECKPOINTS / "v2/additive", device="cpu")
    export = exported(checkpoint, tmp_path, int8=True)
    expected, found = checkpoint.logits(TEXTS), export.logits(TEXTS)
    assert_results_close(found, expected, 0.1)
    assert max(abs(row[name] - other[name]) for row, other in zip(found, expected, strict=True) for name in row) > 1e-4
    assert_results_close(export.logits(TEXTS, batch_size=1), found, 2e-5)


def test_an_export_of_version_1_gets_the_exact_kernel_where_the_quick_one_overflows(tmp_path):
    checkpoint = symneural.load(CHECKPOINTS / "v2/additive", device="cpu")
    expected = exported(checkpoint, tmp_path, int8=True).logits(TEXTS)
    shape = (PROBE_SIZE, PROBE_SIZE)
    probe = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weight"], ["product"])],
        "probe",
        [helper.make_tensor_value_info("rows", onnx.TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("product", onnx.TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.full(shape, 64, dtype=np.int8), "weight")],  # as much as a saturated sum leaves
    )
    onnx.save(
        helper.make_model_gen_version(probe, opset_imports=[helper.make_opsetid("", OPSET)]),
        graph_file(tmp_path, PROBE),
    )
    description = json.loads((tmp_path / "config.json").read_text())
    description |= {"export_version": 1, "networks": [*description["networks"], PROBE]}
    (tmp_path / "config.json").write_text(json.dumps(description))
    export = symneural.load(tmp_path)
    options = export.model._networks["encoder"]._session.get_session_options()
    assert options.get_session_config_entry("session.x64quantprecision") == "1"
    assert_results_close(export.logits(TEXTS), expected)


def test_int8_rounds_each_row_by_its_own_size():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 48, bias=False)
    graph = traced(layer, "layer", Part(layer, lambda rows, length: (torch.randn(rows, length, 64),)))
    quantize(graph)
    onnx.checker.check_model(graph)
    assert graph.ByteSize() < layer.weight.nbytes / 2
    rows = torch.randn(1, 4, 64) * torch.tensor([1e-3, 1, 1e3, 0])[:, None]
    network = Network(graph.SerializeToString())
    expected, found = layer(rows).detach().numpy(), network(rows.numpy())
    assert (np.abs(found - expected).max(-1) <= 0.02 * np.abs(expected).max(-1)).all()


def test_int8_weights_cannot_overflow_a_sum_of_two_products_in_16_bits():
    torch.manual_seed(0)
    layer = torch.nn.Linear(63, 48)
    layer.weight.data.abs_()
    graph = traced(layer, "layer", Part(layer, lambda rows, _: (torch.randn(rows, 63),)))
    quantize(graph)
    [weight] = [numpy_helper.to_array(item) for item in graph.graph.initializer if len(item.dims) == 2]
    assert weight.dtype == np.int8 and (255 * (weight[:-1:2].astype(int) + weight[1::2])).max() < 2**15
    rows = torch.ones(4, 63)
    np.testing.assert_allclose(Network(graph.SerializeToString())(rows.numpy()), layer(rows).detach(), rtol=0.01)


def test_a_graph_that_keeps_a_traced_size_is_refused():
    part = Part(lambda values: values * len(values.tolist()), lambda rows, _: (torch.randn(rows, 2),))
    with pytest.raises(InputError, match="encoder cannot be exported to ONNX: its graph does not compute"):
        traced(torch.nn.Module(), "encoder", part)
