"""The manual's Python runs as it is written, with a tiny encoder in place of the Hub's."""

import re
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from tiny import request_rows

import symneural
from symneural.cli import main
from symneural.training import build_classifier

ROOT = Path(__file__).parent.parent
FRAME = pd.DataFrame(request_rows(24))
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))) if "```python" in page.read_text("utf-8")
]

pytestmark = pytest.mark.filterwarnings("ignore:the decoded labels fit", "ignore:nearly every word")


@pytest.fixture
def names(encoder_folder, tmp_path, monkeypatch):
    """What the pages take as given: some data, and a model in the folder `out`."""
    sizes = {"hidden_size": 32, "intermediate_size": 32, "parser_hidden_size": 8}
    tiny = {"model_name_or_path": encoder_folder, "config_overrides": sizes, "max_steps": 2, "word_bonus": 0}
    train = partial(symneural.train, overwrite_output_dir=True, **tiny)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(symneural, "train", train, raising=False)
    monkeypatch.setattr("symneural.estimator.train", lambda data, **flags: train(data, **flags | tiny))
    monkeypatch.setattr(
        "symneural.training.build_classifier", lambda _, *a, **k: build_classifier(str(encoder_folder), *a, **k)
    )
    FRAME.to_csv("reviews.csv", index=False)
    explain, texts = train(FRAME, output_dir="out"), list(FRAME["text"][:8])
    results = explain(texts)
    data = {"frame": FRAME, "dev": FRAME, "test": FRAME, "texts": texts, "labels": ["a", "b"] * 4}
    return data | {"explain": explain, "results": results, "gold_spans": [result["spans"] for result in results]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_snippets_run(page, names):
    # This package's classes stand in for the folder's copy, which would stay registered for the other tests.
    snippets = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert snippets
    if page.name == "deploy.md":
        main(["export", "out", "shipped"])
    for snippet in snippets:
        exec(snippet.replace(", trust_remote_code=True", ""), names)
