"""What follows from a classifier's settings for its labels. An export has the same, without Transformers."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..hub.old_formats import old_method
from ..label_trees.decoding import chosen_labels, thresholds_by_label
from ..text.label_paths import parents_of


class LabelSettings:
    """A base for any class that has the attributes of `SymNeuralConfig`."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    @property
    def multi_label(self) -> bool:
        return self.problem_type == "multi_label_classification" or self.num_labels == 1

    @property
    def independent_labels(self) -> bool:
        """Whether a node has a sigmoid for each label, and not a softmax over them."""
        return self.head == "mimll" or (self.head == "root" and self.multi_label)

    @property
    def gives_reasons(self) -> bool:
        return self.head == "yield" and self.objective == "reasons"

    @property
    def reads_phrases(self) -> bool:
        """Whether the method is that of `reasons`, which reads each phrase alone."""
        return self.backbone_config.model_type == "phrase_reader"

    @property
    def method(self) -> str:
        """Its name in `method_table`."""
        if self.reads_phrases or self.sentence_pairs:
            return "reasons" if self.reads_phrases else "pairs"
        if self.head != "yield":
            return self.head
        return old_method(self) or ("values" if self.objective == "grouped" else "paper")

    @property
    def needs_trees(self) -> bool:
        """Whether every text must come with a tree, in prediction too."""
        return self.given_trees or getattr(self.backbone_config, "parser", None) == "given"

    @property
    def label_names(self) -> list[str]:
        names = self.id2label  # once, as an attribute of a Transformers config is slow to read
        return [names[index] for index in range(self.num_labels)]

    @property
    def parent_names(self) -> list[str]:
        """For labels in levels, those above the model's own."""
        names = self.label_names if self.label_levels else []
        return [parent for parent in parents_of(names) if parent not in names]

    @property
    def class_names(self) -> list[str]:
        """The labels that data may have: the model's, their parents, and the one that means none of them."""
        return self.label_names + self.parent_names + ([] if self.nothing_label is None else [self.nothing_label])

    @property
    def thresholds(self) -> list[float]:
        """Every label's threshold, in the order of `label_names`."""
        own, common = self.label_thresholds or {}, self.threshold
        return [own.get(name, common) for name in self.label_names]

    def with_threshold(self, threshold: float | Mapping[str, float] | None) -> Self:
        """The config for one call: a number stands for all labels, and a dict for those that it names."""
        if threshold is None:
            return self
        if not self.multi_label:
            raise ValueError("A single-label model always gives its most probable label, so it takes no threshold.")
        if self.head == "yield" and self.decoding == "paper":
            raise ValueError("The decoding 'paper' reads the labels off the nodes, so it takes no threshold.")
        changed = copy.copy(self)
        changed.label_thresholds = (self.label_thresholds or {}) | thresholds_by_label(self.label_names, threshold)
        return changed

    def chosen_labels(self, logits: np.ndarray) -> list[list[int]]:
        """Each row's label ids, the most probable first. logits: [batch, num_labels], after the temperature."""
        return chosen_labels(logits, self.thresholds if self.multi_label else None)

    def check_trees(self, given: bool) -> None:
        if self.needs_trees and not given:
            raise ValueError(
                "This model was trained on given trees, and has no parser of its own. Pass a tree with each text: "
                "--tree_column_name, {'text': ..., 'tree': ...} to the pipeline, or given_splits to the model."
            )
