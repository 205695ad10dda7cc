"""A folder holds the whole old model or the whole new one, whatever becomes of a save."""

import errno
import itertools
import json
import os
import re
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from tiny import classifier, make_tokenizer, write_jsonl
from transformers import pipeline
from transformers.utils import logging

from symneural.training import save_model
from symneural.training.storage.locking import LOCK

resource = pytest.importorskip("resource")  # these tests fork, and set limits


def files(folder):
    """What a reader finds."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != LOCK}


def is_tidy(folder):
    return not any(path.is_symlink() or path.name.startswith(".") for path in folder.rglob("*"))


def answer(folder):
    return pipeline("span-explanation", model=str(folder))("play some jazz", return_tree=True)


@pytest.fixture
def models(tokenizer, tmp_path):
    """The folders old/ and new/, with other labels, weights and tokenizers, and the arguments that saved the new."""
    other = make_tokenizer("byte_level")
    new = classifier(other, "words", seed=1, id2label={0: "ham", 1: "spam", 2: "eggs"}), other
    for name, saved in (("old", (classifier(tokenizer), tokenizer)), ("new", new)):
        save_model(*saved, tmp_path / name)
        (tmp_path / name / "notes.txt").write_text("The user's own.")
    (tmp_path / "old" / "all_results.json").write_text('{"train_loss": 1}')
    return new


def save_in_a_child(saved, folder, prepare=lambda: None):
    if child := os.fork():
        return child
    try:
        logging.disable_progress_bar()  # killed with tqdm's lock, which it shares, it would hang the parent
        prepare()
        save_model(*saved, folder)
    finally:
        os._exit(0)


def test_the_folder_is_whole_before_every_rename_and_removal(models, tmp_path, monkeypatch):
    states, folder, seen = [files(tmp_path / "old"), files(tmp_path / "new")], tmp_path / "old", []

    def watched(change):
        def call(*args, **kwargs):
            seen.append(states.index(files(folder)))
            return change(*args, **kwargs)

        return call

    for name in ("replace", "rename", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    save_model(*models, folder)
    assert seen == sorted(seen) and min(seen.count(0), seen.count(1)) > 20
    assert files(folder) == states[1] and is_tidy(folder)


@pytest.mark.parametrize(("renames", "left"), [(9, "old"), (-9, "new")])
def test_a_kill_amid_the_switch_is_tidied_by_the_next_save(models, tmp_path, renames, left):
    folder = shutil.copytree(tmp_path / "old", tmp_path / "out")
    last = renames if renames > 0 else len(files(folder).keys() | files(tmp_path / "new").keys()) - renames
    count = itertools.count()

    def kill(event, _):
        if event == "os.rename" and next(count) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    os.waitpid(save_in_a_child(models, folder, lambda: sys.addaudithook(kill)), 0)
    assert not is_tidy(folder) and answer(folder) == answer(tmp_path / left)
    save_model(*models, folder)
    assert files(folder) == files(tmp_path / "new") and is_tidy(folder)


def test_without_links_and_in_the_working_directory(models, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.chdir(tmp_path / "old")
    save_model(*models, ".")
    assert files(Path.cwd()) == files(tmp_path / "new") and is_tidy(Path.cwd())


def test_modes_follow_the_umask_and_a_users_card_stays(models, tmp_path):
    (tmp_path / "old" / "README.md").write_text("Mine")
    (tmp_path / "old" / "notes.txt").unlink()
    umask = os.umask(0o027)
    try:
        save_model(*models, tmp_path / "old")
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "old").iterdir()} == {0o640}
    assert (tmp_path / "old" / "README.md").read_text() == "Mine"


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("share", "flags", "name"),
    [
        (0.5, ["--save_strategy", "no"], "out/model.safetensors"),
        (0.5, [], "checkpoint-1/model.safetensors"),
        (0.35, ["--recipe", "values", "--freeze_leaf_encoder", "false"], "checkpoint-1/optimizer.pt"),
        (0.01, ["--save_strategy", "no"], "out/"),
    ],
)
def test_a_failed_write_names_its_file_and_leaves_the_old_model(
    trained, cli_error, tiny_flags, tmp_path, share, flags, name
):
    folder = shutil.copytree(trained, tmp_path / "out")
    data = write_jsonl(tmp_path / "other.jsonl", [{"text": "win", "label": "spam"}, {"text": "hi", "label": "ham"}])
    argv = ["--train_file", data, "--output_dir", folder, "--overwrite_output_dir", "--max_steps", 1, *tiny_flags]
    with file_size_limit(int(share * (folder / "model.safetensors").stat().st_size)):
        message = cli_error("train", *argv, *flags)
    assert re.search(rf"Cannot write \S*{name}[\w.]*: .* still holds the old model", message)
    assert files(folder) == files(trained) and is_tidy(folder) and not list(folder.glob("checkpoint-*"))


def test_an_overwritten_model_takes_its_scores_along_and_the_new_one_lies_there_once(
    trained, cli, requests_file, tiny_flags, tmp_path
):
    folder = shutil.copytree(trained, tmp_path / "out")
    cli(
        "train",
        "--train_file",
        requests_file,
        "--output_dir",
        folder,
        "--overwrite_output_dir",
        "--max_steps",
        1,
        *tiny_flags,
    )
    assert "eval_accuracy" not in json.loads((folder / "all_results.json").read_text())
    assert list(folder.rglob("*.safetensors")) == [folder / "model.safetensors"]


def test_a_run_in_bf16_reads_its_cache_of_fp16(cli, requests_file, tiny_flags, tmp_path):
    argv = ["train", "--train_file", requests_file, "--validation_file", requests_file, "--max_steps", 1, *tiny_flags]
    cli(*argv, "--output_dir", tmp_path, "--recipe", "reasons", "--bf16", "--use_cpu")
    assert json.loads((tmp_path / "all_results.json").read_text())["eval_rows"] == 160


def test_scoring_in_bf16_keeps_the_trained_weights(cli, requests_file, tiny_flags, tmp_path):
    argv = ["train", "--train_file", requests_file, "--validation_file", requests_file, "--max_steps", 1, *tiny_flags]
    cli(*argv, "--output_dir", tmp_path / "a")
    cli(*argv, "--output_dir", tmp_path / "b", "--bf16_full_eval", "--use_cpu")
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in "ab"), atol=0, rtol=0)
    assert json.loads((tmp_path / "b" / "config.json").read_text())["dtype"] == "float32"
