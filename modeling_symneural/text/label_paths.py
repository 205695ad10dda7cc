"""Labels in levels. A label's name spells its path from the top, as in "Billing > Refund"."""

from collections.abc import Iterable

SEPARATOR = " > "


def ancestors(label: str) -> list[str]:
    """From the top down to the label itself.

    >>> ancestors("Billing > Refund")
    ['Billing', 'Billing > Refund']
    """
    parts = label.split(SEPARATOR)
    return [SEPARATOR.join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def lies_under(label: str, parent: str) -> bool:
    """A label lies under itself too."""
    return label == parent or label.startswith(parent + SEPARATOR)


def parents_of(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(parent for label in labels for parent in ancestors(label)[:-1]))
