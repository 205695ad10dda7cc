"""Read texts, labels and trees from files as people save them, and from tables in memory.

A reader in `formats` gives a `Table`; `exports` flattens those of annotation tools; `columns` finds the texts and
`labelling` the labels; `corpus` puts them together. `reading` has the functions that do all this.
"""

from .corpus import Corpus
from .errors import InputError
from .example import Example
from .options import ReadOptions
from .reading import read_corpus, read_data, read_dataset, read_texts

__all__ = [
    "Corpus",
    "Example",
    "InputError",
    "ReadOptions",
    "read_corpus",
    "read_data",
    "read_dataset",
    "read_texts",
]
