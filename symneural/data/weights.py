"""Rows that count for more or less than the others."""

from dataclasses import dataclass

from .example import Example


@dataclass(frozen=True)
class WeightedExample(Example):
    """A row whose loss is multiplied by `weight`. The weights of a corpus are above 0, and their mean is 1."""

    weight: float = 1.0


def weight_of(example: Example) -> float:
    return example.weight if isinstance(example, WeightedExample) else 1.0
