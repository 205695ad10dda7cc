"""A Mac, as far as it can be pretended: torch says that it has MPS, and no tensor can go there."""

import pytest
import torch
from tiny import everyday
from transformers import pipeline

from modeling_symneural.pipeline import devices
from symneural.training.arguments import TreeTrainingArguments


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    for module in ("transformers.training_args", "transformers.pipelines.base"):
        monkeypatch.setattr(f"{module}.is_torch_mps_available", lambda: True)
    devices._say_why_not_mps.cache_clear()


@pytest.mark.usefixtures("mac")
def test_by_default_all_runs_on_the_cpu_and_one_line_says_so(tokenizer, cli, tmp_path, caplog):
    assert TreeTrainingArguments(tmp_path).device.type == "cpu"
    explain = pipeline("span-explanation", model=everyday(tokenizer), tokenizer=tokenizer)
    assert explain.device.type == "cpu"
    explain.save_pretrained(tmp_path)
    assert "jazz" in cli("explain", tmp_path, "play jazz") and "jazz" in cli("parse", tmp_path, "play jazz")
    assert caplog.text.count("Using the CPU") == 1 and "--use_mps" in caplog.text


@pytest.mark.usefixtures("mac")
def test_mps_can_be_chosen_but_not_with_an_old_torch(tokenizer, cli_error, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.13.0"))
    assert TreeTrainingArguments(tmp_path, use_mps=True).device == devices.choose_device("mps") == torch.device("mps")
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    assert "torch 2.9.1 can give NaN" in cli_error("train", "--use_mps", "--output_dir", tmp_path)
    with pytest.raises(ValueError, match="can give NaN"):
        pipeline("span-explanation", model=everyday(tokenizer), tokenizer=tokenizer, device="mps")


def test_elsewhere_the_flag_is_refused(cli_error, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    assert "--use_mps needs a Mac" in cli_error("train", "--use_mps", "--output_dir", tmp_path)
