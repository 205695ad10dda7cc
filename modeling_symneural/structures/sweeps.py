"""Walk a tree from the roots down, over tensors or arrays. `Forest.sweep` goes the other way."""

from collections.abc import Callable

import numpy as np

from .arrays import Either, beside, split
from .forest import Forest, Wave
from .tables import growing_table


def sweep_down(
    tree: Forest, states: Either, top: Callable[[Either], Either], step: Callable[[Either, Either], Either]
) -> Either:
    """New states [cells, hidden] for a tree, from the roots down.

    `top` takes the roots' own states. `step` takes the parents' new states [parents, hidden] and their children's own
    [parents, 2, hidden], and gives the children's new ones [2 * parents, hidden].
    """
    waves: list[Wave] = tree.waves[::-1]
    # The table is filled from the roots down; `place` is each cell's row in it.
    order = np.concatenate([tree.roots, *(tree.children[wave.candidates].ravel() for wave in waves)])
    place = beside(np.argsort(order), states)
    sizes = [len(tree.roots), *(2 * size for size in tree.wave_sizes[::-1])]
    parts = split(states[beside(order, states)], sizes)
    table = growing_table(top(parts[0]), tree.num_cells)
    for wave, pairs in zip(waves, parts[1:], strict=True):
        table.append(step(table.read(place[wave.cells]), pairs.reshape(-1, 2, states.shape[1])))
    return table.finish()[place]
