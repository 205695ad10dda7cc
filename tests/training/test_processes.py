"""Two real processes, over gloo on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny import assert_results_close, new_requests, request_rows, write_jsonl

from symneural.data.bracketed import bundled_texts
from symneural.training.loop.shared_batches import OwnRows, without_shares
from symneural.training.loop.trainers import collate

EXAMPLES = Path(__file__).parents[2] / "examples"
EXACT = ["--optim", "sgd", "--learning_rate", 0.1, "--parser_learning_rate", 0.1, "--warmup_steps", 0]
EXACT += ["--max_steps", 2, "--train_sampling_strategy", "sequential", "--disable_tqdm", "true"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch_two(script, config, folder, *flags):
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
        free_port(),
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


# It runs each line's command, and answers with the exit status.
MACHINE = """
import contextlib, json, sys
from symneural.cli import main
from symneural.training.models import building
texts = building.bundled_texts()[::20]  # all would take long
building.bundled_texts = lambda: texts
for line in sys.stdin:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            main(json.loads(line))
        print("status 0", flush=True)
    except SystemExit as stop:
        print("status", stop.code, flush=True)
"""


class TwoMachines:
    """Each is a process with a working folder of its own. So they share absolute paths, and no relative ones."""

    def __init__(self, folder):
        self.disks, self.processes = [folder / "first", folder / "second"], []
        job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2", "LOCAL_RANK": "0"}
        job |= {"LOCAL_WORLD_SIZE": "1", "ACCELERATE_USE_CPU": "true", "PYTHONPATH": str(EXAMPLES.parent)}
        for rank, disk in enumerate(self.disks):
            disk.mkdir()
            with (disk / "log").open("a") as log:
                streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
                environment = os.environ | job | {"RANK": str(rank)}
                self.processes.append(
                    subprocess.Popen([sys.executable, "-c", MACHINE], cwd=disk, env=environment, **streams)
                )

    def run(self, *argv, status=0):
        """Returns what the first one said."""
        for disk, process in zip(self.disks, self.processes, strict=True):
            (disk / "log").write_text("")
            print(json.dumps([*map(str, argv), "--use_cpu", "--ddp_timeout", "120"]), file=process.stdin, flush=True)
        answers = [next((line for line in p.stdout if line.startswith("status")), None) for p in self.processes]
        logs = [(disk / "log").read_text() for disk in self.disks]
        assert answers == [f"status {status}\n"] * 2, "\n".join(log[-2000:] for log in logs)
        return logs[0]


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    machines = TwoMachines(tmp_path_factory.mktemp("machines"))
    yield machines
    for process in machines.processes:
        process.kill()
        process.communicate()


@pytest.fixture
def default_batch(encoder_folder, tmp_path, all_penalties, monkeypatch):
    """The default recipe without its noise. The rows make a whole batch, and one that has no row for process 1."""
    monkeypatch.setattr("symneural.training.models.building.bundled_texts", lambda: bundled_texts()[::20])  # as MACHINE
    rows = [{"text": row["text"], "labels": row["labels"]} for row in request_rows(33)]
    data, held_out = write_jsonl(tmp_path / "rows.jsonl", rows), write_jsonl(tmp_path / "new.jsonl", new_requests(20))
    flags = ["--train_file", data, "--validation_file", held_out, "--model_name_or_path", encoder_folder]
    flags += ["--config_overrides", "cut_noise=0", "--optim", "sgd", "--logging_steps", 1, "--disable_tqdm", "true"]
    return ["train", *flags]


def progress(folder):
    state = json.loads((folder / "trainer_state.json").read_text())
    return state["global_step"], state["epoch"]


def test_by_default_two_processes_make_the_updates_of_one(machines, cli, default_batch, tmp_path):
    said = machines.run(*default_batch, "--output_dir", tmp_path / "two")
    cli(*default_batch, "--output_dir", tmp_path / "one")
    assert progress(tmp_path / "two") == progress(tmp_path / "one") and progress(tmp_path / "one")[0] > 10
    assert_same_run(tmp_path / "one", tmp_path / "two", ["train_loss", "eval_micro_f1"])
    assert "do not share" not in said and not list(tmp_path.glob(".symneural*"))


@pytest.mark.parametrize("streaming", [False, True])
def test_in_pretraining_too(machines, cli, tmp_path, streaming):
    text = tmp_path / "text.txt"
    text.write_text("\n".join(row["text"] for row in request_rows(60)))
    flags = ["pretrain", "--train_file", text, "--validation_file", text, "--vocab_size", 300, "--streaming", streaming]
    flags += ["--config_overrides", "hidden_size=12,merge_noise=0,hidden_dropout_prob=0", *EXACT]
    machines.run(*flags, "--output_dir", tmp_path / "two")
    cli(*flags, "--output_dir", tmp_path / "one")
    assert_same_run(tmp_path / "one", tmp_path / "two", ["train_loss", "eval_bilm_loss", "eval_parser_loss"])


def test_machines_without_a_shared_disk_resume_from_the_last_checkpoint_that_both_have(machines, default_batch):
    argv = [*default_batch, "--output_dir", "out", "--max_steps", 3, "--save_steps", 1, "--save_total_limit", 3]
    assert "do not share out, so 2 of them save" in machines.run(*argv)
    first, second = (disk / "out" for disk in machines.disks)
    whole = load_file(first / "model.safetensors")
    for step in (2, 3):
        shutil.rmtree(second / f"checkpoint-{step}")
    said = machines.run(*argv, "--resume_from_checkpoint", "last")
    assert "missing on the disk of process 1. Resuming from out/checkpoint-1." in said
    for folder in (first, second):
        torch.testing.assert_close(load_file(folder / "model.safetensors"), whole)
    shutil.rmtree(second)
    assert "no whole checkpoint" in machines.run(*argv, "--resume_from_checkpoint", "last", status=2)


@pytest.mark.parametrize(("rows", "processes"), [(32, 3), (32, 8), (5, 8), (32, 64)])
def test_any_number_of_processes_weighs_each_row_of_a_batch_alike(rows, processes):
    mean = 0
    for process in range(processes):
        own = OwnRows(collate, process, processes)([{"input_ids": [row**2]} for row in range(rows)])
        inputs, share = without_shares(own, len(own["input_ids"]))
        mean += share * inputs["input_ids"].float().mean().item() / processes
    assert mean == pytest.approx(sum(row**2 for row in range(rows)) / rows)
