"""An export gives the results of its checkpoint."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from tiny import ODD_TEXTS, TEXTS, assert_results_close, classifier, make_tokenizer
from transformers import pipeline

import symneural
from symneural.data import InputError
from symneural.exporting.int8 import overflow_probe, quantize
from symneural.exporting.networks import Part
from symneural.exporting.tracing import traced
from symneural.exporting.writing import write_export
from symneural.runtime.folder import PROBE, PROBE_SIZE, graph_file
from symneural.runtime.network import Network, int8_overflows

CHECKPOINTS = Path(__file__).parent.parent / "checkpoints"
SAVED = ["v1/encoder_leaves", "v1/top_down", "v2/additive", "v2/nothing_label", "v2/several_labels"]
ADDITIVE = {"objective": "conditional", "multi_label": False, "word_bonus": 0.5, "logit_temperature": 2.0}
MPNET = {"model_type": "mpnet", "vocab_size": 129, "hidden_size": 10, "num_attention_heads": 2, "intermediate_size": 11}
MPNET |= {"num_hidden_layers": 2, "max_position_embeddings": 40}
BUILT = {
    "mpnet": ("wordpiece", {"backbone": {"leaf_encoder_config": MPNET, "leaf_taps": 2}, **ADDITIVE}),
    "roberta": ("byte_level", {"leaves": "roberta", "multi_label": False}),
    "tokens in phrases": ("sentencepiece", {"leaves": "tokens", "backbone": {"phrasing": True}, **ADDITIVE}),
    "means on balanced trees": (
        "wordpiece",
        {"leaves": "words", "backbone": {"composer": "mean", "parser": "balanced"}},
    ),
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


def test_a_cpu_whose_quick_kernel_overflows_gets_the_exact_one(tmp_path):
    checkpoint = symneural.load(CHECKPOINTS / "v2/additive", device="cpu")
    expected = exported(checkpoint, tmp_path, int8=True).logits(TEXTS)
    path = graph_file(tmp_path, PROBE)
    probe = onnx.load(path)
    probe.graph.initializer[0].raw_data = bytes([64]) * PROBE_SIZE**2  # about what is left of a saturated sum
    onnx.save(probe, path)
    export = symneural.load(tmp_path)
    options = export.model._networks["encoder"]._session.get_session_options()
    assert options.get_session_config_entry("session.x64quantprecision") == "1"
    assert_results_close(export.logits(TEXTS), expected)


def test_int8_rounds_each_row_by_its_own_size(tmp_path):
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 48, bias=False)
    graph = traced(layer, "layer", Part(layer, lambda rows, length: (torch.randn(rows, length, 64),)))
    quantize(graph)
    onnx.checker.check_model(graph)
    assert graph.ByteSize() < layer.weight.nbytes / 2
    rows = torch.randn(1, 4, 64) * torch.tensor([1e-3, 1, 1e3, 0])[:, None]
    onnx.save(overflow_probe(), tmp_path / "probe.onnx")  # as an export does: some CPUs need the exact kernel
    network = Network(graph.SerializeToString(), exact_int8=int8_overflows(tmp_path / "probe.onnx"))
    expected, found = layer(rows).detach().numpy(), network(rows.numpy())
    assert (np.abs(found - expected).max(-1) <= 0.02 * np.abs(expected).max(-1)).all()


def test_a_graph_that_keeps_a_traced_size_is_refused():
    part = Part(lambda values: values * len(values.tolist()), lambda rows, _: (torch.randn(rows, 2),))
    with pytest.raises(InputError, match="encoder cannot be exported to ONNX: its graph does not compute"):
        traced(torch.nn.Module(), "encoder", part)
