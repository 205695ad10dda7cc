"""List, add and remove a model's rules."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from ..data import InputError, ReadOptions, read_data
from ..inference import read_options_for
from ..keywords import flag_values
from ..messages import showing_log
from ..rendering.plain import describe_corpus

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

logger = logging.getLogger(__name__)


def _edited(explain: Any, added: dict[str, Sequence[Any]], remove: int | None) -> list[dict[str, Any]] | None:
    """The config's `rules` after the change."""
    from .making import make_rule  # it loads numpy

    config = explain.model.config
    entries = list(config.rules or ())
    if remove is not None:
        if remove not in range(1, len(entries) + 1):
            raise InputError(f"There is no rule {remove}: the model has {len(entries) or 'none'}.")
        del entries[remove - 1]
    for kind, pair in added.items():
        if isinstance(pair, str) or len(pair) != 2 or not isinstance(pair[0], str):
            raise InputError(f"{kind} takes the words and a label, as in ('refund', 'billing'), not {pair!r:.80}.")
        if not config.reads_phrases:
            raise InputError("Rules need a model that reads each phrase alone. Train one anew with --recipe reasons.")
        entries.append(make_rule(config, explain.tokenizer, kind, *pair)._asdict())
    return entries or None


def _warn_if_cut(explain: Any, words: str) -> None:
    if len(phrases := explain(words, return_details=True)["phrases"]) > 1:
        parts = " | ".join(phrase["text"] for phrase in phrases)
        logger.warning(f"A rule acts inside one phrase, and the model cuts these words apart: {parts}")


def rules(
    explain: "SpanExplanationPipeline",
    *,
    means: tuple[str, str] | None = None,
    never: tuple[str, str] | None = None,
    remove: int | None = None,
    data: Any = None,
    dry_run: bool = False,
    batch_size: int = 32,
    verbose: bool = True,
    **read_options: Any,
) -> dict[str, Any]:
    """Make one change to the pipeline's rules, or none, and return what `symneural rules --json` prints.

    It changes the model in memory. `explain.save_pretrained(folder)` stores it.

    Args:
        means: Words and a label. A phrase that holds the words speaks strongly for the label.
        never: Words and a label. Such a phrase is no evidence for the label.
        remove: The number of a rule to take out. The later ones move up.
        data: Texts, with or without labels, in any form that `train` takes. The result lists those that change.
        dry_run: Leave the model as it is.
    """
    from .preview import changes  # it loads numpy

    config = explain.model.config
    options = read_options_for(config, ReadOptions(**flag_values(read_options, fields(ReadOptions))))
    added: dict[str, Any] = {kind: pair for kind, pair in (("means", means), ("never", never)) if pair is not None}
    if (asked := len(added) + (remove is not None)) > 1:
        raise InputError("Give only one of means, never and remove at a time.")
    if data is not None and not asked:
        raise InputError("--data shows what a change does, so give --means, --never or --remove too.")
    old, new = config.rules, _edited(explain, added, remove)
    words = new[-1]["words"] if new and added else None
    listed = ({name: rule[name] for name in ("words", "kind", "label")} for rule in new or ())
    report: dict[str, Any] = {"rules": [{"number": number, **rule} for number, rule in enumerate(listed, 1)]}
    with showing_log(verbose):
        if words:
            _warn_if_cut(explain, words)
        if data is not None:
            corpus = read_data(data, options, known_labels=config.class_names, need_labels=False)
            logger.info(describe_corpus(corpus, known=config.class_names))
            items = [example.item._asdict() for example in corpus.examples]
            before = explain.readings(items, batch_size)
            try:
                config.rules = new
                report |= changes(config, corpus.examples, before, explain.readings(items, batch_size), words)
            finally:
                config.rules = old
            if negated := ", ".join(map(repr, report["negated"][:5])):
                logger.warning(f"The rule also catches {negated}. A rule on such longer words overrides it.")
    config.rules = old if dry_run else new
    return report
