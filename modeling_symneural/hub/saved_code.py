"""Write the model code into a checkpoint. Transformers loads only flat folders, so the source is flattened."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

_RELATIVE_IMPORT = re.compile(r"^( *)from \.+(?:\w+\.)*(\w+) import", re.MULTILINE)
_ENTRY_PREFIXES = ("configuration_", "modeling_", "pipeline_", "tokenization_")  # the files that an `auto_map` names
_DIRECT_IMPORTS = "\n\nif False:  # Transformers 5.0 copies only the files that are named here\n"


@cache
def _flat_sources() -> dict[str, str]:
    """Each module's text under its bare name, from the installed package or from the flat copy that is running."""
    folder = Path(__file__).parent
    paths = folder.parent.glob("*/**/*.py") if __package__ == "modeling_symneural.hub" else folder.glob("*.py")
    texts = {path.stem: path.read_text(encoding="utf-8").partition(_DIRECT_IMPORTS)[0] for path in paths}
    return {name: _RELATIVE_IMPORT.sub(r"\1from .\2 import", text) for name, text in texts.items()}


def _needed_by(entries: Iterable[str]) -> set[str]:
    """These modules, and all that they import directly or in turn."""
    found, pending = set(), list(entries)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += [imported for _, imported in _RELATIVE_IMPORT.findall(_flat_sources()[name])]
    return found


def code_names() -> set[str]:
    """The files that saving any model may write."""
    return {f"{name}.py" for name in _flat_sources()}


def saved_code_in(folder: Path) -> set[str]:
    """The code that any release saved in a folder: the files that an `auto_map` can name, and all that they import."""
    found, pending = set(), [name for name in code_names() if name.startswith(_ENTRY_PREFIXES)]
    while pending:
        if (name := pending.pop()) not in found and (folder / name).is_file():
            found.add(name)
            text = (folder / name).read_text(encoding="utf-8", errors="replace")
            pending += [f"{imported}.py" for _, imported in _RELATIVE_IMPORT.findall(text)]
    return found


def save_code(classes: Iterable[str], folder: Path, also: Sequence[str] = ()) -> None:
    """Write the files that these classes need, which are named as in an `auto_map`, and `also` those modules."""
    needed = _needed_by([*(reference.partition(".")[0] for reference in classes), *also])
    others = {path.name for path in folder.glob("*.py")} - saved_code_in(folder)
    if taken := sorted(others & {f"{name}.py" for name in needed}):
        raise FileExistsError(f"The model's code would overwrite {', '.join(taken)} in {folder}. Use another folder.")
    # The entries come first, so that the files of a save that is cut short are known as ours.
    for name in sorted(needed, key=lambda name: not name.startswith(_ENTRY_PREFIXES)):
        text = _flat_sources()[name]
        if name.startswith(_ENTRY_PREFIXES):
            imported = sorted(_needed_by([name, *also]) - {name})
            text += _DIRECT_IMPORTS + "".join(f"    from .{other} import __doc__\n" for other in imported)
        (folder / f"{name}.py").write_text(text, encoding="utf-8")
