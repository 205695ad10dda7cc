"""One row of data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_symneural.text.tokenizing import Item


@dataclass(frozen=True)
class Example:
    """A text, or a pair of texts, with all that its row says about it."""

    text: str
    labels: tuple[str, ...] | None = None  # `None` where the source does not say; empty for a row with no label
    spans: tuple[tuple[int, int, str], ...] | None = None  # gold (start, end, label), in characters
    tree: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)  # the row's other columns
    text_pair: str | None = None
    tree_pair: str | None = None
    # (start, end, label): none of these words carries the label. None overlaps a gold span of its label.
    rejected_spans: tuple[tuple[int, int, str], ...] = ()
    probabilities: dict[str, float] | None = None  # by label, where the labels are a teacher's
    # Labels of which the row says neither yes nor no. They take no part in its loss or scores. None is in `labels`.
    unknown_labels: tuple[str, ...] = ()
    column_starts: tuple[tuple[int, str], ...] = ()  # where the text joins several columns: (start, column)
    index: int | None = field(default=None, compare=False)  # from 0 among its source's rows, the skipped ones included

    def index_or(self, position: int) -> int:
        """The `index`, or for a row that was made in memory, its position."""
        return position if self.index is None else self.index

    @property
    def blank(self) -> bool:
        return not (self.text + (self.text_pair or "")).strip()

    @property
    def item(self) -> "Item":
        """All that a model may see of the row, labels apart."""
        from modeling_symneural.text.tokenizing import Item  # it loads numpy

        return Item(self.text, self.tree, self.text_pair, self.tree_pair)
