"""Checkpoints in other hands: without this package, from a Hub, and from earlier releases."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from stub_hub import card_errors, stub_hub
from tiny import TEXTS as PLAIN_TEXTS
from tiny import assert_results_close, backbone_config, classifier, make_tokenizer
from transformers import (
    AutoConfig,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    pipeline,
)

import modeling_symneural
from modeling_symneural import FastR2D2ForPreTraining
from modeling_symneural.hub.checkpoint_base import FORMAT_VERSION
from modeling_symneural.hub.model_card import LOWEST_TRANSFORMERS

FIXTURES = Path(__file__).parents[1] / "checkpoints"
TEXTS = [*PLAIN_TEXTS, "<p>play&#32;jazz</p>"]
WITHOUT_THE_PACKAGE = """
import json, sys
for name in ("modeling_symneural", "symneural", "datasets", "evaluate", "openpyxl"):
    sys.modules[name] = None
"""
MEASURE = """
from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForPreTraining, AutoTokenizer, pipeline

def measure(name, texts, **trust):
    inputs = AutoTokenizer.from_pretrained(name, **trust)(texts, padding=True, return_tensors="pt")
    base = AutoModel.from_pretrained(name, **trust)
    numbers = {"states": base(**inputs).last_hidden_state.tolist()}
    if base.config.model_type == "latent_tree":
        return numbers
    if base.config.model_type == "fast_r2d2":
        return numbers | {"loss": AutoModelForPreTraining.from_pretrained(name, **trust)(**inputs).loss.item()}
    return numbers | {
        "logits": AutoModelForSequenceClassification.from_pretrained(name, **trust)(**inputs).logits.tolist(),
        "explained": pipeline("span-explanation", model=name, **trust)(texts, return_tree=True),
        "classified": pipeline("text-classification", model=name, **trust)(texts),
    }
"""


def measure(folder):
    exec(MEASURE, scope := {})
    return scope["measure"](str(folder), TEXTS)


def run_python(code, home, *args, **environment):
    """In a new process with an empty cache; returns the JSON on its last line."""
    home.mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    kept["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    environment = kept | {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_XET": "1"} | environment
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)], cwd=home, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_saved_folders_load_without_the_package_and_survive_another_save(trained, tokenizer, tmp_path):
    for name, model in {
        "top_down": classifier(tokenizer, "tokens", multi_label=False, top_down_layers=1),
        "backbone": FastR2D2ForPreTraining(backbone_config(tokenizer)),
    }.items():
        model.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    folders = [trained, tmp_path / "top_down", tmp_path / "backbone"]
    again = [tmp_path / f"again{index}" for index in range(3)]
    report = f"print(json.dumps([measure(name, {TEXTS!r}, trust_remote_code=True) for name in sys.argv[1:4]]))\n"
    save_again = """
pipeline("span-explanation", model=sys.argv[1], trust_remote_code=True).save_pretrained(sys.argv[4])
classes = [AutoModelForSequenceClassification, AutoModelForPreTraining]
for source, target, auto in zip(sys.argv[2:4], sys.argv[5:], classes):
    auto.from_pretrained(source, trust_remote_code=True).save_pretrained(target)
    AutoTokenizer.from_pretrained(source, trust_remote_code=True).save_pretrained(target)
