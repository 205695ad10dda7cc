"""The named configurations in hub_configs/."""

from pathlib import Path

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig

from ...data import InputError

_PACKAGE = Path(__file__).parents[2]
# Inside the package once it is installed, and beside it in a checkout.
_FOLDER = _PACKAGE / "hub_configs" if (_PACKAGE / "hub_configs").is_dir() else _PACKAGE.parent / "hub_configs"


def preset_names() -> list[str]:
    return sorted(path.parent.name for path in _FOLDER.glob("*/config.json"))


def load_preset(name: str) -> SymNeuralConfig:
    """A preset's config. Its `backbone_config.source_model` names the Hub model that has its tokenizer.

    Before a model is made from it, `backbone_config.set_vocabulary(tokenizer)` must record how that tokenizer's pieces
    make words. `build_classifier` does so.
    """
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}. The presets are: {', '.join(preset_names())}.")
    return SymNeuralConfig.from_json_file(_FOLDER / name / "config.json")
