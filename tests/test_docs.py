"""The manual agrees with the stored results and the code, and its links lead somewhere."""

import ast
import re
from pathlib import Path

import pytest

from benchmarks import tables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "MODEL_CARD.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_tables_are_those_of_the_stored_results():
    pages = [page.read_text(encoding="utf-8") for page in tables.PAGES]
    assert set(re.findall(r"<!-- table (\w+) -->", "".join(pages))) == set(tables.TABLES)
    assert [tables.filled(page) for page in pages] == pages, "run python -m benchmarks.tables"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    listed = {docs / path for path in re.findall(r"\]\((\w[^)]*)\)", (docs / "README.md").read_text(encoding="utf-8"))}
    assert listed == set(docs.rglob("*.md")) - {docs / "README.md"}


def test_the_page_of_the_api_has_all_declared_names():
    declared = {"symneural.serving.app": {"create_app"}, "symneural.evaluation.span_f1": {"SpanF1"}}
    for path in (path for package in ROOT.glob("*symneural") for path in package.rglob("__init__.py")):
        if names := re.search(r"^__all__ = (\[.*?\])", path.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL):
            declared[".".join(path.parent.relative_to(ROOT).parts)] = set(ast.literal_eval(names[1]))
    table = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8").partition("## All public names")[2]
    rows = [re.findall(r"`([\w.]+)`", line) for line in table.splitlines() if line.startswith("| `")]
    assert {module: set(names) for module, *names in rows} == declared
