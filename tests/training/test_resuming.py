"""`--resume_from_checkpoint`: only from a whole checkpoint of the same run, and to the same weights."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from tiny import request_rows, write_jsonl, write_requests
from transformers import BertConfig, BertModel

from symneural.cli import main

RESUME = ["--resume_from_checkpoint", "last"]


@pytest.fixture(scope="module")
def argv(requests_file, tiny_flags):
    return ["train", "--train_file", str(requests_file), *tiny_flags, "--max_steps", "3", "--save_steps", "2"]


@pytest.fixture(scope="module")
def finished(argv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    main([*argv, "--output_dir", str(folder)])
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row | {"labels": [name.upper() + "!" for name in row["labels"]]}, "['BOOK!', 'MUSIC!', 'RAIN!']"),
        (lambda row: {"text": row["text"] + " now", "labels": row["labels"]}, "other training data"),
    ],
)
def test_other_data_is_refused(argv, folder, finished, cli_error, tmp_path, change, message):
    other = write_jsonl(tmp_path / "requests.jsonl", map(change, request_rows(160)))
    assert message in cli_error(*argv, "--output_dir", folder, *RESUME, "--train_file", other)
    assert (folder / "config.json").read_text() == (finished / "config.json").read_text()


def test_other_settings_are_refused(argv, folder, cli_error):
    assert "head yield there and root here" in cli_error(*argv, "--output_dir", folder, *RESUME, "--head", "root")


def test_a_finished_run_can_be_made_longer(argv, folder, finished, cli):
    cli(*argv, "--output_dir", folder, *RESUME, "--max_steps", 4)
    assert json.loads((folder / "trainer_state.json").read_text())["global_step"] == 4
    assert not (finished / "checkpoint-3/model.safetensors").exists()
    restored, saved = (load_file(path / "model.safetensors") for path in (folder / "checkpoint-3", finished))
    assert restored.keys() == {name for name in saved if not name.startswith("training_statistics.")}
    assert all(values.equal(saved[name]) for name, values in restored.items())


@pytest.mark.parametrize(
    ("name", "cut", "fault"),
    [
        ("model.safetensors", True, "model.safetensors is damaged"),
        ("model.safetensors", False, "the weights are missing"),
        ("optimizer.pt", True, "optimizer.pt is damaged"),
        ("optimizer.pt", False, "the optimizer is missing"),
    ],
)
def test_a_damaged_checkpoint_is_skipped_and_named(argv, folder, finished, capsys, name, cut, fault):
    (folder / "checkpoint-3").rename(folder / "gone")
    path = shutil.copytree(folder / "checkpoint-2", folder / "checkpoint-3") / name
    path.write_bytes(path.read_bytes()[:-9]) if cut else path.unlink()
    main([*argv, "--output_dir", str(folder), *RESUME])
    assert f"checkpoint-3: {fault}. Resuming from {folder / 'checkpoint-2'}." in capsys.readouterr().err
    assert (folder / "model.safetensors").read_bytes() == (finished / "model.safetensors").read_bytes()


def test_cached_leaves_do_not_change_a_resumed_run_by_one_bit(cli, tokenizer, tmp_path):
    """The encoder is as wide as the default's, so that a text's states depend, by rounding, on its batch."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 384, "num_hidden_layers": 1, "num_attention_heads": 12, "intermediate_size": 1536}
    BertModel(BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    argv = ["train", "--train_file", write_requests(tmp_path / "rows.jsonl", 64), "--model_name_or_path", tmp_path]
    argv += ["--per_device_train_batch_size", 16, "--max_steps", 9, "--save_steps", 5]
    argv += ["--config_overrides", "hidden_size=16,intermediate_size=16", "--disable_tqdm", "true"]
    cli(*argv, "--output_dir", tmp_path / "a")
    cli(*argv, "--output_dir", tmp_path / "b", "--resume_from_checkpoint", tmp_path / "a" / "checkpoint-5")
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in "ab"), atol=0, rtol=0)
