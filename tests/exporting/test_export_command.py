"""`symneural export`, and the commands that take its folder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import TEXTS, assert_results_close, classifier, request_rows, write_jsonl

import symneural
from symneural.cli import main
from symneural.exporting import writing

CHECKPOINTS = Path(__file__).parent.parent / "checkpoints"
CHECKPOINT = CHECKPOINTS / "v2/several_labels"
TRAINING_ONLY = ["torch", "transformers", "accelerate", "datasets", "evaluate", "safetensors", "onnx"]
HIDING = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in HIDDEN else find(name, *rest)
"""


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "new" / "folder"
    main(["export", str(CHECKPOINT), str(folder)])
    return folder


@pytest.fixture
def data(tmp_path):
    return write_jsonl(tmp_path / "rows.jsonl", request_rows(12))


def python(code, *argv, without=()):
    block = HIDING.replace("HIDDEN", repr(list(without)))
    return subprocess.run([sys.executable, "-c", block + code, *map(str, argv)], capture_output=True, text=True)


def test_the_check_on_sample_texts_and_on_labelled_rows(cli, data, tmp_path):
    assert "the same labels and spans  100.0%" in cli("export", CHECKPOINTS / "v2/additive", tmp_path / "out")
    flags = ["--int8", "--data", data, "--json", "--overwrite"]
    report = json.loads(cli("export", CHECKPOINT, tmp_path / "out", *flags))
    assert report["rows"] == 12 and 1e-6 < report["mean_probability_change"] < report["largest_probability_change"]
    for side, folder in (("checkpoint", CHECKPOINT), ("export", tmp_path / "out")):
        scores = json.loads(cli("evaluate", folder, "--data", data, "--json"))
        assert report[side] == {name: scores[name] for name in ("accuracy", "micro_f1", "span_f1")}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "rows.jsonl"]


def test_a_model_of_given_trees_is_checked_with_trees_and_demands_them(cli, tokenizer, tmp_path):
    classifier(tokenizer, "words", given_trees=True).save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    assert json.loads(cli("export", tmp_path / "model", tmp_path / "out", "--json"))["same_labels"] == 1
    with pytest.raises(ValueError, match="trained on given trees"):
        symneural.load(tmp_path / "out")("play jazz")


def test_load_imports_only_the_runtimes_libraries(export):
    code = """
import json
from importlib.metadata import packages_distributions
before = set(sys.modules)
import symneural
result = symneural.load(sys.argv[1])(sys.argv[2])
new = {name.partition(".")[0] for name in set(sys.modules) - before}
print(json.dumps([result, sorted(new & set(packages_distributions()) - {"modeling_symneural", "symneural"})]))
"""
    done = python(code, export, TEXTS[0])
    assert done.returncode == 0, done.stderr[-3000:]
    result, libraries = json.loads(done.stdout)
    assert libraries == ["numpy", "onnxruntime", "regex", "tokenizers"]
    assert_results_close(result, symneural.load(CHECKPOINT)(TEXTS[0]))


def test_the_commands_run_where_torch_is_not_installed(export, data, cli, tmp_path):
    code = """
from symneural.cli import main
from symneural.serving import server
export, checkpoint, data, out = sys.argv[1:]
main(["evaluate", export, "--data", data, "--json"])
for suffix in ("jsonl", "html", "csv", "txt"):
    main(["explain", export, "--input", data, "--output", f"{out}.{suffix}"])
main(["mine", export, "--input", data, "--output", f"{out}.mined.csv"])
main(["themes", export, "--input", data, "--output", f"{out}.themes.html"])
server.uvicorn.Server.run = lambda *_: None
main(["serve", export, "--port", "0"])
main(["explain", checkpoint, "play jazz"])
"""
    done = python(code, export, CHECKPOINT, data, tmp_path / "out", without=TRAINING_ONLY)
    assert done.returncode == 2 and "Serving on" in done.stderr, done.stderr[-3000:]
    assert done.stderr.endswith("is not a folder from `symneural export`, and a checkpoint needs torch.\n")
    assert_results_close(json.loads(done.stdout), json.loads(cli("evaluate", CHECKPOINT, "--data", data, "--json")))
    expected = cli("explain", CHECKPOINT, "--input", data, "--format", "jsonl")
    found = (tmp_path / "out.jsonl").read_text()
    assert_results_close(*([json.loads(line) for line in text.splitlines()] for text in (found, expected)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("v1/gumbel_pairs", "this one classifies pairs of texts"),
        ("v1/spinn_mimll", "this one has the backbone 'latent_tree'"),
        ("v1/backbone", "is not a symneural classifier"),
    ],
)
def test_other_models_are_refused(cli_error, tmp_path, model, message):
    assert message in cli_error("export", CHECKPOINTS / model, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_another_head_is_refused(tokenizer, tmp_path):
    with pytest.raises(ValueError, match="this one has the head 'root'"):
        writing.write_export(classifier(tokenizer, head="root"), tokenizer, tmp_path)


def test_nothing_is_overwritten_unasked_or_by_a_failed_export(export, cli_error, data, tmp_path, monkeypatch):
    before = {path.name: path.read_bytes() for path in export.iterdir()}
    assert "--overwrite" in cli_error("export", CHECKPOINT, export)
    for taken in (data, tmp_path):
        assert "Choose a new folder" in cli_error("export", CHECKPOINT, taken, "--overwrite")

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "quantize", full_disk)
    assert "No space" in cli_error("export", CHECKPOINT, export, "--overwrite", "--int8", "--data", data)
    assert {path.name: path.read_bytes() for path in export.iterdir()} == before
    assert list(export.parent.iterdir()) == [export]


