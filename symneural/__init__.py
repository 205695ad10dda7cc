"""Text classifiers that explain themselves: the Python API and the command. Torch is imported when a job needs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from modeling_symneural import __version__ as __version__

if TYPE_CHECKING:
    from .api import evaluate, load, show, train, tune
    from .auditing import audit
    from .comparing import compare
    from .estimator import SymNeuralClassifier
    from .messages import ModelWarning
    from .mining import mine
    from .ruling import rules
    from .theming import themes

__all__ = [
    "ModelWarning",
    "SymNeuralClassifier",
    "audit",
    "compare",
    "evaluate",
    "load",
    "mine",
    "rules",
    "show",
    "themes",
    "train",
    "tune",
]
_HOMES = {
    "ModelWarning": ".messages",
    "SymNeuralClassifier": ".estimator",
    "audit": ".auditing",
    "compare": ".comparing",
    "mine": ".mining",
    "rules": ".ruling",
    "themes": ".theming",
}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, as scikit-learn alone takes a second."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".api"), __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
