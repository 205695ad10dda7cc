"""The tutorial's steps run as they are written, with a tiny encoder in place of the Hub's."""

import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

TUTORIAL = (Path(__file__).parent.parent / "docs/tutorial.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.partition("\n## ")[2], re.DOTALL)


@pytest.mark.filterwarnings("ignore:the decoded labels fit", "ignore:nearly every word")
def test_the_tutorial(cli, tiny_flags, encoder_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    apps, names, printed = [], {}, {}
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(
        "symneural.serving.server.create_server", lambda app: SimpleNamespace(run=lambda _: apps.append(app))
    )
    added = {
        "train": [*tiny_flags, "--max_steps", 2],
        "audit": ["--model_name_or_path", encoder_folder],
        "serve": ["--port", 0],
    }
    for language, code in BLOCKS:
        if language == "python":
            exec(code, names)
        for program, first, *rest in map(shlex.split, code.splitlines() if language == "sh" else ()):
            if program == "curl":
                with TestClient(apps[0]) as client:
                    answer = client.post("/", json=json.loads(rest[-1])).json()
            else:
                assert program == "symneural"
                printed[first] = cli(first, *rest, *added.get(first, ()))

    assert re.search(r"- Sent from my phone +ride +ending +23 ", printed["audit"])
    assert printed["compare"].startswith("Of 62 rows") and Path("report.html").is_file()
    assert "What stands out" in Path("themes.html").read_text(encoding="utf-8")
    shown = json.loads(next(code for language, code in BLOCKS if language == "json"))
    assert answer.keys() == shown.keys() and answer["text"] == shown["text"]
    assert all(span["end"] <= len("Play some blues") for span in answer["spans"])
