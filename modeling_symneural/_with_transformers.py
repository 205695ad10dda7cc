"""Register the classes as soon as Transformers is imported, without being the one to import it.

An ordinary post-import hook would come too early where one of our own modules imports Transformers: that module is
then half run, and its classes do not exist yet. So our modules are watched too, and the outermost import registers.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_REGISTRATION = "modeling_symneural._registration"
_running: set[str] = set()  # the watched modules whose import has begun and not ended


def register() -> ModuleType | None:
    """The module that holds the registered classes. Without torch there are none."""
    if _REGISTRATION in sys.modules or (find_spec("torch") and find_spec("transformers")):
        return import_module(_REGISTRATION)
    return None


def _register_if_due() -> None:
    if sys.modules.get("transformers") and not _running and _REGISTRATION not in sys.modules:
        register()


class _WatchedLoader:
    """Stands in for a module's own loader until the module is run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        _running.add(module.__name__)
        try:
            self._loader.exec_module(module)
        finally:
            _running.discard(module.__name__)
        _register_if_due()


class _Watcher:
    """Lets the other finders find a module, and watches its loader."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if _REGISTRATION in sys.modules or not (name == "transformers" or name.startswith("modeling_symneural.")):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                spec.loader = spec.loader and _WatchedLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Watcher())
    _register_if_due()
