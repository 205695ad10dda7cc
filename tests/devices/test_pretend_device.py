"""What can be known of accelerators on a CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from tiny import DEVICE

from modeling_symneural.backbones.recurrent import over_rows


@pytest.mark.skipif(DEVICE.type == "pretend", reason="this run is on it already")
def test_training_and_the_pipeline_on_the_pretend_device(tmp_path):
    tests = Path(__file__).with_name("test_second_device.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", tests],
        env=os.environ | {"SYMNEURAL_DEVICE": "pretend"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-6000:] + done.stderr[-2000:]


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_on_cuda_recurrent_layers_predict_in_float64_with_the_same_states_and_gradients(monkeypatch, kind):
    torch.manual_seed(0)
    layers = [torch.nn.ModuleList([kind(size, 3, batch_first=True) for size in (4, 6)]).eval() for _ in range(2)]
    inputs, mirror = torch.randn(2, 5, 4, requires_grad=True), torch.arange(10).view(2, 5).flip(1)

    def outcome():
        states = torch.cat(over_rows(*layers, inputs, mirror))
        return states, *torch.autograd.grad(states.square().sum(), [inputs, *layers[1].parameters()])

    expected = outcome()
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    monkeypatch.delattr(kind, "forward")  # it would leave the precision to cuDNN
    torch.testing.assert_close(outcome(), expected)
