"""Tell slot data, which names several values in each short text, from other data with several labels."""

from collections.abc import Sequence

from modeling_symneural.text.written_words import WrittenWords

from ...data import Example
from ...evaluation.baseline import tf_idf_baseline

# The slot sets in the benchmarks have 2 labels a row or more, and one in every 7 words or fewer. Emotions and aspects
# have under 1 a row.
_LABELS_PER_ROW, _LABELS_PER_WORD = 1.25, 0.08
_LEAST_F1 = 0.6  # of TF-IDF
_COUNTED_ROWS = 2000


def _words_per_row(examples: Sequence[Example]) -> float:
    """Written words without the marks. In a script without spaces, each cluster of letters is one."""
    words = (row.text[start:end] for row in examples for start, end in WrittenWords(row.text).spans)
    return sum(any(map(str.isalnum, word)) for word in words) / len(examples)


def _has_classes(examples: Sequence[Example]) -> bool:
    """Whether there are labels of which every row has exactly one, such as a sentiment beside a topic."""
    rows_of: dict[str, set[int]] = {}
    for row, example in enumerate(examples):
        for label in example.labels or ():
            rows_of.setdefault(label, set()).add(row)
    by_size = sorted(rows_of.values(), key=len, reverse=True)
    for first, rows in enumerate(by_size):
        covered = set(rows)
        for others in by_size[first + 1 :]:
            if covered.isdisjoint(others):
                covered |= others
        if len(covered) == len(examples) > len(rows):
            return True
    return False


def is_slot_data(examples: Sequence[Example]) -> bool:
    """The recipe `values` gives each label its own few words, and loses accuracy on labels that have none.

    So it is chosen only if the labels are not classes of the whole text, and words alone mostly tell them.
    """
    sample = examples[:: len(examples) // _COUNTED_ROWS + 1]
    labels = sum(len(example.labels or ()) for example in sample) / len(sample)
    if labels < max(_LABELS_PER_ROW, _LABELS_PER_WORD * _words_per_row(sample)) or _has_classes(sample):
        return False
    rest = [example for row, example in enumerate(sample) if row % 4]
    return tf_idf_baseline(rest, sample[::4]).get("micro_f1", 1) >= _LEAST_F1
