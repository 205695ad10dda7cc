"""The authors' checkpoints, against what their own implementation computes."""

import errno
import json

import numpy as np
import pytest
import torch
from torch import nn
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from modeling_symneural.label_trees.yield_dp import NodeScores, label_presence, nothing_outside


def close(found, expected):
    torch.testing.assert_close(found, torch.tensor(expected, dtype=found.dtype), atol=1e-4, rtol=0)


def converted(cli, source, dest, auto_class, *flags):
    cli("convert", source, dest, *flags)
    return auto_class.from_pretrained(dest), json.loads((source / "expected.json").read_text())


def check_nodes(spans, values, sentence, field):
    found = dict(zip(map(tuple, (spans - 1).tolist()), values, strict=True))  # [CLS] stands first
    assert found.keys() == {tuple(node["span"]) for node in sentence["nodes"]}
    for node in sentence["nodes"]:
        close(found[tuple(node["span"])], node[field])


def inputs_for(folder, sentence):
    inputs = AutoTokenizer.from_pretrained(folder)(" ".join(sentence["tokens"]).replace(" ##", ""), return_tensors="pt")
    assert inputs.input_ids[0, 1:-1].tolist() == sentence["input_ids"]
    return inputs


def their_layers():
    parts = {
        "self_attn": lambda: nn.MultiheadAttention(24, 3),
        "linear1": lambda: nn.Linear(24, 40),
        "linear2": lambda: nn.Linear(40, 24),
        "position_embedding": lambda: nn.Embedding(4, 24),
    }
    layers = [nn.ModuleDict({name: make() for name, make in parts.items()}) for _ in range(2)]
    return nn.ModuleDict({"layers": nn.ModuleList(layers)})


@pytest.fixture
def theirs(tokenizer):
    """Stock modules with random weights, under the names that the authors' files use."""
    torch.manual_seed(0)
    model = {
        "embedding": nn.Embedding(len(tokenizer), 24),
        "classifier": nn.Linear(24, len(tokenizer)),
        "tree_encoder": their_layers(),
        "tree_decoder": their_layers(),
        "blender": nn.Linear(24, 2),
        "score_linear": nn.Linear(24, 1),
        "cls_dense": nn.Sequential(nn.Linear(24, 24)),
    }
    model["classifier"].weight = model["embedding"].weight
    parser = {
        "embedding": nn.Embedding(len(tokenizer), 6),
        "encoder": nn.LSTM(6, 10, 2, bidirectional=True),
        "score_mlp": nn.Sequential(nn.Linear(20, 10), nn.GELU(), nn.Identity(), nn.Linear(10, 1)),
    }
    return nn.ModuleDict({"r2d2": nn.ModuleDict(model), "parser": nn.ModuleDict(parser)})


@pytest.fixture
def source(theirs, tokenizer, tmp_path):
    """Those modules as a backbone's folder."""
    folder = tmp_path / "source"
    folder.mkdir()
    config = {"vocab_size": len(tokenizer), "hidden_size": 24, "intermediate_size": 40, "num_attention_heads": 3}
    config |= {"encoder_num_hidden_layers": 2, "window_size": 4, "tie_decoder": False}
    config |= {"parser_input_dim": 6, "parser_hidden_dim": 10, "parser_num_layers": 2}
    config |= {f"{name}_token_id": index for index, name in enumerate(("cls", "sum", "mask", "bos", "eos"), 2)}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "expected.json").write_text("{}")
    (folder / "vocab.txt").write_text("\n".join(tokenizer.convert_ids_to_tokens(range(len(tokenizer)))))
    torch.save(theirs.r2d2.state_dict(), folder / "model.bin")
    torch.save(theirs.parser.state_dict(), folder / "parser.bin")
    return folder


def edit(source, weights=None, config=None):
    state, settings = torch.load(source / "model.bin"), json.loads((source / "config.json").read_text())
    torch.save(weights(state) if weights else state, source / "model.bin")
    (source / "config.json").write_text(json.dumps({k: v for k, v in (settings | (config or {})).items() if v != ...}))


def test_a_converted_parser_scores_as_their_bidirectional_lstm(theirs, source, tmp_path, cli):
    model, _ = converted(cli, source, tmp_path / "dest", AutoModel)
    inputs = AutoTokenizer.from_pretrained(tmp_path / "dest")("Book a table now", return_tensors="pt")
    states, _ = theirs.parser.encoder(theirs.parser.embedding(inputs.input_ids[0, 1:-1]))
    expected = theirs.parser.score_mlp(torch.cat([states[:-1, :10], states[1:, 10:]], -1))
    close(model(**inputs).split_scores[0], expected[:, 0].tolist())
    assert torch.equal(
        model.composer.layers[1].value.weight, theirs.r2d2.tree_encoder.layers[1].self_attn.in_proj_weight[48:]
    )


