"""On macOS and Windows a worker process is spawned, so all that it gets is pickled."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch
from tiny import TEXTS, everyday, request_rows, write_jsonl
from transformers import pipeline

from symneural.training.loop.trainers import TreeTrainer


@pytest.fixture(scope="module")
def worker():
    """One for all tests, as it takes long to import the libraries."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture
def loader_of(cli_error, monkeypatch, tmp_path):
    """The loader that a command would train from."""

    def fit(trainer, _):
        loaders.append(trainer.get_train_dataloader())
        raise InterruptedError("Enough.")

    def run(*argv):
        assert "Enough" in cli_error(*argv, "--output_dir", tmp_path / "out", "--max_steps", 1)
        return loaders.pop()

    loaders = []
    monkeypatch.setattr(TreeTrainer, "fit", fit)
    return run


@pytest.fixture(params=["--train_file", "--dataset_name"])
def streaming(request, tmp_path):
    """The flags for a stream of 24 sentences. The data set has two shards."""
    rows = [{"text": row["text"]} for row in request_rows(24)]
    (tmp_path / "text.txt").write_text("\n".join(row["text"] for row in rows))
    (tmp_path / "set").mkdir()
    for shard in range(2):
        write_jsonl(tmp_path / "set" / f"train-{shard}.jsonl", rows[shard::2])
    source = tmp_path / ("set" if request.param == "--dataset_name" else "text.txt")
    small = ["--vocab_size", 300, "--max_batch_tokens", 40, "--config_overrides", "hidden_size=12"]
    return ["pretrain", request.param, source, "--streaming", *small]


def assert_same_batches(worker, loader):
    plain = torch.utils.data.DataLoader(loader.dataset, 2, collate_fn=loader.collate_fn)
    torch.testing.assert_close(worker.submit(list, plain).result(), list(plain))


def test_a_stream_is_read_there(worker, loader_of, streaming):
    assert_same_batches(worker, loader_of(*streaming))


def test_a_classifiers_rows_are_read_there(worker, loader_of, requests_file, tiny_flags):
    flags = ["--train_file", requests_file, "--recipe", "values", "--train_on_spans", *tiny_flags]
    assert_same_batches(worker, loader_of("train", *flags))


def test_a_pipeline_explains_there(worker, tokenizer):
    explain = pipeline("span-explanation", model=everyday(tokenizer), tokenizer=tokenizer, device="cpu")
    expected = explain(TEXTS)
    assert worker.submit(explain, TEXTS, num_workers=2).result() == expected


def test_two_workers_read_each_sentence_of_a_stream_once(loader_of, streaming):
    loader = loader_of(*streaming, "--dataloader_num_workers", 2)
    assert sum(len(batch["input_ids"]) for batch in loader) == 24
