"""The plan of a run. `runs.planning` makes it from the flags and the data, and the rest only reads it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.text.unread import Unread

from ..data import Corpus, Example
from ..data.descriptions import Descriptions
from .arguments import ClassificationDataArguments, ClassifierArguments, TreeTrainingArguments
from .models.configuring import Start
from .recipes.recipe import Recipe
from .rows.task import Task
from .teaching.teacher import Teacher


@dataclass(frozen=True)
class Run:
    """All that is settled before a classifier is built.

    Attributes:
        config: The classifier's, with its labels, head and objective.
        chosen_settings: The names of its settings that the flags and the data chose.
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
    config: SymNeuralConfig
    chosen_settings: frozenset[str]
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
        return Unread.of(self.config)
