"""The flags of `TrainingArguments` work or are refused by name, and a push uploads only the model."""

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file
from stub_hub import stub_hub
from tiny import TEXTS, classifier, request_rows, write_jsonl

from symneural.cli import main
from symneural.training.arguments import TreeTrainingArguments
from symneural.training.loop.trainers import ClassificationTrainer, TreeTrainer


@pytest.fixture
def argv(requests_file, tiny_flags, tmp_path):
    return ["train", "--train_file", str(requests_file), "--output_dir", str(tmp_path / "out"), *tiny_flags]


@pytest.mark.parametrize(
    "flags",
    [
        "--label_smoothing_factor 0.1",  # these rows have several labels
        "--label_smoothing_factor 1",
        "--fsdp full_shard",
        "--neftune_noise_alpha 5",
        "--use_liger_kernel",
        "--ddp_static_graph true",
        "--optim galore_adamw",
        "--label_names y",
        "--save_strategy best",
        "--gradient_accumulation_steps 0",
        "--dataloader_drop_last --max_train_samples 3",
        "--eval_on_start",
        "--debug underflow_overflow",
        "--save_steps 0",
        "--report_to nowhere",
        "--early_stopping_patience 2",
    ],
)
def test_what_cannot_work_is_refused_by_name(argv, cli_error, tmp_path, flags):
    assert flags.split()[0] in cli_error(*argv, *flags.split())
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "flags", ["--auto_find_batch_size", "--train_sampling_strategy group_by_length", "--metric_for_best_model f1"]
)
def test_what_cannot_work_in_pretraining(cli_error, tmp_path, flags):
    assert flags.split()[0] in cli_error("pretrain", "--train_file", "a.txt", "--output_dir", tmp_path, *flags.split())


def test_sharding_is_refused_from_the_launcher_too(argv, cli_error, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    assert "--use_fsdp is not supported" in cli_error(*argv)


def test_label_smoothing_mixes_the_models_loss_with_that_of_even_labels(tokenizer, tmp_path):
    model = classifier(tokenizer, multi_label=False)
    inputs = dict(tokenizer(TEXTS[:2], padding=True, return_tensors="pt"), labels=torch.tensor([0, 2]))
    output = model(**inputs)
    even = torch.nn.functional.cross_entropy(output.logits, inputs["labels"], label_smoothing=1.0)
    args = TreeTrainingArguments(tmp_path, label_smoothing_factor=0.2, use_cpu=True)
    loss = ClassificationTrainer(model, args, score=None, record={}).compute_loss(model, inputs)
    torch.testing.assert_close(loss, 0.8 * output.loss + 0.2 * even)


def test_smoothing_checkpointing_and_compiling_in_one_run(cli, tiny_flags, tmp_path, monkeypatch):
    """The last two change no weight. Compiled layers are slow to make, and have a test of their own."""
    compiled = []
    monkeypatch.setattr(
        torch.nn.Module, "compile", lambda layer, backend, **_: compiled.append((type(layer).__name__, backend))
    )
    rows = write_jsonl(tmp_path / "rows.jsonl", (row for row in request_rows(24) if len(row["labels"]) == 1))
    argv = ["train", "--train_file", rows, "--validation_file", rows, *tiny_flags, "--max_steps", 2]
    argv += ["--freeze_leaf_encoder", "false", "--label_smoothing_factor", 0.1, "--optim", "sgd", "--leaf_layers", 2]
    cli(*argv, "--output_dir", tmp_path / "plain")
    cli(*argv, "--output_dir", tmp_path / "both", "--gradient_checkpointing", "--torch_compile_backend", "eager")
    assert sorted(compiled) == [("BertLayer", "eager")] * 2
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("plain", "both")))


def test_one_of_several_gpus_is_used(argv, capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.nn.DataParallel, "__init__", lambda *_: pytest.fail("The model was replicated."))
    main([*argv, "--max_steps", "1"])
    assert "Using 1 of 2 GPUs. To use all: accelerate launch" in capsys.readouterr().err


def test_by_default_only_the_finished_model_is_pushed(argv, cli, monkeypatch):
    pushed = []
    monkeypatch.setattr(TreeTrainer, "init_hf_repo", lambda trainer: setattr(trainer, "hub_model_id", "user/model"))
    monkeypatch.setattr("huggingface_hub.HfApi.upload_folder", lambda _, **push: pushed.append(push["commit_message"]))
    cli(*argv, "--push_to_hub", "--max_steps", 2, "--save_steps", 1)
    assert pushed == ["End of training"]


def test_pushes_hold_a_whole_model_and_nothing_else(argv, cli, requests_file, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "customers.csv").write_text("private")
    pushes, token = [], "stub-token-for-this-test"
    with stub_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)

        def create_repo(trainer):
            """Transformers' own client keeps the address that it was imported with."""
            trainer.hub_model_id, hub.repos["user/model"] = "user/model", {}

        def fit(trainer, checkpoint, fit=TreeTrainer.fit):
            metrics = fit(trainer, checkpoint)
            trainer._uploads.last.result()
            pushes.append(dict(hub.repos["user/model"]))
            return metrics

        monkeypatch.setattr(TreeTrainer, "init_hf_repo", create_repo)
        monkeypatch.setattr(TreeTrainer, "fit", fit)
        push = ["--push_to_hub", "--hub_token", token, "--hub_strategy", "checkpoint"]
        cli(*argv, *push, "--max_steps", 2, "--save_steps", 1, "--test_file", requests_file)
        pushes.append(hub.repos["user/model"])
    code = {path.name for path in (tmp_path / "out").glob("*.py")}
    model = code | {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "README.md"}
    for pushed in pushes:
        assert {name for name in pushed if "/" not in name} == model and "modeling_symneural.py" in pushed
        assert "last-checkpoint/optimizer.pt" in pushed and "last-checkpoint/training_args.bin" not in pushed
    assert pushes[-1]["model.safetensors"] == (tmp_path / "out" / "model.safetensors").read_bytes()
    assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
