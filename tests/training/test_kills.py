"""Wherever `train`, `tune` or `export` is killed, the folder holds the whole old model or the whole new one.

A kill leaves the files as they are at that moment. So a forked run looks at its folder before each of its writes.
"""

import errno
import itertools
import json
import os
import shutil
import signal
import sys
import traceback
import zlib
from functools import cache
from pathlib import Path

import pytest
from tiny import new_requests, write_jsonl

import symneural
from symneural.cli import main
from symneural.training.storage.replacing import holding

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="these tests fork")

OLD_EXPORT = Path(__file__).parents[1] / "released/v2_export"
CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.symlink", "os.link", "os.chmod", "os.truncate"}
COPIES_APART = 60  # of the moments, every so many are also copied, for the next run to tidy up


def is_write(event, args):
    return event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))


@cache
def checksum(path, *_stamp):
    return zlib.crc32(Path(path).read_bytes())


def state(folder):
    """One number for all that a reader finds."""
    files = [(entry, entry.stat()) for entry in os.scandir(folder) if entry.is_file() and entry.name[0] != "."]
    return hash(frozenset((e.name, checksum(e.path, s.st_ino, s.st_size, s.st_mtime_ns)) for e, s in files))


def in_a_child(work):
    """Its exit status, or the negative number of the signal that ended it."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def states_at_each_write(argv, folder, copies):
    states, busy = [], []

    def look(event, args):
        if not busy and is_write(event, args):
            busy.append(True)
            states.append(state(folder))
            if len(states) % COPIES_APART == 1 or states[-1] != states[-2]:
                shutil.copytree(folder, copies / str(len(states)), True, shutil.ignore_patterns("checkpoint-*"))
            busy.clear()

    def work():
        sys.addaudithook(look)
        main(list(map(str, argv)))
        busy.append(True)
        (copies / "states.json").write_text(json.dumps(states))

    assert in_a_child(work) == 0
    return json.loads((copies / "states.json").read_text())


@pytest.fixture
def run(request, trained, requests_file, tiny_flags, tmp_path):
    """A command, and the folder whose model it replaces."""
    folder = shutil.copytree(OLD_EXPORT if request.param == "export" else trained, tmp_path / "out")
    (folder / "notes.txt").write_text("The user's own.")
    data = write_jsonl(tmp_path / "dev.jsonl", new_requests(24))
    training = ["--train_file", requests_file, "--validation_file", data, "--test_file", data, "--tune", *tiny_flags]
    return folder, {
        "train": ["train", *training, "--max_steps", 1, "--output_dir", folder, "--overwrite_output_dir"],
        "tune": ["tune", folder, "--data", data],
        "export": ["export", trained, folder, "--data", data, "--overwrite"],
    }[request.param]


def is_tidy(folder):
    return not any(path.is_symlink() or path.name.startswith(".") for path in folder.iterdir())


def assert_the_next_run_finds(whole, copies):
    for copy in filter(Path.is_dir, copies.iterdir()):
        with holding(copy):
            assert state(copy) in whole
        assert is_tidy(copy)


@pytest.mark.parametrize("run", ["train", "tune", "export"], indirect=True)
def test_a_kill_at_any_write_leaves_a_whole_model(run, tmp_path):
    folder, argv = run
    old, states = state(folder), states_at_each_write(argv, folder, tmp_path / "copies")
    assert len(states) > 30 and [found for found, _ in itertools.groupby(states)] == [old, state(folder)]
    assert is_tidy(folder) and symneural.load(folder)("play jazz")["text"] == "play jazz"
    assert_the_next_run_finds((old, state(folder)), tmp_path / "copies")


def without_links(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)


@pytest.mark.parametrize("run", ["export"], indirect=True)
def test_without_links_no_mixture_loads_and_the_next_run_puts_the_old_model_back(run, tmp_path, monkeypatch):
    folder, argv = run
    without_links(monkeypatch)
    old = state(folder)
    states_at_each_write(argv, folder, tmp_path / "copies")
    whole = old, state(folder)
    mixed = [copy for copy in (tmp_path / "copies").glob("[0-9]*") if state(copy) not in whole]
    assert len(mixed) > 3 and not any((copy / "config.json").exists() for copy in mixed)
    assert all(symneural.load(copy / ".symneural-saving/old")("now") for copy in mixed[:1])
    assert_the_next_run_finds(whole, tmp_path / "copies")


@pytest.mark.parametrize("run", ["tune"], indirect=True)
@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "words.py"])
@pytest.mark.parametrize("links", [True, False])
def test_a_file_that_cannot_be_replaced_leaves_the_old_model(run, cli_error, monkeypatch, name, links):
    (folder, argv), replace = run, os.replace
    old = state(folder)

    def refuse_the_open_file(source, target):
        if Path(target) == folder / name:
            raise PermissionError(errno.EACCES, "The file is in use", str(source), None, str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse_the_open_file)
    if not links:
        without_links(monkeypatch)
    assert f"{folder / name}: The file is in use. {folder} still holds the old model." in cli_error(*argv)
    assert state(folder) == old and is_tidy(folder)


@pytest.mark.parametrize("run", ["tune"], indirect=True)
def test_a_failure_after_the_switch_says_that_the_model_is_the_new_one(run, cli_error, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "The file is in use", str(path))

    folder, argv = run
    old = symneural.load(folder).model.config.logit_temperature
    monkeypatch.setattr(shutil, "rmtree", refuse)
    assert f"{folder} holds the new model" in cli_error(*argv)
    assert symneural.load(folder).model.config.logit_temperature != old


@pytest.mark.parametrize("run", ["train"], indirect=True)
def test_a_run_that_is_killed_as_it_tunes_leaves_no_model_and_no_lock_and_is_resumed(run, cli, monkeypatch):
    folder, argv = run
    shutil.rmtree(folder)
    with monkeypatch.context() as patch:
        patch.setattr("symneural.evaluation.tuning.fit_thresholds", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        assert in_a_child(lambda: cli(*argv)) == -signal.SIGKILL
    assert sorted(path.name for path in folder.iterdir()) == [".symneural-lock", "checkpoint-1"]
    cli(*argv[:-1], "--resume_from_checkpoint", "last")
    assert symneural.load(folder).model.config.label_thresholds and is_tidy(folder)