def test_what_an_export_cannot_do_is_refused(export, cli_error, data, tmp_path):
    assert "is an export already" in cli_error("export", export, tmp_path / "again")
    assert "Change its checkpoint" in cli_error("tune", export, "--data", data)
    further = ["--model_name_or_path", export, "--train_file", data, "--output_dir", tmp_path / "further"]
    assert "Name its checkpoint" in cli_error("train", *further)
    assert "an export runs on the CPU" in cli_error("explain", export, "text", "--device", "cuda")
    assert "is an export" in cli_error("parse", export, "text")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("composer.onnx", None, "lacks composer.onnx"),
        ("encoder.onnx", lambda content: content[:100], "encoder.onnx is damaged"),
        ("tokenizer.json", lambda content: content[:100], "tokenizer.json is damaged"),
        ("config.json", lambda content: content.replace(b'"export_version": 3', b'"export_version": 9'), "Upgrade"),
    ],
)
def test_a_damaged_export_is_named(export, cli_error, tmp_path, name, change, message):
    path = shutil.copytree(export, tmp_path / "copy") / name
    if change is None:
        path.unlink()
    else:
        path.write_bytes(change(path.read_bytes()))
    assert message in cli_error("explain", path.parent, "text")


def test_the_files_of_two_models_are_refused(export, cli, cli_error, tmp_path):
    checkpoint = symneural.load(CHECKPOINT)
    for weights in checkpoint.model.parameters():
        weights.data *= 1.5  # another training of the same shape, whose files have the same sizes
    checkpoint.tokenizer.add_tokens(["newword"])
    other = tmp_path / "other"
    other.mkdir()
    writing.write_export(checkpoint.model, checkpoint.tokenizer, other)
    different = [path for path in other.iterdir() if path.read_bytes() != (export / path.name).read_bytes()]
    assert {"config.json", "tokenizer.json", "encoder.onnx", "head.onnx"} <= {path.name for path in different}
    for path in different:
        mixed = shutil.copytree(export, tmp_path / "mixed", dirs_exist_ok=True)
        assert cli("explain", mixed, "play jazz")
        shutil.copy(path, mixed)
        assert "comes from another export" in cli_error("explain", mixed, "play jazz")


def test_an_export_without_checksums_still_loads(export, cli, cli_error, tmp_path):
    old = shutil.copytree(export, tmp_path / "old")
    description = json.loads((old / "config.json").read_text())
    del description["checksums"]
    (old / "config.json").write_text(json.dumps(description))
    assert cli("explain", old, "play jazz") == cli("explain", export, "play jazz")
    for name, message in (("tokenizer.json", "is damaged"), ("encoder.onnx", "ONNX Runtime cannot load")):
        (old / name).write_bytes((old / name).read_bytes()[:100])
        assert message in cli_error("explain", old, "play jazz")


def test_a_replaced_file_of_an_export_keeps_its_mode(export, tmp_path):
    shutil.copytree(export, tmp_path, dirs_exist_ok=True)
    (tmp_path / "head.onnx").chmod(0o600)
    with writing.draft_of(tmp_path) as draft:
        (draft / "head.onnx").write_text("new")
    assert (tmp_path / "head.onnx").read_text() == "new" and (tmp_path / "head.onnx").stat().st_mode & 0o777 == 0o600


def test_a_version_of_tokenizers_with_another_interface_is_named(export, cli_error, monkeypatch):
    monkeypatch.setattr("tokenizers.__version__", "1.0.1")
    assert "pip install 'tokenizers<1'" in cli_error("explain", export, "text")