"""
    expected = [measure(folder) for folder in folders]
    assert (
        run_python(WITHOUT_THE_PACKAGE + MEASURE + save_again + report, tmp_path / "home1", *folders, *again)
        == expected
    )
    assert run_python(WITHOUT_THE_PACKAGE + MEASURE + report, tmp_path / "home2", *again) == expected
    assert [measure(folder) for folder in again] == expected


def test_every_backbone_and_head_loads_without_the_package(tokenizer, tmp_path):
    folders = []
    for parser, head in (("supervised", "yield"), ("reinforce", "mil"), ("gumbel", "mimll"), ("random", "root")):
        folders.append(tmp_path / parser)
        model = classifier(tokenizer, "vectors", backbone={"parser": parser}, head=head, multi_label=head != "mil")
        model.save_pretrained(folders[-1])
    model.symneural.backbone.save_pretrained(tmp_path / "backbone")
    for folder in (*folders, tmp_path / "backbone"):
        tokenizer.save_pretrained(folder)
    folders.append(tmp_path / "backbone")
    report = f"print(json.dumps([measure(name, {TEXTS!r}, trust_remote_code=True) for name in sys.argv[1:]]))"
    assert run_python(WITHOUT_THE_PACKAGE + MEASURE + report, tmp_path / "home", *folders) == list(
        map(measure, folders)
    )


def test_only_an_old_model_carries_legacy_code_and_it_loads_without_the_package(trained, tmp_path):
    legacy = {path.name for path in (Path(modeling_symneural.__file__).parent / "legacy").glob("*.py")}
    assert legacy.isdisjoint(path.name for path in trained.iterdir())
    sources, folders = [FIXTURES / "v2/additive", FIXTURES / "v3/reasons"], [tmp_path / "v2", tmp_path / "v3"]
    for source, folder in zip(sources, folders, strict=True):
        pipeline("span-explanation", model=str(source)).save_pretrained(folder)
    report = f"print(json.dumps([measure(name, {TEXTS!r}, trust_remote_code=True) for name in sys.argv[1:]]))"
    found = run_python(WITHOUT_THE_PACKAGE + MEASURE + report, tmp_path / "home", *folders)
    assert found == list(map(measure, sources))


def test_what_is_pushed_loads_without_the_package_also_after_a_second_push(trained, requests_file, tmp_path):
    push = """
import sys
import modeling_symneural
from symneural.cli import main
from transformers import AutoModelForSequenceClassification, pipeline
AutoModelForSequenceClassification.from_pretrained(sys.argv[1]).push_to_hub("user/model")
pipeline("span-explanation", model=sys.argv[1]).push_to_hub("user/pipeline")
main(["train", "--model_name_or_path", sys.argv[1], "--train_file", sys.argv[2], "--max_steps", "1", "--learning_rate",
      "0", "--parser_learning_rate", "0", "--leaf_learning_rate", "0", "--validation_file", sys.argv[2], "--tune",
      "false", "--output_dir", "out", "--push_to_hub", "--hub_model_id", "user/trainer"])
print("null")
"""
    push_again = """
AutoModelForSequenceClassification.from_pretrained("user/trainer", trust_remote_code=True).push_to_hub("user/again")
pipeline("span-explanation", model="user/model", trust_remote_code=True).push_to_hub("user/pipeline")
"""
    report = f"print(json.dumps([measure('user/' + name, {TEXTS!r}, trust_remote_code=True) for name in sys.argv[1:]]))"
    with stub_hub() as hub:
        online = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_TOKEN": "stub", "HF_HUB_DISABLE_TELEMETRY": "1"}
        run_python(push, tmp_path / "home1", trained, requests_file, **online)
        code = WITHOUT_THE_PACKAGE + MEASURE
        first = run_python(code + push_again + report, tmp_path / "home2", "model", "trainer", **online)
        second = run_python(code + report, tmp_path / "home3", "again", "pipeline", **online)
    expected = measure(trained)
    assert [first[0], second[1]] == [expected] * 2
    assert second[0] == first[1]
    assert_results_close(first[1], expected)  # the trainer fits `novelty` anew, with other rounding
    assert all(b"requests.jsonl (160 rows)" in files["README.md"] for files in hub.repos.values())


def test_a_push_attaches_the_tokenizer_that_lay_beside_the_model(tokenizer, tmp_path):
    def files(folder, prefix):
        return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}

    classifier(tokenizer).save_pretrained(tmp_path / "right")
    tokenizer.save_pretrained(tmp_path / "right")
    make_tokenizer("byte_level").save_pretrained(tmp_path / "wrong")
    push = """
