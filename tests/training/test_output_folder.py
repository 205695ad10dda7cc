"""What a run does to its folder: the user's files stay, other runs stay out, and no text of the data gets in."""

import json
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny import classifier, new_requests, request_rows, write_jsonl

import symneural
from symneural.cli import main
from symneural.data import InputError
from symneural.training import save_model
from symneural.training.storage.locking import locked

TESTS = Path(__file__).parents[1]


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "name",
    [
        "results.py",
        "words.py",
        "config.json",
        "tokenizer.json",
        "model.safetensors",
        "all_results.json",
        "predictions.jsonl",
        "checkpoint-3/notes.txt",
        "checkpoint-3-best/optimizer.pt",
    ],
)
@pytest.mark.parametrize("command", ["train", "pretrain"])
def test_a_file_of_the_users_stops_a_run_before_it_reads_anything(cli_error, tmp_path, command, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    before = contents(tmp_path)
    message = cli_error(command, "--train_file", "missing.csv", "--output_dir", tmp_path, "--overwrite_output_dir")
    assert f"has {name.partition('/')[0]}, which this run would overwrite" in message
    assert contents(tmp_path) == before


def test_no_other_way_to_save_overwrites_a_users_code(tokenizer, cli_error, tmp_path):
    folder = shutil.copytree(TESTS / "checkpoints/v3/reasons", tmp_path / "model")
    (folder / "words.py").write_text("mine")
    before, model = contents(folder), classifier(tokenizer)
    assert "words.py" in cli_error("tune", folder, "--data", "missing.csv")
    assert "words.py" in cli_error("convert", "missing", folder, "--overwrite")
    with pytest.raises(InputError, match="words.py"):
        save_model(model, tokenizer, folder)
    assert contents(folder) == before
    with pytest.raises(FileExistsError, match="words.py"):
        model.save_pretrained(folder)
    assert contents(folder) == before


def test_an_export_replaces_only_its_own_files(cli, cli_error, trained, tmp_path):
    folder = shutil.copytree(TESTS / "released/v2_export", tmp_path / "out")
    for name in ("mine.onnx", "familiarity.npz"):
        (folder / name).write_text("mine")
    before, data = contents(folder), write_jsonl(tmp_path / "rows.jsonl", request_rows(2))
    assert "familiarity.npz" in cli_error("export", trained, folder, "--overwrite", "--data", data)
    assert contents(folder) == before
    (folder / "familiarity.npz").unlink()
    cli("export", trained, folder, "--overwrite", "--data", data)
    assert (folder / "mine.onnx").read_text() == "mine" and symneural.load(folder)("now")["novelty"] is not None


@pytest.mark.parametrize("version", ["v1/encoder_leaves", "v2/additive", "v3/reasons"])
def test_an_old_checkpoint_is_tuned_in_place(cli, tmp_path, version):
    folder = shutil.copytree(TESTS / "checkpoints" / version, tmp_path / "model")
    rows = [{"text": f"play {name}", "label": name} for name in symneural.load(folder).model.config.label_names]
    report = json.loads(cli("tune", folder, "--data", write_jsonl(tmp_path / "rows.jsonl", rows), "--json"))
    assert symneural.load(folder).model.config.logit_temperature == report["logit_temperature"]


def test_the_code_of_an_earlier_release_goes_with_its_damaged_model(tokenizer, tmp_path):
    (tmp_path / "modeling_symneural.py").write_text("from .words import x\nfrom .gone_since import y\n")
    for name in ("words.py", "gone_since.py", "config.json", "model.safetensors", "mine.py"):
        (tmp_path / name).write_text("old")
    save_model(classifier(tokenizer), tokenizer, tmp_path)
    assert [path.name for path in tmp_path.iterdir() if path.read_bytes() == b"old"] == ["mine.py"]


def test_scoring_twice_into_one_folder_keeps_both_scores(trained, cli, tmp_path):
    data = write_jsonl(tmp_path / "rows.jsonl", request_rows(4))
    for flags in (["--do_predict", "--test_file"], ["--do_eval", "--validation_file"], ["--do_predict", "--test_file"]):
        cli("train", "--model_name_or_path", trained, "--output_dir", tmp_path, *flags, data)
    assert {"eval_rows", "predict_rows"} <= json.loads((tmp_path / "all_results.json").read_text()).keys()


@contextmanager
def another_run(folder):
    inside, done = threading.Event(), threading.Event()

    def run():
        with locked(folder):
            inside.set()
            done.wait()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        assert inside.wait(30)
        yield
    finally:
        done.set()
        thread.join()


def test_a_second_run_is_refused_at_once(trained, cli_error, tmp_path):
    folder = tmp_path / "new" / "out"
    with another_run(folder):
        for argv in (
            ["train", "--train_file", "missing.csv", "--output_dir"],
            ["pretrain", "--train_file", "missing.txt", "--output_dir"],
            ["tune", trained, "--data", "missing.csv", "--output_dir"],
            ["export", trained],
        ):
            assert f"Another run is writing to {folder}" in cli_error(*argv, folder)
    assert not any(tmp_path.iterdir())


NAMES = "qzorb vwexl"


@pytest.fixture(scope="module")
def shared_files(encoder_folder, tmp_path_factory):
    """All files of a model's folder, its checkpoint and its export. A push uploads some of the first."""
    folder = tmp_path_factory.mktemp("shared")
    rows = [{"text": f"{row['text']} {NAMES}", "labels": row["labels"]} for row in new_requests(60)]
    flags = {"model_name_or_path": encoder_folder, "max_steps": 1, "disable_tqdm": True}
    symneural.train(rows[:40], rows[40:], test_data=rows, output_dir=folder / "model", **flags)
    data = write_jsonl(tmp_path_factory.mktemp("data") / "rows.jsonl", rows[:2])
    main(["export", str(folder / "model"), str(folder / "export"), "--data", str(data)])
    return [path for path in folder.rglob("*") if path.is_file()]


def test_what_is_shared_holds_no_text_of_the_data(shared_files):
    assert {"predictions.jsonl", "README.md", "familiarity.npz", "optimizer.pt"} <= {path.name for path in shared_files}
    words = [word.encode(encoding) for word in NAMES.split() for encoding in ("utf-8", "utf-16-le", "utf-32-le")]
    assert [path.name for path in shared_files if any(word in path.read_bytes().lower() for word in words)] == []


def numbers_in(value):
    if isinstance(value, dict | list):
        return [n for item in (value.values() if isinstance(value, dict) else value) for n in numbers_in(item)]
    return [value] if isinstance(value, int | float) else []


def stored_numbers(path):
    """Each list of numbers that the file holds."""
    if path.suffix in (".safetensors", ".npz"):
        return [array.ravel() for array in (np.load if path.suffix == ".npz" else load_file)(path).values()]
    return [np.array(numbers_in(json.loads(path.read_bytes())))] if path.suffix == ".json" else []


def test_what_is_shared_holds_no_token_ids_of_the_data(shared_files, tokenizer):
    ids = tokenizer(NAMES.split()[0], add_special_tokens=False)["input_ids"]
    arrays = [(path.name, array) for path in shared_files for array in stored_numbers(path) if len(array) >= len(ids)]
    windows = np.lib.stride_tricks.sliding_window_view
    assert len(ids) > 3 and len(arrays) > 20
    assert [name for name, array in arrays if (windows(array, len(ids)) == ids).all(1).any()] == []
