"""Set `word_bonus`, so that the spans are as short as they can be and still decide the label.

A trained model tends to label only its strongest word, although weaker ones count too. The bonus draws them into the
spans. It acts only when a label tree is chosen, and never changes a label or its probability.
"""

import random
from collections.abc import Callable, Sequence
from typing import Any

from ...data import Example
from ...evaluation.scores import word_coverage
from ...evaluation.span_checks import span_checks

Explain = Callable[[Sequence[Example]], list[dict[str, Any]]]

_LOWEST, _HIGHEST, _HALVINGS = -2.0, 4.0, 7  # nats for each word
_MOST_ROWS, _LEAST_ROWS, _MOST_CHARACTERS = 128, 32, 12_000  # each halving reads the sample up to three times
_FEWEST_WORDS, _MOST_WORDS = 0.15, 0.38  # shares of all words: fewer are single words, and more are no summary
_KEPT_ALONE = 0.85  # of the texts, for at least so many the spans alone must give the same labels
_KEPT_WITHOUT = 0.5  # and for at most so many the rest of the text may
# A model of several labels, or of fewer rows than this, fits its training rows closely. So more is asked of it.
_FEW_ROWS, _KEPT_ALONE_IF_CLOSE = 1000, 0.95
_MOST_WORDS_IF_FEW = 0.44  # after few rows, new texts have less evidence than those, and shorter spans


def _sample(examples: Sequence[Example]) -> list[Example]:
    sample = random.Random(0).sample(examples, min(len(examples), _MOST_ROWS))
    while len(sample) > _LEAST_ROWS and sum(len(example.text) for example in sample) > _MOST_CHARACTERS:
        sample.pop()
    return sample


def _spans_decide(results: Sequence[dict[str, Any]], explain: Explain, kept_alone: float) -> bool:
    checks = span_checks(results, lambda texts: explain([Example(text) for text in texts]), control=False)
    return checks["kept_by_spans_alone"] >= kept_alone and checks["kept_without_spans"] <= _KEPT_WITHOUT


def fit_word_bonus(config: Any, explain: Explain, examples: Sequence[Example]) -> None:
    """Bisect on a sample of training rows. `explain` runs the model whose `config` this is."""
    sample, low, high = _sample(examples), _LOWEST, _HIGHEST
    few_rows = len(examples) < _FEW_ROWS
    kept_alone = _KEPT_ALONE if config.additive and not few_rows else _KEPT_ALONE_IF_CLOSE
    most_words = _MOST_WORDS_IF_FEW if few_rows else _MOST_WORDS
    too_long = False  # whether that is why `high` is the upper bound
    for _ in range(_HALVINGS):
        config.word_bonus = bonus = (low + high) / 2
        results = [result for result in explain(sample) if result["spans"]]
        if not results:  # no bonus gives a text a label
            config.word_bonus = 0.0
            return
        coverage = word_coverage(results)
        if coverage > most_words or (coverage >= _FEWEST_WORDS and _spans_decide(results, explain, kept_alone)):
            high, too_long = bonus, coverage > most_words
        else:
            low = bonus
    config.word_bonus = low if too_long else high
