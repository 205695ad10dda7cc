"""Three checks that the spans decide the labels. They need no gold spans."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .scores import covered_words, result_labels, result_spans, word_coverage, word_spans

Result = dict[str, Any]


def _rewritten(result: Result, rng: random.Random) -> tuple[str, str, str]:
    """The text's spans alone, the text without them, and the text without as many random words."""
    text = result["text"]
    words = word_spans(text)
    everything = set(range(len(words)))
    in_spans = {word for start, end, _ in result_spans(result) for word in covered_words(words, start, end)}
    at_random = set(rng.sample(range(len(words)), len(in_spans)))

    def only(kept: set[int]) -> str:
        return " ".join(text[slice(*words[word])] for word in sorted(kept))

    return only(in_spans), only(everything - in_spans), only(everything - at_random)


def span_checks(
    results: Sequence[Result], explain: Callable[[list[str]], Iterable[Result]], seed: int = 0, control: bool = True
) -> dict[str, float]:
    """How much of the texts the spans take, and how often the labels stay the same when a text is cut down.

    Returns:
        `words_in_spans`, a share of all words. Then, as shares of the texts that have a span with words, where the
        labels stay: `kept_by_spans_alone`, `kept_without_spans` and, with `control`,
        `kept_without_random_words`.
    """
    checks = {"words_in_spans": word_coverage(results)}
    explained = [result for result in results if any(start < end for start, end, _ in result_spans(result))]
    rng = random.Random(seed)
    names = ("kept_by_spans_alone", "kept_without_spans", "kept_without_random_words")[: 2 + control]
    for name, texts in zip(names, zip(*(_rewritten(result, rng) for result in explained), strict=True), strict=False):
        pairs = zip(explained, explain(list(texts)), strict=True)
        checks[name] = sum(set(result_labels(old)) == set(result_labels(new)) for old, new in pairs) / len(explained)
    return checks
