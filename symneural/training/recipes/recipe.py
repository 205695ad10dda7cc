"""What a run takes from its data: the loss, the leaves, the start of the head, and the length of training.

It applies to a new model whose preset has the objective "conditional". A flag always has the last word.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...data import Corpus
from ..models.building import Start
from ..runs.task import LabelledRows, Task

# Slot data names several things in each short text. The slot sets in the benchmarks have 2 labels a row or more, and
# one in every 7 words or fewer. Emotions and aspects have under 1 a row.
_SLOT_LABELS_PER_ROW, _SLOT_LABELS_PER_WORD = 1.25, 0.08
_SLOT_LAYERS = 2  # higher layers blur a slot's edges, and cost more
# With fewer rows for each class, or more words in a text, a regression beats a head that starts from nothing.
_FEW_ROWS_PER_CLASS, _LONG_TEXT = 200, 30
# An additive head has no use for these, so a run that names one asks for the loss that has.
_GROUPED_SETTINGS = ("length_prior", "word_prior", "exclusive", "label_group_size")
_EVERYDAY = {"window_size": 2, "leaf_dropout_prob": 0.3}  # on such data a wider window only costs time
_NEAR_REGRESSION = {"word_cost": 0.7, "span_cost": 0.7}  # low, so that weak evidence adds up as it does there
_SEVERAL_LABELS = _EVERYDAY | {"exclusive": "none"}  # people say a thing twice
_QUICK_RATE, _SEVERAL_RATE = 3e-3, 2e-3  # these heads start from nothing, and have few updates
_MOST_TOKENS = 1_400_000  # in all epochs together, unless one has more


@dataclass(frozen=True)
class Recipe:
    """The choices for one run. The defaults are those of the paper's objectives.

    Attributes:
        summary: The choices and their reason, in words.
        settings: Config settings, which the flags override.
        regression: Start the head from a logistic regression.
        updates: About how many updates to train for, within `epochs`.
        learning_rate: In place of the trainer's default.
    """

    summary: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    leaf_layers: int | None = None
    regression: bool = False
    updates: int = 900
    epochs: tuple[int, int] = (2, 30)
    learning_rate: float | None = None

    def epochs_for(self, rows: int, batch_size: int, tokens: int = 0) -> int:
        least, most = self.epochs
        if tokens and least == 1:
            most = min(most, _MOST_TOKENS // tokens)
        return max(min(round(self.updates / math.ceil(rows / batch_size)), most), least)


def _is_slot_data(train: Corpus) -> bool:
    labels = sum(len(example.labels or ()) for example in train.examples)
    words = sum(len(example.text.split()) for example in train.examples)
    return labels >= _SLOT_LABELS_PER_ROW * len(train.examples) and labels >= _SLOT_LABELS_PER_WORD * words


def _continued(start: Start, one_label: bool) -> Recipe:
    """A classifier keeps its recipe, unless it gives one label and must now give several."""
    if start.config.additive and not one_label:
        summary = "Some rows have several labels, so the loss for those is used."
        return Recipe(summary, {"exclusive": "none", "at_most_one_label": False}, updates=600, epochs=(1, 30))
    if start.config.additive:
        return Recipe(settings={"at_most_one_label": True}, updates=300, epochs=(1, 8))
    return Recipe(updates=600, epochs=(1, 30))


def _paper_recipe(start: Start, summary: str | None) -> Recipe:
    """The preset `fast`, on the encoder that was asked for. One that is fine-tuned keeps its depth."""
    backbone = start.config.backbone_config
    frozen = backbone.contextual_leaves and backbone.freeze_leaf_encoder
    settings = {"objective": "grouped", "phrasing": False, "leaf_taps": 1}
    layers = min(backbone.leaf_encoder_config["num_hidden_layers"], _SLOT_LAYERS) if frozen else None
    return Recipe(summary, settings, layers)


def choose_recipe(start: Start, train: Corpus, task: Task, flags: Mapping[str, Any]) -> Recipe:
    """`flags` are the config settings that the user gave."""
    config = start.config
    objective, head = (flags.get(name, getattr(config, name)) for name in ("objective", "head"))
    if objective != "conditional" or head != "yield":
        ours = config.objective == "conditional" and not start.saved
        return _paper_recipe(start, None) if ours and head == "yield" else Recipe()
    one_label = not task.multi_label or (task.nothing_label is not None and not train.multi_label)
    if start.classifier and config.objective == "conditional":
        return _continued(start, one_label or (config.additive and task.multi_label and not train.multi_label))

    free = "objective" not in flags
    if free and _is_slot_data(train):
        return _paper_recipe(start, "Short texts with several labels each, as in slot data: one span for each label.")
    if free and one_label and (named := [name for name in _GROUPED_SETTINGS if name in flags]):
        return _paper_recipe(start, f"{named[0]} is a setting of the objective 'grouped', so that is used.")

    backbone = config.backbone_config
    shared = {"phrasing": True} if backbone.model_type == "fast_r2d2" and not start.saved else {}
    encoder = backbone.contextual_leaves  # the backbone's settings here were chosen for such leaves

    def settings(own: Mapping[str, Any]) -> dict[str, Any]:
        return shared | {name: value for name, value in own.items() if encoder or hasattr(config, name)}

    if not one_label:
        summary = "Any number of labels for each text: a label may have several spans."
        if not encoder:  # embeddings have everything to learn
            return Recipe(summary, settings(_SEVERAL_LABELS))
        return Recipe(summary, settings(_SEVERAL_LABELS), updates=500, epochs=(1, 30), learning_rate=_SEVERAL_RATE)
    own = _EVERYDAY | {"at_most_one_label": task.multi_label}
    few_rows = len(train.examples) < _FEW_ROWS_PER_CLASS * len(train.label_counts())
    long_texts = np.median([len(example.text.split()) for example in train.examples]) > _LONG_TEXT
    if backbone.contextual_leaves and (few_rows or long_texts):
        reason = "few rows for each class" if few_rows else "long texts"
        summary = f"One class for each text, and {reason}: evidence adds up, starting from a regression."
        return Recipe(summary, settings(own | _NEAR_REGRESSION), regression=True, updates=200, epochs=(1, 3))
    summary = "One class for each text: evidence adds up."
    if backbone.contextual_leaves:
        return Recipe(summary, settings(own), updates=500, epochs=(1, 8), learning_rate=_QUICK_RATE)
    return Recipe(summary, settings(own))  # embeddings have everything to learn


def balanced_weights(rows: LabelledRows) -> np.ndarray:
    """[labels + 1]: weights that give each label, and last the rows without one, the same total. A row averages 1."""
    gold = np.array([rows[row]["labels"].tolist() for row in range(len(rows))], dtype=bool)
    gold = np.column_stack([gold, ~gold.any(1)])
    weights = 1 / np.maximum(gold.sum(0), 1)
    return weights / (gold * weights).max(1).mean()
