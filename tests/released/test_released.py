"""Programs that were written against an earlier release keep working."""

import importlib
import inspect
import json
import pickle
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest
from surface import flags_of

import symneural
from symneural.cli import main

SECOND_NAME = "symneural.model_code"
HERE = Path(__file__).parent
NAMES = {release: json.loads((HERE / f"{release}.json").read_text()) for release in ("v1", "v2")}
FLAGS = {release: names.pop("flags") for release, names in NAMES.items()}


@pytest.mark.parametrize(("release", "path"), [(release, path) for release in NAMES for path in NAMES[release]])
def test_modules_their_names_and_their_parameters_stay(release, path):
    module = importlib.import_module(path)
    for name, old in NAMES[release][path].items():
        value = reduce(getattr, name.split("."), module)
        if old:
            now = inspect.signature(value).parameters
            assert set(old) - {"args", "kwargs", "_"} <= set(now), name
            positional = [key for key in now if key in old and now[key].kind == now[key].POSITIONAL_OR_KEYWORD]
            assert positional == old[: len(positional)] == [key for key in now if key != "self"][: len(positional)], (
                name
            )


def test_the_model_code_answers_to_its_second_name_and_is_not_imported_again():
    for path in NAMES["v2"]:
        if path.startswith("modeling_symneural."):
            first, second = map(importlib.import_module, (path, path.replace("modeling_symneural", SECOND_NAME, 1)))
            assert all(getattr(second, name) is getattr(first, name) for name in dir(first) if name[0].isupper()), path


@pytest.mark.parametrize("command", FLAGS["v2"])
def test_flags_stay(command):
    assert {flag for flags in FLAGS.values() for flag in flags.get(command, ())} <= set(flags_of(main, command))


def assert_still_there(found, stored):
    """All that was stored is in the result, which may have gained fields."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_still_there(found[key], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_still_there(*pair)
    else:
        assert found == pytest.approx(stored, abs=1e-4)


def test_an_export_of_the_second_release_answers_as_it_did():
    stored = json.loads((HERE / "v2_export.json").read_text())
    results = symneural.load(HERE / "v2_export")([result["text"] for result in stored["results"]], **stored["options"])
    assert_still_there(results, stored["results"])


def test_a_script_of_the_first_release_runs(tiny_flags, requests_file, tmp_path):
    script = [sys.executable, HERE / "v1_script.txt", HERE.parent / "checkpoints/v1", requests_file, *tiny_flags]
    done = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.endswith("all done\n")


def test_old_pickles_and_patches_reach_the_new_modules(monkeypatch):
    from symneural.data import ReadOptions

    assert pickle.loads(b"cmodeling_symneural.data.options\nReadOptions\n.") is ReadOptions
    monkeypatch.setattr("modeling_symneural.decoding.MAX_TRACKED_LABELS", 1)
    assert sys.modules["modeling_symneural.heads.decoding"].MAX_TRACKED_LABELS == 1


def test_a_module_that_moved_twice_is_one_module():
    from symneural import training
    from symneural.training.models import presets

    assert importlib.import_module("modeling_symneural.training.presets") is training.presets is presets


def test_a_module_that_never_was_is_not_found():
    for name in ("modeling_symneural.nothing", "modeling_symneural.data.nothing", "symneural.model_code.nothing"):
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module(name)
