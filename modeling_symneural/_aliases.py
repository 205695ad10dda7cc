"""Keep the import paths of earlier releases working. An old module leads to the modules that took its names."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def _into(old: str, new: str, modules: str) -> dict[str, str]:
    """Modules that went from one package to another, and kept their names."""
    return {f"{old}.{name}": f"{new}.{name}" for name in modules.split()}


_MODEL, _TRAINING = "modeling_symneural", "symneural.training"

# Each old path, and its successor, or several with spaces between them. A package takes its modules along. A successor
# may have moved again, so a move adds one line here and changes none.
MOVED = {
    # After the first release.
    **_into(_MODEL, "symneural", "cli data evaluation rendering training"),
    **_into(_MODEL, f"{_MODEL}.structures", "chart log_space wave_table"),
    **_into(_MODEL, f"{_MODEL}.text", "given_trees trivial_trees words"),
    **_into(_MODEL, f"{_MODEL}.backbones", "backbone configuration_backbone recurrent"),
    **_into(_MODEL, f"{_MODEL}.backbones.fast_r2d2", "configuration_fast_r2d2 modeling_fast_r2d2"),
    **_into(_MODEL, f"{_MODEL}.backbones.fast_r2d2", "composer self_supervised split_parser"),
    **_into(_MODEL, f"{_MODEL}.backbones.latent_tree", "configuration_latent_tree modeling_latent_tree"),
    **_into(_MODEL, f"{_MODEL}.backbones.latent_tree", "gumbel_tree shift_reduce tree_lstm"),
    **_into(_MODEL, f"{_MODEL}.heads", "baseline_heads decoding head objectives sentence_pairs span_prior"),
    **_into(_MODEL, f"{_MODEL}.heads", "yield_dp yield_head"),
    **_into(_MODEL, f"{_MODEL}.classifier", "configuration_symneural modeling_symneural top_down"),
    **_into(_MODEL, f"{_MODEL}.pipeline", "explanation pipeline_span_explanation"),
    **_into(_MODEL, f"{_MODEL}.hub", "checkpoint_base model_card"),
    f"{_MODEL}.forest": f"{_MODEL}.structures.forest {_MODEL}.structures.encoding",
    f"{_MODEL}.model_inputs": f"{_MODEL}.text.model_inputs {_MODEL}.text.tokenizing",
    f"{_MODEL}.leaves": f"{_MODEL}.backbones.fast_r2d2.encoder_leaves {_MODEL}.backbones.fast_r2d2.encoder_passes "
    f"{_MODEL}.backbones.embedding_leaves",
    f"{_MODEL}.cli.common": "symneural.cli.parser symneural.cli.inputs symneural.cli.output "
    "symneural.inference.loading symneural.inference.running",
    f"{_MODEL}.data.corpus": "symneural.data.corpus symneural.data.reading symneural.data.formats",
    f"{_MODEL}.data.labels": "symneural.data.labels symneural.data.label_cells",
    f"{_MODEL}.data.tables": "symneural.data.tables symneural.data.formats.grids symneural.data.formats.delimited "
    "symneural.data.formats.excel symneural.data.formats.json_files symneural.data.formats.hub_datasets",
    f"{_MODEL}.data.tagged": "symneural.data.formats.tagged",
    # After the second.
    "symneural.model_code": _MODEL,
    **_into(_TRAINING, f"{_TRAINING}.continuing", "made_up_texts rehearsal"),
    **_into(_TRAINING, f"{_TRAINING}.loop", "cache_replay token_budget trainers"),
    **_into(_TRAINING, f"{_TRAINING}.models", "adapters building leaf_sources loading presets"),
    **_into(_TRAINING, f"{_TRAINING}.pretraining", "conversion"),
    **_into(_TRAINING, f"{_TRAINING}.recipes", "fixed_pairs prior_callback recipe"),
    **_into(_TRAINING, f"{_TRAINING}.runs", "classification run scoring sources span_rows task"),
    **_into(_TRAINING, f"{_TRAINING}.storage", "checkpoints output_folder saving uploads"),
    **_into(_TRAINING, f"{_TRAINING}.teaching", "taught_rows teacher teacher_answers"),
    **_into(f"{_MODEL}.heads", f"{_MODEL}.legacy", "additive additive_scores"),
    **_into(f"{_MODEL}.text", f"{_MODEL}.legacy", "word_classes"),
    **_into("symneural.data", "symneural.data.labelling", "gold label_cells labels printed spans"),
    f"{_MODEL}.hub.endpoint_files": f"{_MODEL}.hub.checkpoint_files",
    f"{_TRAINING}.probe": f"{_TRAINING}.recipes.regression",
    **{f"{_TRAINING}.{name}": f"{_TRAINING}.recipes.recipe" for name in ("span_length", "threshold")},
}


def _successors(module: str) -> list[str]:
    """The modules that hold the names of an old one; none if there was no such module."""
    if module in MOVED:
        return MOVED[module].split()
    package, _, name = module.rpartition(".")
    inside = [f"{new}.{name}" for new in _successors(package) if _is_package(new)] if package else []
    return [new for new in inside if find_spec(new)]


def _is_package(module: str) -> bool:
    spec = find_spec(module)
    return spec is not None and spec.submodule_search_locations is not None


def attribute(package: str, name: str) -> ModuleType:
    """An old module as an attribute of its package."""
    if name.startswith("__") or not _successors(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")


class _OldModule(ModuleType):
    """A package, or a module that was split: it reads and writes the attributes of its successors."""

    def _modules(self) -> list[ModuleType]:
        return [import_module(name) for name in _successors(self.__name__)]

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_")]
        holder = next((module for module in self._modules() if name in dir(module)), None)
        if holder is None or name == "__path__":
            return attribute(self.__name__, name)
        return getattr(holder, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        elif not isinstance(value, ModuleType):  # a submodule must not hide a function, as `cli.main` would
            for module in [module for module in self._modules() if hasattr(module, name)] or self._modules():
                setattr(module, name, value)

    def __dir__(self) -> list[str]:
        return sorted({name for module in self._modules() for name in dir(module)})


class _Finder:
    """Answers for the old modules, after the ordinary finders have found no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (successors := _successors(name)):
            return None
        return ModuleSpec(name, self, is_package=_is_package(successors[0]))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        first, *others = _successors(module.__name__)
        if not others and not hasattr(module, "__path__"):
            sys.modules[module.__name__] = import_module(first)


def install() -> None:
    sys.meta_path.append(_Finder())
