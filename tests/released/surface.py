"""List what a program may use of the checkout in the working directory: modules, names, their parameters, and flags.

python tests/released/surface.py > tests/released/NAME.json

The names are those that docs/reference/api.md lists.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
from pathlib import Path

API_PAGE = Path("docs/reference/api.md")
PACKAGES = ("modeling_symneural", "symneural")


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def code_in_docs():
    pages = [*Path().glob("*.md"), *Path("docs").rglob("*.md")]
    return " ".join(code for page in pages for code in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL))


def members(kind, code):
    """The class's own attributes, and those of its bases in these packages, as far as the docs name them."""
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] in PACKAGES]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    return sorted(names & set(re.findall(r"\w+", code)))


def names_of(module, names, code):
    """Each declared name, with its parameters if it has any."""
    found = {}
    for name in names:
        value = getattr(module, name)
        found[name] = parameters(value) if inspect.isfunction(value) else []
        if inspect.isclass(value):
            found[name] = parameters(value.__init__) if "__init__" in vars(value) else []
            for member in members(value, code):
                item = getattr(value, member)
                found[f"{name}.{member}"] = parameters(item) if inspect.isfunction(item) else []
    return found


def flags_of(main, command):
    """The flags of a command, without those of `TrainingArguments`."""
    from transformers import TrainingArguments

    for flag in ("--help_all", "--help"):
        text = io.StringIO()
        with contextlib.redirect_stdout(text), contextlib.redirect_stderr(io.StringIO()):  # noqa: SIM117
            with contextlib.suppress(SystemExit):
                main([command, flag])
        if flags := set(re.findall(r"^  (?:-h, )?--(\w+)", text.getvalue(), re.MULTILINE)):
            stock = TrainingArguments.__dataclass_fields__
            return sorted(name for name in flags if name.removeprefix("no_") not in stock)
    return []


if __name__ == "__main__":
    rows = [re.findall(r"`([\w.]+)`", line) for line in API_PAGE.read_text().partition("## All public")[2].splitlines()]
    code = code_in_docs()
    surface = {path: names_of(importlib.import_module(path), names, code) for path, *names in filter(None, rows)}
    cli = importlib.import_module("symneural.cli.main")
    surface["flags"] = {command: flags_of(cli.main, command) for command in cli.COMMANDS}
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in surface.items()) + "\n}")
