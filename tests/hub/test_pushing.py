"""`--push_to_hub` against the stub of the Hub."""

import re
import shlex
import shutil
import socket
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load, load_file
from stub_hub import stub_hub

import symneural


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """The libraries read HF_ENDPOINT on import, so each place that has kept it is changed. No other host is found."""

    def only_loopback(host, *args, find=socket.getaddrinfo, **kwargs):
        if host != "127.0.0.1":
            pytest.fail(f"A request was meant for {host}.")
        return find(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with stub_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_TOKEN", "stub")
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", hub.url)
        yield hub


@pytest.fixture
def flags(requests_file, encoder_folder):
    return {
        "train_file": str(requests_file),
        "model_name_or_path": str(encoder_folder),
        "validation_split": 0.1,
        "max_train_samples": 40,
        "max_steps": 1,
        "push_to_hub": True,
        "hub_model_id": "user/model",
    }


def test_a_run_that_holds_out_its_own_rows_is_taken(hub, flags):
    symneural.train(**flags, verbose=False)
    assert b"name: requests.jsonl (held out)" in hub.repos["user/model"]["README.md"]


def test_a_refused_push_keeps_the_model_and_gives_the_command_that_pushes_it(hub, flags):
    hub.full = True
    with pytest.raises(OSError, match="(?s)but the push failed.*Storage limit") as failure:
        symneural.train(**flags, verbose=False)  # even without an output folder
    folder, command = re.search(r'saved in (.+), but.*later: (python -c ".+")', str(failure.value)).groups()
    Path(folder, "customers.csv").write_text("private")
    hub.full = False
    exec(shlex.split(command)[2], {})
    pushed = hub.repos["user/model"]
    assert "customers.csv" not in pushed and "modeling_symneural.py" in pushed and "tokenizer.json" in pushed
    assert b"name: requests.jsonl (held out)" in pushed["README.md"]
    torch.testing.assert_close(load(pushed["model.safetensors"]), load_file(Path(folder, "model.safetensors")))
    shutil.rmtree(folder)


def test_a_hub_that_cannot_be_reached_stops_the_run_before_it_trains(hub, flags, cli_error, tmp_path):
    hub.shutdown()
    hub.server_close()
    argv = [item for name, value in flags.items() for item in (f"--{name}", value)]
    assert "--push_to_hub: the repository cannot be created" in cli_error("train", *argv, "--output_dir", tmp_path)
    assert not any(tmp_path.iterdir())
