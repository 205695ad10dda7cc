"""`--ignore`, `--ignore_pattern` and HTML: the training rows as the model will read them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from modeling_symneural.classifier.tokenization_symneural import SymNeuralTokenizer
from modeling_symneural.text.ignoring import Shortened, without_unread
from modeling_symneural.text.unread import Unread

from ...data import Example, InputError
from ..arguments import ClassifierArguments
from ..models.configuring import Start

Spans = tuple[tuple[int, int, str], ...]


def choose_unread(start: Start, flags: ClassifierArguments, overrides: Mapping[str, Any], trees: bool) -> Unread:
    """What the run's model leaves unread. A new one on an encoder reads HTML, unless its texts come with `trees`."""
    settings = Unread.of(start.config).settings()
    if not start.classifier:
        settings["read_html"] = start.config.backbone_config.contextual_leaves and not trees
    settings |= {name: overrides[name] for name in settings.keys() & overrides.keys()}
    return Unread.of(SimpleNamespace(**settings)).plus(flags.ignore, flags.ignore_pattern)


def tokenizer_for(config: Any, tokenizer: Any) -> Any:
    """One that reads texts as the config says."""
    unread = Unread.of(config)
    stock = unread == Unread() and "unread" not in tokenizer.init_kwargs
    return tokenizer if stock else SymNeuralTokenizer.of(tokenizer, unread)


def _shortened(example: Example, unread: Unread) -> Example:
    item, short = without_unread(example.item, unread)
    if item == example.item:
        return example

    def moved(spans: Spans) -> Spans:
        inside = ((short.in_text(start), short.in_text(end), label) for start, end, label in spans)
        return tuple(span for span in inside if short.text[span[0] : span[1]].strip())

    spans, rejected = example.spans and moved(example.spans), moved(example.rejected_spans)
    return replace(example, text=item.text, text_pair=item.text_pair, spans=spans, rejected_spans=rejected)


def as_read(examples: Sequence[Example], unread: Unread) -> list[Example]:
    """The rows without what is unread, and with their gold spans on the same words as before."""
    try:
        return [_shortened(example, unread) for example in examples]
    except ValueError as error:
        raise InputError(str(error)) from error


def describe_ignored(examples: Sequence[Example], unread: Unread) -> str:
    """With a count for each phrase and pattern, which shows one that is misspelled."""
    markup = Unread(read_html=unread.read_html)
    rows = [[Shortened.of(text, markup).text for text in (row.text, row.text_pair or "")] for row in examples]
    each = {repr(phrase): Unread((phrase,)) for phrase in unread.ignore}
    each |= {f"the pattern '{pattern}'": Unread((), (pattern,)) for pattern in unread.ignore_pattern}
    counts = {name: sum(any(map(one.ignored, texts)) for texts in rows) for name, one in each.items()}
    listed = ", ".join(f"{name} (in {count} rows)" for name, count in counts.items())
    return f"The model ignores {listed}, now and when it predicts."
