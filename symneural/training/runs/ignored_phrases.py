"""`--ignore`: the training rows as the model will read them."""

from collections.abc import Sequence
from dataclasses import replace

from modeling_symneural.text.ignoring import Phrases, as_phrases, without_phrases

from ...data import Example, InputError

Spans = tuple[tuple[int, int, str], ...]


def _shortened(example: Example, phrases: tuple[str, ...]) -> Example:
    item, short = without_phrases(example.item, phrases)
    if item == example.item:
        return example

    def moved(spans: Spans) -> Spans:
        inside = ((short.in_text(start), short.in_text(end), label) for start, end, label in spans)
        return tuple(span for span in inside if short.text[span[0] : span[1]].strip())

    spans, rejected = example.spans and moved(example.spans), moved(example.rejected_spans)
    return replace(example, text=item.text, text_pair=item.text_pair, spans=spans, rejected_spans=rejected)


def as_read(examples: Sequence[Example], phrases: Phrases) -> list[Example]:
    """The rows without the phrases, and with their gold spans on the same words as before."""
    try:
        return [_shortened(example, as_phrases(phrases)) for example in examples] if phrases else list(examples)
    except ValueError as error:
        raise InputError(str(error)) from error


def describe_ignored(examples: Sequence[Example], phrases: Sequence[str]) -> str:
    """With a count for each phrase, which shows one that is misspelled."""
    counts = [sum(row is not read for row, read in zip(examples, as_read(examples, x), strict=True)) for x in phrases]
    listed = ", ".join(f"{phrase!r} (in {count} rows)" for phrase, count in zip(phrases, counts, strict=True))
    return f"The model ignores {listed}, now and when it predicts."
