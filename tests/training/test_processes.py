"""Two real processes, over gloo on loopback, through `accelerate launch`."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny import assert_results_close, request_rows, write_jsonl

EXAMPLES = Path(__file__).parents[2] / "examples"
EXACT = [
    "--optim",
    "sgd",
    "--learning_rate",
    "0.1",
    "--parser_learning_rate",
    "0.1",
    "--warmup_steps",
    "0",
    "--max_steps",
    "2",
]
EXACT += ["--train_sampling_strategy", "sequential", "--disable_tqdm", "true"]


def launch_two(script, config, folder, *flags):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [
        "--config_file",
        EXAMPLES / "accelerate" / config,
        "--num_machines",
        1,
        "--num_processes",
        2,
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        port,
    ]
    command = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        *launcher,
        EXAMPLES / script,
        "--output_dir",
        folder,
        "--use_cpu",
        *flags,
    ]
    environment = os.environ | {"ACCELERATE_USE_CPU": "true"}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (folder / "checkpoint-2" / "rng_state_1.pth").exists()  # the two ran as one job


def assert_same_run(first, second, names):
    torch.testing.assert_close(*(load_file(f / "model.safetensors") for f in (first, second)), atol=1e-5, rtol=1e-4)
    scores = [json.loads((folder / "all_results.json").read_text()) for folder in (first, second)]
    torch.testing.assert_close(*({name: values[name] for name in names} for values in scores), atol=1e-4, rtol=1e-4)


@pytest.mark.usefixtures("all_phrases")
def test_classification_equals_one_process_on_the_joined_batch(cli, encoder_folder, tmp_path):
    words = [{"text": "jazz", "labels": ["music"]}, {"text": "rain", "labels": []}] * 2
    rows = [{"text": row["text"], "labels": row["labels"]} for row in request_rows(12)]
    train = write_jsonl(tmp_path / "train.jsonl", rows[:4] + words + rows[4:])  # rank 1 starts with single words
    test = write_jsonl(tmp_path / "test.jsonl", rows[:11])
    flags = [
        "--train_file",
        train,
        "--validation_file",
        test,
        "--test_file",
        test,
        "--model_name_or_path",
        encoder_folder,
    ]
    flags += ["--config_overrides", "hidden_size=12,merge_noise=0,leaf_dropout_prob=0,top_down_layers=1", *EXACT]
    launch_two("run_classification.py", "multi_gpu.yaml", tmp_path / "two", *flags, "--per_device_train_batch_size", 4)
    cli("train", *flags, "--output_dir", tmp_path / "one", "--per_device_train_batch_size", 8)
    assert_same_run(tmp_path / "one", tmp_path / "two", ["train_loss", "eval_rows", "eval_micro_f1", "predict_rows"])
    one, two = ((tmp_path / name / "predictions.jsonl").read_text().splitlines() for name in ("one", "two"))
    assert_results_close(*([json.loads(line)["labels"] for line in lines] for lines in (two, one)), 1e-3)


def test_rl_spinn_trains_on_pairs_in_two_processes(encoder_folder, tmp_path):
    texts = [row["text"] for row in request_rows(4)] + ["jazz"] * 4  # rank 1 has only single words
    rows = [{"premise": text, "hypothesis": text, "label": index % 2} for index, text in enumerate(texts)]
    data = write_jsonl(tmp_path / "pairs.jsonl", rows)
    flags = ["--train_file", data, "--test_file", data, "--per_device_train_batch_size", 4, *EXACT]
    flags += [
        "--model_name_or_path",
        "rl-spinn",
        "--word_vectors",
        encoder_folder,
        "--config_overrides",
        "hidden_size=8",
    ]
    launch_two("run_classification.py", "multi_gpu.yaml", tmp_path / "two", *flags)
    lines = (tmp_path / "two" / "predictions.jsonl").read_text().splitlines()
    assert [json.loads(line)["index"] for line in lines] == list(range(len(texts)))


def test_pretraining_equals_one_process_that_accumulates(cli, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("\n".join(["jazz"] * 12 + ["will it rain for me"] * 2 + ["play some jazz now"] * 6))  # 4 batches
    flags = ["--train_file", text, "--validation_file", text, "--vocab_size", 300, "--max_batch_tokens", 12]
    flags += ["--config_overrides", "hidden_size=12,merge_noise=0,hidden_dropout_prob=0", *EXACT]
    launch_two("run_pretraining.py", "multi_node.yaml", tmp_path / "two", *flags)
    cli("pretrain", *flags, "--output_dir", tmp_path / "one", "--gradient_accumulation_steps", 2)
    assert_same_run(tmp_path / "one", tmp_path / "two", ["train_loss", "eval_bilm_loss", "eval_parser_loss"])