import pickle, modeling_symneural
from transformers import AutoModelForSequenceClassification as Auto
model = Auto.from_pretrained("user/source", subfolder="sub", revision="old", token="reading-token")
model.push_to_hub("user/pushed", token="writing-token")
model.save_pretrained("saved", push_to_hub=True, repo_id="user/saved", token="writing-token")
print(int(b"reading-token" in pickle.dumps(model)))
"""
    with stub_hub() as hub:
        wrong = files(tmp_path / "wrong", "")
        hub.repos["user/source"] = wrong | files(tmp_path / "wrong", "sub/")
        hub.repos["user/source@old"] = wrong | files(tmp_path / "right", "sub/")
        hub.private["user/source"] = "reading-token"
        assert run_python(push, tmp_path / "home", HF_ENDPOINT=hub.url, HF_HUB_OFFLINE="0") == 0
    for repo in (hub.repos["user/pushed"], hub.repos["user/saved"]):
        assert json.loads(repo["tokenizer.json"])["model"]["vocab"] == tokenizer.get_vocab()
        assert repo.keys() == files(tmp_path / "right", "").keys()


@pytest.mark.skipif("SYMNEURAL_OLD_TRANSFORMERS" not in os.environ, reason="SYMNEURAL_OLD_TRANSFORMERS is not set")
def test_the_lowest_transformers_loads_saves_and_pushes_without_the_package(trained, tokenizer, tmp_path):
    """The variable names a folder with the libraries of requirements-oldest.txt. `make test-oldest` sets it."""
    models = {
        "backbone": FastR2D2ForPreTraining(backbone_config(tokenizer)),
        "tree_lstm": classifier(tokenizer, "vectors", top_down_layers=1),
    }
    for name, model in models.items():
        model.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    folders = [trained, *(tmp_path / name for name in models)]
    push = """
import sys, modeling_symneural, transformers
transformers.AutoModelForSequenceClassification.from_pretrained(sys.argv[1]).push_to_hub("user/new")
print("null")
"""
    save_again = f"""
