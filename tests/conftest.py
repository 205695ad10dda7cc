import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"  # no test downloads anything
# The cutters of the tiny encoders are kept here. Workers and commands that the tests start share the folder.
if "SYMNEURAL_TEST_ASSETS" not in os.environ:
    _assets = tempfile.TemporaryDirectory()
    os.environ["SYMNEURAL_TEST_ASSETS"] = os.environ["HF_ASSETS_CACHE"] = _assets.name
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"
if (os.environ.get("SYMNEURAL_DEVICE") or "cpu") == "cpu":  # or else training and the pipeline would take a GPU
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

import gc
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import torch
from browsers import BROWSERS, DESKTOP, resize, script_errors
from tiny import DEVICE, TINY_ENCODER, make_tokenizer, request_rows, save_encoder, write_requests

from symneural.cli import main
from symneural.data.bracketed import BracketedText, bundled_texts
from symneural.training.recipes.head_fitting import _PENALTIES

PARSER_TEXTS = "symneural.training.models.building.bundled_texts"
PENALTIES = "symneural.training.recipes.head_fitting._PENALTIES"
collect_ignore = ["pretend_device.py", *["devices/test_second_device.py"] * (DEVICE.type == "cpu")]


def pytest_sessionstart():
    """A run for an accelerator must not pass on the CPU."""
    try:
        torch.zeros(1, device=DEVICE)
    except (AssertionError, RuntimeError) as error:
        raise pytest.UsageError(f"SYMNEURAL_DEVICE={DEVICE} cannot be used: {error}") from error


def pytest_collection_finish():
    gc.freeze()  # each training run collects garbage, and need not search the libraries for it


@pytest.fixture(scope="session")
def shared():
    """The folder with data/ and parity/. Tests that need it are skipped unless SYMNEURAL_SHARED names it."""
    if not os.environ.get("SYMNEURAL_SHARED"):
        pytest.skip("SYMNEURAL_SHARED is not set")
    return Path(os.environ["SYMNEURAL_SHARED"])


@pytest.fixture(scope="session")
def tokenizer():
    return make_tokenizer("wordpiece")


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory, tokenizer):
    return save_encoder(tmp_path_factory.mktemp("encoder"), tokenizer, **TINY_ENCODER)


@pytest.fixture(scope="session", autouse=True)
def few_phrases():
    """The cutter learns to cut the toy requests, and the head tries only the penalty that suits them.

    All bundled texts, and the whole search, would take longer than most tests' training.
    """
    texts = bundled_texts()[::40]
    for row in request_rows(120, seed=9):
        cuts = [place for span in row["spans"] for place in (span["start"], span["end"] + 1)]
        texts.append(BracketedText(row["text"], [(span["start"], span["end"]) for span in row["spans"]], cuts))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PARSER_TEXTS, lambda: texts)
        patch.setattr(PENALTIES, _PENALTIES[:1])
        yield


@pytest.fixture
def all_penalties(monkeypatch):
    monkeypatch.setattr(PENALTIES, _PENALTIES)


@pytest.fixture
def all_phrases(monkeypatch, all_penalties):
    """For a test of the cutter, or one that compares its models with those of another process."""
    monkeypatch.setattr(PARSER_TEXTS, bundled_texts)


@pytest.fixture(scope="session")
def requests_file(tmp_path_factory):
    return write_requests(tmp_path_factory.mktemp("data") / "requests.jsonl", 160)


@pytest.fixture(scope="session")
def tiny_flags(encoder_folder):
    sizes = "hidden_size=32,intermediate_size=32,parser_hidden_size=8"
    return ["--model_name_or_path", str(encoder_folder), "--config_overrides", sizes, "--disable_tqdm", "true"]


@pytest.fixture(scope="session")
def trained(tmp_path_factory, requests_file, tiny_flags):
    """A small model that has learned the toy requests."""
    folder = tmp_path_factory.mktemp("trained")
    data = ["--train_file", str(requests_file), "--validation_file", str(requests_file)]
    recipe = ["--max_steps", "150", "--learning_rate", "1e-2", "--per_device_train_batch_size", "16"]
    main(["train", *data, "--output_dir", str(folder), *tiny_flags, *recipe, "--save_strategy", "no"])
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command, and return its standard output."""

    def run(*argv):
        capsys.readouterr()
        main([str(item) for item in argv])
        return capsys.readouterr().out

    return run


@pytest.fixture
def cli_error(capsys):
    """Run a command that must fail, and return its message."""

    def run(*argv):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(item) for item in argv])
        message = capsys.readouterr().err
        assert stop.value.code == 2 and "Traceback" not in message
        return message.splitlines()[-1]

    return run


@pytest.fixture(scope="session")
def started_browser():
    """A browser by its name. Each starts once, when a test first needs it."""
    with ExitStack() as running:
        yield cache(lambda name: running.enter_context(BROWSERS[name]()))


@pytest.fixture
def browser(request, started_browser):
    driver = started_browser(getattr(request, "param", "chromium"))
    resize(driver, DESKTOP)
    script_errors(driver)  # those of earlier tests
    return driver
