"""The two recipes: `reasons` finds the phrases behind the labels, and `values` the values of slots.

Whatever a recipe takes from the data, it takes smoothly. A flag always has the last word.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig

from ...data import Corpus, InputError
from ..models.configuring import Start, unread_by_reasons
from ..rows.task import Task
from .slot_data import is_slot_data

_SLOT_LAYERS = 2  # higher layers blur a slot's edges, and cost more
# The settings that only one recipe reads. Those of the first line also select theirs.
_PRIORS = ("length_prior", "word_prior", "exclusive", "label_group_size", "top_down_layers")
_ONLY_VALUES = (*_PRIORS, "chart_sum", "ramp_priors", "word_bonus")
_ONLY_REASONS = ("unit", "evidence_scale", "background_label", "at_most_one_label")

_UPDATES_PER_ROOT_ROW, _MOST_TOKENS = 4.0, 700_000


@dataclass(frozen=True)
class Recipe:
    """The choices for one run. The defaults are those of the paper's objectives.

    Attributes:
        summary: The choices and their reason, in words.
        settings: Config settings, which the flags override.
        fits_head: Fit the head on the frozen encoder first; see `head_fitting`.
        extends_head: The same for a trained head that gets new labels.
        tunes_encoder: Train the leaf encoder's upper layers, although the config freezes it.
        updates: About how many updates to train for, within `epochs` and, past the least of those, `most_tokens`.
        unused: The settings that the user gave, and that have no effect in this recipe.
    """

    summary: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    leaf_layers: int | None = None
    fits_head: bool = False
    extends_head: bool = False
    tunes_encoder: bool = False
    updates: float = 900
    epochs: tuple[float, float] = (2, 30)
    most_tokens: float | None = None
    unused: tuple[str, ...] = ()

    def epochs_for(self, rows: int, batch_size: int, tokens: int = 0) -> float:
        least, most = self.epochs
        wanted = self.updates / math.ceil(rows / batch_size)
        if self.most_tokens is None:
            return max(min(round(wanted), most), least)
        return round(max(min(wanted, most, self.most_tokens / max(tokens, 1)), least), 2)


def _choice(start: Start, train: Corpus, name: str | None, flags: Mapping[str, Any]) -> tuple[str | None, str]:
    """The recipe and why; `None` where a preset, a checkpoint or another head goes its own way."""
    objective = flags.get("objective")
    implied = objective and {"reasons": "reasons", "conditional": None}.get(objective, "values")
    if name and implied and name != implied:
        raise InputError(f"--objective {objective} belongs to --recipe {implied}, not to --recipe {name}.")
    if (head := flags.get("head", start.config.head)) != "yield":
        if name:
            raise InputError(f"--recipe needs the head 'yield', not {head!r}, which pairs of texts take too.")
        return None, ""
    if name or implied:
        keeps_its_own = not name and start.config.objective == objective != "reasons"
        return (None if keeps_its_own else name or implied), "as asked"
    if not start.config.gives_reasons:
        return None, ""
    if start.classifier:
        return "reasons", "as the model has"
    if named := [setting for setting in _PRIORS if setting in flags]:
        return "values", f"since {named[0]} is a setting of it"
    if is_slot_data(train.examples):
        return "values", "for short texts with several labels each, as slot data has"
    return "reasons", "the default"


def _values(start: Start, why: str, flags: Mapping[str, Any]) -> Recipe:
    """The preset `fast`, on the encoder that was asked for. One that is fine-tuned keeps its depth."""
    summary = f"Recipe 'values', {why}: one span for each label. --recipe reasons finds the phrases behind the labels."
    backbone, settings = start.config.backbone_config, {"objective": flags.get("objective", "grouped")}
    unused = tuple(name for name in _ONLY_REASONS if name in flags)
    if start.config.gives_reasons:
        settings["word_bonus"] = 0.0
    if not start.config.gives_reasons or start.saved:
        return Recipe(summary, settings, unused=unused)
    frozen = backbone.contextual_leaves and backbone.freeze_leaf_encoder
    layers = min(backbone.leaf_encoder_config["num_hidden_layers"], _SLOT_LAYERS) if frozen else None
    return Recipe(summary, settings | {"leaf_taps": 1}, layers, unused=unused)


def _reasons(start: Start, train: Corpus, task: Task, why: str, flags: Mapping[str, Any]) -> Recipe:
    summary = f"Recipe 'reasons', {why}: spans are the phrases behind the labels. --recipe values finds slot values."
    unused = (*(name for name in _ONLY_VALUES if name in flags), *unread_by_reasons(flags))
    exclusive = task.nothing_label is not None or (start.classifier is not None and start.config.at_most_one_label)
    settings: dict[str, Any] = {"objective": "reasons", "at_most_one_label": exclusive and not train.multi_label}
    old_labels = set(start.config.label_names if start.classifier and start.config.gives_reasons else ())
    can_fit = start.config.reads_phrases or not old_labels  # an older kind of head only trains
    shared = old_labels.intersection(task.labels)
    if not start.config.gives_reasons:
        settings |= {"evidence_scale": SymNeuralConfig().evidence_scale, "decoding": "consistent", "top_down_layers": 0}
    return Recipe(
        summary,
        settings,
        fits_head=can_fit and not shared,
        extends_head=can_fit and 0 < len(shared) < len(task.labels),
        tunes_encoder=start.config.backbone_config.contextual_leaves and not flags.get("freeze_leaf_encoder"),
        updates=_UPDATES_PER_ROOT_ROW * math.sqrt(len(train.examples)),
        epochs=(1, 30),
        most_tokens=_MOST_TOKENS,
        unused=unused,
    )


def choose_recipe(start: Start, train: Corpus, task: Task, flags: Mapping[str, Any], name: str | None = None) -> Recipe:
    """`flags` are the settings that the user gave, and `name` is the recipe if they named one."""
    name, why = _choice(start, train, name, flags)
    if name == "reasons":
        return _reasons(start, train, task, why, flags)
    if name == "values":
        return _values(start, why, flags)
    if start.config.objective != "conditional":
        return Recipe()
    # A checkpoint of format version 2 keeps its loss. Its additive head takes no row with several labels.
    settings = {"exclusive": "none", "at_most_one_label": False} if train.multi_label else {}
    unused = tuple(name for name in _PRIORS if name in flags and start.config.method == "additive" and not settings)
    return Recipe(settings=settings, updates=400, epochs=(1, 30), unused=unused)
