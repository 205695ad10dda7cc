"""Programs that were written against an earlier release keep working."""

import importlib
import inspect
import json
from functools import reduce
from pathlib import Path

import pytest
from surface import flags_of

import symneural
from symneural.cli import main

HERE = Path(__file__).parent
NAMES = json.loads((HERE / "v3.json").read_text())
FLAGS = NAMES.pop("flags")
CHANGELOG = (HERE.parent.parent / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", NAMES)
def test_modules_their_names_and_their_parameters_stay(path):
    module = importlib.import_module(path)
    for name, old in NAMES[path].items():
        value = reduce(getattr, name.split("."), module)
        if old:
            now = inspect.signature(value).parameters
            old = [word for word in old if word in now or f"`{word}`" not in CHANGELOG]
            assert set(old) - {"args", "kwargs", "_"} <= set(now), name
            positional = [key for key in now if key in old and now[key].kind == now[key].POSITIONAL_OR_KEYWORD]
            assert positional == old[: len(positional)] == [key for key in now if key != "self"][: len(positional)], (
                name
            )


@pytest.mark.parametrize("command", FLAGS)
def test_flags_stay(command):
    gone = set(FLAGS[command]) - set(flags_of(main, command))
    assert all(f"`--{flag.removeprefix('no_')}" in CHANGELOG for flag in gone), "a flag that goes needs an upgrade step"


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


@pytest.mark.parametrize("release", ["v2", "v3"])
def test_an_old_export_answers_as_it_did(release):
    stored = json.loads((HERE / f"{release}_export.json").read_text())
    texts = [result["text"] for result in stored["results"]]
    assert_still_there(symneural.load(HERE / f"{release}_export")(texts, **stored["options"]), stored["results"])
