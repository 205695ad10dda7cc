"""An installation from a wheel or a git URL holds all that the commands need."""

import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as one commit, which leaves out what .gitignore names."""
    source = tmp_path / "source"
    at_top = shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "*.egg-info", "out", "runs", "demo-model")
    shutil.copytree(ROOT, source, ignore=lambda folder, names: at_top(folder, names) if Path(folder) == ROOT else ())
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--all"], [*identity, "commit", "--message", "All"]):
        run("git", *command, cwd=source)
    return source


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_and_the_report_run_outside_the_checkout(source, repository, tiny_flags, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, cwd=tmp_path)
        requirement = next(tmp_path.glob("symneural-*.whl"))
    # The new environment borrows this one's libraries. A path in a .pth file does not bring editable installs along.
    venv.create(tmp_path / "env", symlinks=True)
    python, packages = tmp_path / "env/bin/python", next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=tmp_path)
    shutil.rmtree(repository)

    report = "import symneural.rendering as r; assert 'Label tree' in r.render_html([]); print(r.__file__)"
    assert Path(run(python, "-c", report, cwd=tmp_path)).is_relative_to(packages)
    shown = run(tmp_path / "env/bin/symneural", "demo", "--max_steps", 2, *tiny_flags, cwd=tmp_path)
    assert "Book a table, then play some jazz" in shown
