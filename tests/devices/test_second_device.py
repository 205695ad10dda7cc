"""A second device, SYMNEURAL_DEVICE, gives what the CPU gives, and few copies go to it and back.

Without one this file is not collected, and test_pretend_device.py runs it in a process of its own.
"""

import copy
import json
import sys
from itertools import product

import pytest
import torch
from tiny import DEVICE, VARIANTS, assert_results_close, classifier, everyday, make_tokenizer, request_rows, write_jsonl
from transformers import pipeline

from modeling_symneural.backbones.text_encoder import TextEncoder
from symneural.data import Example, read_corpus
from symneural.inference import load_pipeline
from symneural.training import save_model
from symneural.training.arguments import ClassificationDataArguments
from symneural.training.loop.trainers import ClassificationTrainer
from symneural.training.storage.reports import Reports
from symneural.training.teaching.asking import load_teacher
from symneural.training.teaching.teacher import find_teacher

TEXTS = ["Play jazz. Thanks", "unplayable", "", "will it rain?"]
TOLERANCE = {"atol": 2e-3, "rtol": 2e-2, "check_device": False}
# Rows for each recipe, and the most uploads in one of its steps.
RECIPES = {
    "reasons": ([("play some jazz now", ["music"]), ("Reserving seats. Thanks", ["book"])], 28),
    "values": ([("play jazz, will it rain", ["music", "rain"]), ("reserving some music", ["book", "music"])], 20),
}


@pytest.fixture
def copies():
    if DEVICE.type != "pretend":
        pytest.skip("only the pretend device counts copies")
    return sys.modules["pretend_device"].copies


@pytest.fixture(params=[*VARIANTS, "everyday"])
def models(request):
    """A model on the CPU, its copy on the device, and their tokenizer. Neither draws noise, which differs by device."""
    kind, settings = VARIANTS.get(request.param, ("wordpiece", None))
    tokenizer = make_tokenizer(kind)
    model = classifier(tokenizer, **settings) if settings else everyday(tokenizer)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    backbone = model.config.backbone_config
    backbone.merge_noise = 0.0
    model.config.self_supervised_weight = float(backbone.leaf_unit == "token" and backbone.has_chart)
    return model, copy.deepcopy(model).to(DEVICE), tokenizer


@pytest.fixture(params=RECIPES)
def train(request, cli, tiny_flags, tmp_path):
    """Runs `symneural train` into `tmp_path`, and returns its recipe."""

    def run(*flags):
        pairs = product("abcdefghijklmnopq", RECIPES[request.param][0])
        data = write_jsonl(tmp_path / "rows.jsonl", ({"text": f"{a} {b}", "labels": c} for a, (b, c) in pairs))
        flags += ("--recipe", request.param)
        cli("train", "--train_file", data, "--test_file", data, "--output_dir", tmp_path, *tiny_flags, *flags)
        return request.param

    return run


def test_the_loss_and_its_gradients(models, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn.rnn, "fp32_precision", "ieee")  # training may round as it likes
    on_cpu, on_device, tokenizer = models
    inputs, ids = tokenizer(TEXTS, padding=True, return_tensors="pt"), torch.arange(len(TEXTS)) % 3
    inputs["labels"] = torch.eye(3)[ids] if on_cpu.config.multi_label else ids
    found = []
    for model in (on_cpu, on_device):
        loss = model.train()(**inputs.to(model.device)).loss
        loss.backward()
        found.append({"loss": loss} | {name: w.grad for name, w in model.named_parameters() if w.grad is not None})
    assert {value.device.type for value in found[1].values()} == {DEVICE.type}
    if on_cpu.config.backbone_config.parser != "reinforce":  # it samples its trees
        torch.testing.assert_close(found[1], found[0], **TOLERANCE)


def test_the_pipeline(models):
    *both, tokenizer = models
    expected, found = (
        pipeline("span-explanation", model=model, tokenizer=tokenizer, device=model.device)(
            TEXTS, batch_size=len(TEXTS), return_tree=True
        )
        for model in both
    )
    assert_results_close(found, expected, 2e-3)


def test_a_model_that_is_trained_there_predicts_the_same_on_the_cpu(train, tmp_path):
    train("--max_steps", 2)
    found = [json.loads(line) for line in (tmp_path / "predictions.jsonl").read_text().splitlines()]
    rows, expected = read_corpus(tmp_path / "rows.jsonl").examples, Reports()
    expected.add_predictions(rows, load_pipeline(str(tmp_path), "cpu")([row.text for row in rows]))
    assert_results_close(found, expected.predictions, 2e-3)


def test_the_copies_of_a_training_step_and_of_a_batch_in_the_pipeline(copies, train, tmp_path, monkeypatch):
    def counted(*args, step=ClassificationTrainer.training_step):
        copies.clear()
        loss = step(*args)
        steps.append(copies.copy())
        return loss

    steps = []
    monkeypatch.setattr(ClassificationTrainer, "training_step", counted)
    recipe = train("--max_steps", 4)
    for step in steps[2:]:  # the second epoch's, of 32 rows and of 2
        # The gaps' scores, and Transformers' look at the mask unless the encoder is frozen and its states are cached.
        assert step["reads"] == {"reasons": 2, "values": 1}[recipe] and 0 < step["uploads"] <= RECIPES[recipe][1]
    explain, batches = load_pipeline(str(tmp_path), str(DEVICE)), []
    for texts in (TEXTS, [row["text"] for row in request_rows(128)]):
        copies.clear()
        explain(texts, batch_size=len(texts))
        batches.append(copies.copy())
    # Six of the reads are the statistics for `novelty`.
    assert 0 < batches[0]["reads"] == batches[1]["reads"] <= 11
    assert all(0 < batch["uploads"] <= 17 for batch in batches)


@pytest.mark.parametrize("train", ["reasons"], indirect=True)
def test_the_head_is_fitted_on_the_device(train, monkeypatch):
    """Even with the flag that makes Trainer wait with moving the model."""

    def states(encoder, *_):
        devices.append(encoder.get_input_embeddings().weight.device.type)
        raise InterruptedError

    devices = []
    monkeypatch.setattr(TextEncoder, "states", states)
    monkeypatch.setattr("transformers.training_args.is_torch_bf16_gpu_available", lambda: True)
    with pytest.raises(SystemExit):
        train("--bf16_full_eval")
    assert devices == [DEVICE.type]


def test_in_a_distributed_job_a_teacher_of_ours_goes_to_the_device(tokenizer, tmp_path):
    save_model(everyday(tokenizer), tokenizer, tmp_path / "teacher")
    teacher = find_teacher(ClassificationDataArguments(teacher=str(tmp_path / "teacher")), None, True)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        ask = load_teacher(teacher, DEVICE, 2)
    finally:
        torch.distributed.destroy_process_group()
    devices = set()
    with torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, output: devices.add(output.device.type) if isinstance(module, torch.nn.Linear) else None
    ):
        assert len(ask([Example("play jazz")])[0]) == 3
    assert devices == {DEVICE.type}


def test_the_pretend_device_is_strict(copies):
    values = torch.ones(2, device=DEVICE)
    with pytest.raises(RuntimeError, match="both the pretend device and the CPU"):
        values + torch.ones(2)
    with pytest.raises(TypeError, match="float64"):
        values.double()
    with pytest.raises(TypeError, match="int64"):
        values.long().scatter_reduce(0, values.long(), values.long(), "amax")