def test_a_classifier_takes_its_labels_and_their_head(theirs, source, tmp_path, cli, cli_error):
    theirs["cls"] = nn.Sequential(nn.Linear(24, 24), nn.GELU(), nn.Identity(), nn.Linear(24, 3 + 2))
    torch.save(theirs.state_dict(), source / "model.bin")
    assert "3 different names" in cli_error("convert", source, tmp_path / "dest", "--labels", "a", "b")
    model, _ = converted(cli, source, tmp_path / "dest", AutoModelForSequenceClassification, "--labels", "a,b,c")
    inputs = AutoTokenizer.from_pretrained(tmp_path / "dest")("play jazz now", return_tensors="pt")
    expected = theirs.cls(model.symneural(**inputs).last_hidden_state)
    close(model(**inputs).node_logits, expected.tolist())
    assert model.config.label_names == list("abc")


def test_backbone(shared, tmp_path, cli):
    model, expected = converted(cli, shared / "parity" / "backbone", tmp_path, AutoModel)
    for sentence in expected["sentences"]:
        output = model(**inputs_for(tmp_path, sentence))
        close(output.split_scores[0], sentence["split_scores"])
        check_nodes(output.node_spans[0], output.last_hidden_state[0], sentence, "state")
    for pair in expected["pairs"]:
        left, right = torch.tensor([pair["left"]]), torch.tensor([pair["right"]])
        state, log_score = model.compose(left, right)
        close(state[0], pair["composed"])
        close(log_score[0], pair["log_score"])
        close(model.predict_token(left, right)[0], pair["token_logits"])


@pytest.mark.parametrize("name", ["classifier_plain", "classifier_top_down"])
def test_classifier(shared, tmp_path, cli, name):
    source = shared / "parity" / name
    model, expected = converted(cli, source, tmp_path, AutoModelForSequenceClassification, "--labels", "a,b,c,d")
    assert model.config.label_names == list("abcd")
    for sentence in expected["sentences"]:
        inputs, gold = inputs_for(tmp_path, sentence), torch.tensor(np.isin(range(4), sentence["gold"]))[None]
        output = model(**inputs, labels=gold)
        check_nodes(output.node_spans[0], output.node_logits[0], sentence, "logits")
        close(output.logits[0].sigmoid(), sentence["eq1"])
        assert sorted(set(output.node_labels[0].tolist()) & {0, 1, 2, 3}) == sorted(sentence["yield_labels"])
        if "split_scores" in sentence:
            close(model.symneural(**inputs).split_scores[0], sentence["split_scores"])
        tree = model.symneural.encode(inputs.input_ids).tree
        scores = NodeScores.from_logits(tree.forest, model.head(tree), tree.words == 1)
        close(label_presence(scores, "paper")[0, :, 1].exp(), sentence["eq3"])
        close(1 - nothing_outside(scores, gold)[0].exp(), sentence["eq4"])
        close(
            (-output.loss).exp(),
            np.prod([sentence["eq1"][label] for label in sentence["gold"]]) * (1 - sentence["eq4"]),
        )


@pytest.mark.parametrize("stored_twice", [False, True])
def test_a_tied_decoder_with_module_prefixes_and_numbered_files(source, tmp_path, cli, stored_twice):
    def tie(state):
        return {key: state[key.replace("tree_decoder", "tree_encoder")] for key in state}

    edit(source, tie)
    untied, _ = converted(cli, source, tmp_path / "untied", AutoModel)
    edit(
        source,
        lambda state: {f"module.{k}": v for k, v in state.items() if stored_twice or "tree_decoder" not in k},
        {"tie_decoder": ...},
    )
    for name in ("model", "parser"):
        (source / f"{name}.bin").rename(source / f"{name}59.bin")
    tied, _ = converted(cli, source, tmp_path / "tied", AutoModel)
    left, right = torch.randn(2, 3, 24)
    assert tied.num_parameters() < untied.num_parameters()
    torch.testing.assert_close(tied.predict_token(left, right), untied.predict_token(left, right))


@pytest.mark.parametrize(
    ("weights", "config", "message"),
    [
        (lambda state: {k: v for k, v in state.items() if k != "blender.bias"}, None, "blender.bias is missing"),
        (None, {"intermediate_size": 41}, "linear1.weight has the shape [40, 24]"),
        (None, {"encoder_num_hidden_layers": 1}, "no place for"),
        (None, {"tie_decoder": True}, "should be tied"),
        (None, {"window_size": ...}, "lacks 'window_size'"),
        (lambda state: state | {"extra": range(3)}, None, "more than weights"),
    ],
)
def test_a_faulty_checkpoint_is_named_and_nothing_is_written(source, tmp_path, cli_error, weights, config, message):
    edit(source, weights, config)
    assert message in cli_error("convert", source, tmp_path / "dest")
    assert not (tmp_path / "dest").exists()


def test_a_failed_write_leaves_the_old_model(source, tmp_path, cli, cli_error, monkeypatch):
    def disk_full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device", "tokenizer.json")

    cli("convert", source, tmp_path / "dest")
    (tmp_path / "dest" / "config.json").write_text(old := '{"model_type": "fast_r2d2", "old": true}')
    monkeypatch.setattr("transformers.PreTrainedTokenizerBase.save_pretrained", disk_full)
    assert "Cannot write" in cli_error("convert", source, tmp_path / "dest", "--overwrite")
    assert (tmp_path / "dest" / "config.json").read_text() == old
