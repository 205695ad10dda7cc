"""`explain` on a large corpus: Parquet, going on after an interruption, and several processes."""

import json
import socket
import subprocess
import sys

import pytest
from pyarrow import parquet
from tiny import classifier, request_rows, write_jsonl

from modeling_symneural import SpanExplanationPipeline
from symneural.data import InputError
from symneural.inference.resuming import recorded
from symneural.training import save_model

ROWS = [{"text": row["text"], "id": number} for number, row in enumerate(request_rows(25))]


@pytest.fixture
def model(tokenizer, tmp_path):
    save_model(classifier(tokenizer), tokenizer, tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "data").mkdir()
    return write_jsonl(tmp_path / "data" / "in.jsonl", ROWS)


@pytest.fixture
def seen(monkeypatch):
    """The texts that reach the pipeline, in chunks of ten. A first run is interrupted after two chunks."""
    texts, call, interrupted = [], SpanExplanationPipeline.__call__, []

    def watched(self, inputs, **options):
        if len(texts) == 20 and not interrupted:
            interrupted.append(texts.clear())
            raise KeyboardInterrupt
        texts.extend(item["text"] for item in inputs)
        return call(self, inputs, **options)

    monkeypatch.setattr("symneural.inference.running._CHUNK_ROWS", 10)
    monkeypatch.setattr(SpanExplanationPipeline, "__call__", watched)
    return texts


def test_parquet_holds_what_jsonl_does(cli, model, corpus):
    flags = [model, "--input", corpus, "--tree", "--details", "--top_k", 2]
    expected = [json.loads(line) for line in cli("explain", *flags, "--format", "jsonl").splitlines()]
    cli("explain", *flags, "--output", corpus.with_name("out.parquet"))
    rows = parquet.read_table(corpus.with_name("out.parquet")).to_pylist(maps_as_pydicts="strict")
    assert [row.pop("row") for row in rows] == list(range(1, 26))
    for row in expected:
        row["spans"] = [{"share": None} | span for span in row["spans"]]
    assert [{"columns": {"id": row.pop("id")}} | row for row in rows] == expected


def test_parquet_keeps_every_cell_of_the_input(cli, cli_error, model, corpus):
    first = {"text": "x\ud800y\r\u2028", "row": "mine", "size": 1, "mixed": 1, "large": 2**70, "flag": True}
    write_jsonl(corpus, [first, {"text": "now", "size": 2.5, "mixed": "a", "late": [1, "é"], "flag": None}])
    cli("explain", model, "--input", corpus, "--output", corpus.with_name("out.parquet"))
    columns = parquet.read_table(corpus.with_name("out.parquet")).to_pydict()
    ours = ("labels", "spans", "truncated", "novelty", "abstain")
    assert {name: cells for name, cells in columns.items() if name not in ours} == {
        "row": [1, 2],
        "text": ["x?y\r\u2028", "now"],
        "row (input)": ["mine", None],
        "size": [1.0, 2.5],
        "mixed": ["1", "a"],
        "large": [str(2**70), None],
        "flag": [True, None],
        "late": [None, '[1, "é"]'],
    }
    assert "needs --output" in cli_error("explain", model, "now", "--format", "parquet")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_an_interrupted_run_goes_on_and_gives_the_same_file(cli, model, corpus, seen, name):
    output = corpus.with_name(name)
    command = ["explain", model, "--input", corpus, "--batch_size", 5, "--output", output]
    with pytest.raises(SystemExit, match="130"):
        cli(*command)
    assert not output.exists()
    corpus.with_name(f".{name}.123.partial").write_text("what a kill leaves")
    cli(*command)
    assert seen == [row["text"] for row in ROWS[20:]]
    assert set(corpus.parent.iterdir()) == {corpus, output}
    resumed = output.read_bytes()
    cli(*command)
    assert output.read_bytes() == resumed and len(seen) == 30


@pytest.mark.parametrize(("change", "again"), [("row", 6), ("option", 25), ("model", 25), ("no_resume", 25)])
def test_what_changed_since_the_interruption_is_done_again(cli, model, corpus, seen, tokenizer, change, again):
    command = ["explain", model, "--input", corpus, "--batch_size", 5, "--output", corpus.with_name("out.jsonl")]
    with pytest.raises(SystemExit):
        cli(*command)
    if change == "row":
        write_jsonl(corpus, [{"text": "another", "id": 0}, *ROWS[1:]])
    if change == "model":
        save_model(classifier(tokenizer, seed=1), tokenizer, model)
    cli(*command, *{"option": ["--tree"], "no_resume": ["--no_resume"]}.get(change, []))
    assert len(seen) == again


def test_a_record_that_is_in_use_or_damaged_is_named_and_kept(tokenizer, tmp_path):
    pipeline, output = SpanExplanationPipeline(model=classifier(tokenizer), tokenizer=tokenizer), tmp_path / "out.csv"
    record = tmp_path / ".out.csv.progress"
    with recorded(pipeline, output, ""):
        with pytest.raises(InputError, match="another run is writing"), recorded(pipeline, output, ""):
            pass
        assert record.exists()
    record.write_text("This is no database, though it is long enough to be taken for one." * 9)
    with pytest.raises(InputError, match="record of this run's progress"), recorded(pipeline, output, ""):
        pass
    assert record.exists()


def test_two_processes_share_the_rows_and_write_them_in_order(cli, model, corpus, tmp_path):
    (tmp_path / "counted.py").write_text("""
import os, sys
from modeling_symneural import SpanExplanationPipeline as Pipeline
from symneural.cli import main
call = Pipeline.__call__
Pipeline.__call__ = lambda *args, **options: [row | {"rank": os.environ["RANK"]} for row in call(*args, **options)]
main()
""")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = ["--multi_gpu", "--num_processes", 2, "--main_process_ip", "127.0.0.1", "--main_process_port", port]
    flags = ["explain", model, "--input", corpus, "--batch_size", 1, "--format", "jsonl"]
    output = corpus.with_name("out.jsonl")
    command = ["-m", "accelerate.commands.launch", *launcher, tmp_path / "counted.py", *flags, "--output", output]
    done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    assert "".join(row.pop("rank") for row in rows) == "01" * 12 + "0"
    assert rows == [json.loads(line) for line in cli(*flags).splitlines()]