import transformers
assert transformers.__version__ == {LOWEST_TRANSFORMERS!r}, transformers.__version__
pipeline("span-explanation", model=sys.argv[1], trust_remote_code=True).save_pretrained("{tmp_path / "again"}")
AutoModelForSequenceClassification.from_pretrained("user/new", trust_remote_code=True).push_to_hub("user/old")
"""
    report = f"print(json.dumps([measure(name, {TEXTS!r}, trust_remote_code=True) for name in sys.argv[1:]]))"
    code, again = WITHOUT_THE_PACKAGE + MEASURE, [tmp_path / "again", "user/old"]
    with stub_hub() as hub:
        online = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_TOKEN": "stub", "HF_HUB_DISABLE_TELEMETRY": "1"}
        run_python(push, tmp_path / "home1", trained, **online)
        old = online | {"PYTHONPATH": os.environ["SYMNEURAL_OLD_TRANSFORMERS"]}
        on_old = run_python(code + save_again + report, tmp_path / "home2", *folders, "user/new", *again, **old)
        on_new = run_python(code + report, tmp_path / "home3", *again, **online)
    expected = [measure(folder) for folder in folders]
    assert_results_close(on_old + on_new, expected + expected[:1] * 5)


def test_the_card_gives_its_scores_to_the_hub_and_names_the_lowest_transformers(trained):
    card = ModelCard.load(trained / "README.md")
    scores = AutoConfig.from_pretrained(trained).training_record["scores"]["requests.jsonl"]
    results = {(result.dataset_name, result.metric_type): result.metric_value for result in card.data.eval_results}
    assert results["requests.jsonl", "accuracy"] == scores["accuracy"]
    assert f"| requests.jsonl | accuracy | {scores['accuracy']:.3f} |" in card.text
    assert card.data.pipeline_tag == "text-classification" and f"tried is {LOWEST_TRANSFORMERS}." in card.text


def test_the_hub_takes_the_card_whatever_the_files_and_labels_are_called(tokenizer, tmp_path):
    names = ["rows.jsonl (held out)", "评估.csv", "测试.csv", "a: b\n---\n#", "caf\udce9.csv", "", "true"]
    model = classifier(tokenizer, id2label={0: "---", 1: "a: [b"})
    model.config.training_record = {"scores": {name: {"accuracy": 0.5, "span_f1": math.nan} for name in names}}
    model.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert not card_errors(card.content) and card_errors(card.content.replace("local-1", names[0]))
    assert [result.dataset_name for result in card.data.eval_results][:5] == names[:5]
    assert [result.metric_value for result in card.data.eval_results] == [0.5] * len(names)


def test_a_model_in_a_subfolder_loads_in_both_ways_that_the_manual_gives(trained, tmp_path):
    """Transformers drops `subfolder` when it looks for a model's code, before any of ours has run."""
    code = """
from huggingface_hub import snapshot_download
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline
place = {"pretrained_model_name_or_path": "user/many", "subfolder": "v2"}
try:
    AutoModelForSequenceClassification.from_pretrained(**place, trust_remote_code=True)
except OSError as error:
    found = [str(error)]
folder = snapshot_download("user/many", allow_patterns="v2/*") + "/v2"
found.append(pipeline("span-explanation", model=folder, trust_remote_code=True)("play jazz"))
del sys.modules["modeling_symneural"]
import modeling_symneural
model, tokenizer = AutoModelForSequenceClassification.from_pretrained(**place), AutoTokenizer.from_pretrained(**place)
print(json.dumps([*found, pipeline("span-explanation", model=model, tokenizer=tokenizer)("play jazz")]))
"""
    with stub_hub() as hub:
        hub.repos["user/many"] = {f"v2/{path.name}": path.read_bytes() for path in trained.iterdir()}
        online = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
        error, *results = run_python(WITHOUT_THE_PACKAGE + code, tmp_path / "home", **online)
    assert "does not appear to have a file named configuration_symneural.py" in error
    assert "code only at the top of a repository" in (trained / "README.md").read_text()
    assert results == [pipeline("span-explanation", model=str(trained))("play jazz")] * 2


def test_the_card_keeps_labels_as_text_and_a_users_card_as_it_is(tokenizer, tmp_path):
    model = classifier(tokenizer, id2label={0: "<img src=x>", 1: "a|b\n# [c](d)"})
    model.save_pretrained(tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert "&#60;img" in card and "a&#124;b&#10;&#35; &#91;c" in card
    (tmp_path / "README.md").write_text("Mine")
    model.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine"


def test_further_training_takes_the_old_scores_out_of_the_card(trained, tokenizer, tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(trained).train()
    model(**tokenizer(["play jazz"], return_tensors="pt"), labels=torch.ones(1, 3))
    model.save_pretrained(tmp_path)
    assert "No training data or scores" in (tmp_path / "README.md").read_text()


def test_a_newer_format_is_refused(trained, tmp_path):
    config = json.loads((trained / "config.json").read_text())
    assert config["format_version"] == FORMAT_VERSION
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(ValueError, match="Upgrade symneural"):
        AutoConfig.from_pretrained(tmp_path)


def test_each_format_version_has_checkpoints():
    assert {folder.parent.name for folder in FIXTURES.glob("v*/*")} == {f"v{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("v*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def test_checkpoints_of_every_format_version_give_their_outputs(folder):
    auto_class = AutoModelForPreTraining if folder.name == "backbone" else AutoModelForSequenceClassification
    model, info = auto_class.from_pretrained(folder, output_loading_info=True)
    assert not any(info.values())
    expected = json.loads((folder / "outputs.json").read_text())
    texts = expected.pop("texts"), expected.pop("text_pairs", None)
    output = model(**AutoTokenizer.from_pretrained(folder)(*texts, padding=True, return_tensors="pt"))
    for field, values in expected.items():
        torch.testing.assert_close(output[field], torch.tensor(values), atol=1e-4, rtol=1e-4)
