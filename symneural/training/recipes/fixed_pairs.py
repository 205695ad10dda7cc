"""Find the words that a training set has only side by side, as in a name, a signature or a planted shortcut.

No label can tell such words apart, so a model would credit whichever it happened to learn first.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from modeling_symneural.pipeline.batching import BATCH_TOKENS, batches_by_length
from modeling_symneural.text.tokenizing import padded_arrays
from modeling_symneural.text.words import Word, find_units, unpack_kinds, word_tokens

_LEAST_TEXTS, _LEAST_SHARE = 10, 0.01  # in fewer distinct texts, two words may have met by chance
_TOGETHER = 0.95  # of each word's occurrences


def _words(backbone: Any, texts: Sequence[Sequence[int]]) -> Iterator[list[Word]]:
    """Each text's words, in any order of texts."""
    kinds = unpack_kinds(backbone.token_kinds, backbone.vocab_size)
    for part in batches_by_length([len(text) for text in texts], len(texts), BATCH_TOKENS):
        input_ids, mask = padded_arrays([texts[row] for row in part])
        units = find_units(input_ids, mask.astype(bool), kinds, whole_words=True)
        words = iter(word_tokens(input_ids, units))
        for count in units.counts.tolist():
            yield list(islice(words, count))


def find_fixed_pairs(backbone: Any, texts: Sequence[Sequence[int]]) -> list[list[list[int]]]:
    """The `fixed_pairs` of the config `backbone`, from token ids. A mark that may end a sentence is in none."""
    distinct = list(set(map(tuple, texts)))
    alone: Counter[Word] = Counter()
    together: Counter[tuple[Word, Word]] = Counter()
    texts_with: Counter[tuple[Word, Word]] = Counter()
    for words in _words(backbone, distinct):
        alone.update(words)
        together.update(pairwise(words))
        texts_with.update(set(pairwise(words)))

    marks = {(token,) for token in backbone.stop_tokens or ()}
    least = max(_LEAST_TEXTS, _LEAST_SHARE * len(distinct))
    common = [pair for pair, count in texts_with.items() if count >= least and marks.isdisjoint(pair)]
    fixed = [pair for pair in common if together[pair] >= _TOGETHER * max(alone[word] for word in pair)]
    return [[list(first), list(second)] for first, second in sorted(fixed)]
