"""The script behind `make check-gpu`, with the CPU in the GPU's place."""

import re

import check_gpu
import pytest
import torch


def test_without_a_gpu_it_says_so_and_fails(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    with pytest.raises(SystemExit, match="No GPU.*nothing was checked"):
        check_gpu.main("cuda")


def test_it_passes_a_device_that_agrees_and_fails_one_that_does_not(tmp_path, capsys, monkeypatch):
    def load(task, folder, device, dtype, load=check_gpu.load, **settings):
        loaded = load(task, folder, device, dtype, **settings)
        if task == "span-explanation" and dtype == torch.bfloat16:
            loaded.model.head.output.weight.data.neg_()
        return loaded

    monkeypatch.setattr(check_gpu, "load", load)
    right, wrong = check_gpu.check("cpu", tmp_path, ["tiny"], ["reasons"], ["float32", "bf16"], rows=16, steps=2)
    assert right.same == 1 and right.f1 == right.f1_on_cpu and min(right.speed, right.plain_speed) > 0
    assert re.findall(r"^tiny .* (\w+)$", capsys.readouterr().out, re.MULTILINE) == ["ok", "FAILED"]
    assert wrong.same < 0.5 and not right._replace(f1=float("nan")).passes
