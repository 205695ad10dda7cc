"""Colours for labels. A colour never stands alone: the label's name is always beside it."""

import colorsys
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

# Okabe and Ito's palette for colour-blind readers, lightened so that black text reads on each, and a grey.
COLOURS = ("#F2C166", "#8FCDF1", "#66C5AB", "#F5EE80", "#E0AFCA", "#E9A173", "#9DB4E8", "#C8C8C8")
_GOLDEN_TURN = 0.381966  # steps of this part of the colour wheel stay far from all earlier ones


def _all_colours() -> Iterator[str]:
    """The palette, and then paler colours without end."""
    yield from COLOURS
    for step in count():
        channels = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, 0.87, 0.9)
        yield "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


class Palette:
    """Gives each label a colour of its own while they last, and then uses them again."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self.usual: dict[str, str] = {}
        self.add(labels)

    def add(self, labels: Iterable[str]) -> None:
        for label in labels:
            self.usual.setdefault(label, COLOURS[len(self.usual) % len(COLOURS)])

    def in_one_text(self, labels: Sequence[str]) -> dict[str, str]:
        """Colours that all differ. Of labels with the same usual colour, the first keeps it."""
        self.add(labels)
        keepers = {self.usual[label]: label for label in reversed(labels)}
        free = (colour for colour in _all_colours() if colour not in keepers)
        return {label: self.usual[label] if keepers[self.usual[label]] == label else next(free) for label in labels}
