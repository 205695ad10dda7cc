"""The handler for Inference Endpoints."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

from stub_hub import stub_hub
from tiny import TEXTS, backbone_config, classifier

from modeling_symneural import FastR2D2ForPreTraining, SpanExplanationPipeline
from modeling_symneural.hub.endpoint_files import ENDPOINT_FILES
from symneural.training.storage.saving import save_model
from symneural.training.storage.uploads import Uploads

# The steps of huggingface-inference-toolkit: the folder goes first on the path, the file is loaded by its place, and
# the handler gets each request's body. Any exception is an answer with its message.
SERVICE = """
import importlib.util, json, sys
sys.modules["modeling_symneural"] = sys.modules["symneural"] = None
folder = sys.argv[1]
sys.path.insert(0, folder)
spec = importlib.util.spec_from_file_location("handler.EndpointHandler", f"{folder}/handler.py")
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
handler = module.EndpointHandler(folder)
for body in json.load(sys.stdin):
    try:
        print(json.dumps(handler(body)))
    except Exception as error:
        print(json.dumps({"error": str(error)}))
"""


def test_the_handler_answers_as_the_pipeline_does_where_the_package_is_not_installed(tokenizer, tmp_path):
    explain, folder = SpanExplanationPipeline(model=classifier(tokenizer), tokenizer=tokenizer), tmp_path / "repository"
    explain.save_pretrained(folder)
    bodies = [
        {"inputs": TEXTS[0]},
        {"inputs": TEXTS, "parameters": {"return_tree": True}},
        {"inputs": "a", "parameters": {"colour": 1}},
        {"inputs": "a", "parameters": [1]},
    ]
    done = subprocess.run(
        [sys.executable, "-c", SERVICE, folder],
        input=json.dumps(bodies),
        env=os.environ | {"HF_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    one, many, unknown, shapeless = map(json.loads, done.stdout.splitlines())
    assert one == explain(TEXTS[0]) and many == explain(TEXTS, batch_size=32, return_tree=True)
    assert "no option colour" in unknown["error"] and '"parameters": {...}' in shapeless["error"]
    assert not {path.stem for path in folder.glob("*.py")} & sys.stdlib_module_names  # they would hide those


def test_a_users_own_files_stay_and_ours_go_with_their_model(tokenizer, tmp_path):
    (tmp_path / "requirements.txt").write_text("mine")
    classifier(tokenizer).save_pretrained(tmp_path)
    save_model(classifier(tokenizer), tokenizer, tmp_path)
    assert "class EndpointHandler" in (tmp_path / "handler.py").read_text()
    save_model(FastR2D2ForPreTraining(backbone_config(tokenizer)), tokenizer, tmp_path)
    assert not (tmp_path / "handler.py").exists() and (tmp_path / "requirements.txt").read_text() == "mine"


def test_a_runs_push_has_our_files_and_not_the_users_own(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    (tmp_path / "requirements.txt").write_text("mine")
    with stub_hub() as hub:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
        uploads = Uploads(SimpleNamespace(hub_token="stub", hub_revision=None))
        uploads.api.create_repo("user/model")
        uploads.push_model("user/model", tmp_path, list(ENDPOINT_FILES), "Push").result()
    pushed = hub.repos["user/model"]
    assert b"transformers>=5" in pushed["requirements.txt"] and b"class EndpointHandler" in pushed["handler.py"]
