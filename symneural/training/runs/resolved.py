"""A run, once its flags and its data are resolved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from modeling_symneural.text.unread import Unread

from ...data import Corpus, Example
from ...data.descriptions import Descriptions
from ..arguments import ClassificationDataArguments, ClassifierArguments, TreeTrainingArguments
from ..models.building import Start
from ..recipes.recipe import Recipe
from ..teaching.teacher import Teacher
from .task import Task


@dataclass(frozen=True)
class Run:
    """All that is settled before a classifier is built.

    Attributes:
        settings: The config settings that the flags and the data change.
        corpora: Those of "train", "eval" and "predict" that there are. A run without "train" only scores.
        neutral: More training texts, which say nothing.
        checkpoint: The checkpoint to resume from.
        rehearse: The classifier that is trained further must keep its answers on other texts.
        rehearsed: Such texts, as far as the user has given any.
        parent_rows: More training rows, which give only a parent of the labels.
        descriptions: What the labels are about. They train as rows too, after all others.
        only_described: There are no rows, and the corpus "train" holds the descriptions.
    """

    model_args: ClassifierArguments
    data_args: ClassificationDataArguments
    args: TreeTrainingArguments
    start: Start
    settings: dict[str, Any]
    corpora: dict[str, Corpus]
    neutral: list[Example]
    task: Task
    checkpoint: str | None
    recipe: Recipe
    teacher: Teacher | None = None
    rehearse: bool = False
    rehearsed: Sequence[Example] = ()
    parent_rows: Sequence[Example] = ()
    descriptions: Descriptions = field(default_factory=dict)
    only_described: bool = False

    @property
    def unread(self) -> Unread:
        return Unread.of(SimpleNamespace(**self.settings))

    @property
    def gives_reasons(self) -> bool:
        return self.recipe.settings.get("objective") == "reasons"
