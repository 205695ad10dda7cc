"""Rules that set the evidence of the phrases which hold some words. It takes tensors or arrays.

The model sees only token ids. So a rule carries the text of every token that can be a part of its words, in one case,
and a phrase is spelled out with those before it is searched.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...structures.arrays import LOWEST_EXPONENT, like
from ...text.words import Word, word_tokens
from .cutting import Phrases
from .evidence import Evidence

_STRONG = 12.0  # the logit that a phrase has alone, for the label that it means
NEGATED = " ' t"  # how some tokenizers end "won't", which does not hold the word "won"


class Rule(NamedTuple):
    """An entry of `config.rules`. Its number is its place there, from 1."""

    kind: str  # "means" or "never"
    words: str  # as they were typed
    label: str
    spellings: list[str]  # the words as `spelled` gives them
    pieces: str  # "ID:TEXT" for each of those tokens, with spaces between

    def is_part_of(self, other: "Rule") -> bool:
        return any(f" {own} " in f" {longer} " for own in self.spellings for longer in other.spellings)


def rules_of(config: Any) -> list[Rule]:
    try:
        rules = [Rule(**entry) for entry in config.rules or ()]
    except TypeError:
        raise ValueError("The model's rules are damaged. Only `symneural rules` should write them.") from None
    labels = [*config.label_names, config.nothing_label]
    for rule in rules:
        if rule.kind not in ("means", "never") or rule.label not in labels or not config.reads_phrases:
            raise ValueError(f"The rule on {rule.words!r} and the label {rule.label!r} does not fit this model.")
    return rules


def means_nothing(config: Any, label: str) -> bool:
    """Such a class has no evidence of its own: it is given where the others have none."""
    return label in (config.background_label, config.nothing_label)


def contradict(config: Any, one: Rule, other: Rule) -> bool:
    """Whether no phrase can obey both."""
    if one.label == other.label:
        return one.kind != other.kind
    exclusive = not config.multi_label or config.at_most_one_label or config.nothing_label in (one.label, other.label)
    return exclusive and one.kind == other.kind == "means"


@lru_cache(maxsize=8)
def _pieces(*packed: str) -> dict[int, str]:
    return {int(token): text for token, text in (entry.split(":", 1) for entry in " ".join(packed).split())}


def spelled(words: Sequence[Word], pieces: Mapping[int, str]) -> str:
    """With a space between the words, and a blank for each token that no rule needs."""
    return " ".join("".join(pieces.get(token, "\0") for token in word) for word in words)


def _matches(rules: Sequence[Rule], text: str) -> dict[int, list[int]]:
    """By rule, the words of a spelled phrase that it matches."""
    found: dict[int, list[int]] = {}
    for index, rule in enumerate(rules):
        for spelling in filter(text.__contains__, rule.spellings):
            for match in re.finditer(rf"(?<!\S){re.escape(spelling)}(?!\S|{NEGATED}\b)", text):
                first = text.count(" ", 0, match.start())
                found.setdefault(index, []).extend(range(first, first + spelling.count(" ") + 1))
    return found


def _in_force(config: Any, rules: Sequence[Rule], matched: Sequence[int]) -> list[int]:
    """Of two that contradict each other, "not broken" goes before "broken", and otherwise `never` before `means`."""

    def yields(rule: Rule, other: Rule) -> bool:
        wins = rule.is_part_of(other) or (other.kind == "never" and not other.is_part_of(rule))
        return wins and contradict(config, rule, other)

    return [index for index in matched if not any(yields(rules[index], rules[other]) for other in matched)]


def apply_rules(config: Any, phrases: Phrases, evidence: Evidence) -> tuple[Evidence, np.ndarray]:
    """The evidence as the rules leave it, and [phrases, num_labels] the number of the rule that gave it, or 0."""
    rules, names, strong = rules_of(config), config.label_names, _STRONG / config.evidence_scale
    words = word_tokens(phrases.batch.input_ids, phrases.batch.units)
    pieces, exclusive = _pieces(*(rule.pieces for rule in rules)), not config.multi_label or config.at_most_one_label
    numbers, silent = (np.zeros((len(phrases.first), len(names)), dtype=kind) for kind in (np.int64, bool))
    strong_words = np.zeros((len(words), len(names)), dtype=bool)
    for phrase, (first, stop) in enumerate(zip(phrases.first.tolist(), phrases.stop.tolist(), strict=True)):
        matches = _matches(rules, spelled(words[first:stop], pieces))
        for index in _in_force(config, rules, list(matches)):
            kind, _, label, *_ = rules[index]
            if kind == "means" and (exclusive or means_nothing(config, label)):
                silent[phrase] = True
            if means_nothing(config, label):
                continue
            silent[phrase, names.index(label)] = True
            if kind == "means":
                numbers[phrase, names.index(label)] = index + 1
                strong_words[first + np.array(matches[index]), names.index(label)] = True
    silent &= numbers == 0

    def bounded(values: Any, raised: np.ndarray, lowered: np.ndarray) -> Any:
        least, most = np.where(raised, strong, -np.inf), np.where(lowered, LOWEST_EXPONENT, np.inf)
        return values.clip(like(least, values), like(most, values))

    silent_words = np.pad(silent, ((0, 1), (0, 0)))[phrases.of_word]
    of_phrases = bounded(evidence.phrases, numbers > 0, silent)
    return Evidence(of_phrases, bounded(evidence.words, strong_words, silent_words)), numbers
