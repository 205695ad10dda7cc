"""From a user's words and label to a rule that the model can match in token ids."""

import difflib
from typing import Any

import numpy as np

from modeling_symneural.methods.reasons.cutting import LONGEST, find_words
from modeling_symneural.methods.reasons.marks import DROPPED_AT_END, DROPPED_AT_START, WORD
from modeling_symneural.methods.reasons.phrase_rules import NEGATED, Rule, contradict, means_nothing, rules_of, spelled
from modeling_symneural.text.ignoring import Shortened
from modeling_symneural.text.tokenizing import Item, tokenize
from modeling_symneural.text.unread import Unread
from modeling_symneural.text.words import Word, unpack_kinds, word_tokens

from ..data import InputError
from ..data.labelling.labels import label_name
from ..data.tables import name_key


def _known_label(config: Any, label: Any) -> str:
    names, name = config.class_names, label_name(label)
    if found := [known for known in names if known == name] or [x for x in names if name_key(x) == name_key(name)]:
        return found[0]
    close = difflib.get_close_matches(name, names, 1)
    advice = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(names)}."
    raise InputError(f"The model has no label {name!r}. {advice}")


def _token_texts(tokenizer: Any) -> dict[int, str]:
    """Each token in one case and with one kind of apostrophe. A part of a character is known by its id."""
    backend, ids = tokenizer.backend_tokenizer, list(tokenizer.get_vocab().values())
    prefix, texts = getattr(backend.model, "continuing_subword_prefix", None) or "", {}
    for token, piece in zip(ids, backend.decode_batch([[token] for token in ids]), strict=True):
        text = "".join(name_key(piece.removeprefix(prefix)).split()).replace("’", "'")
        texts[token] = f"<{token}>" if "\ufffd" in text else text
    return texts


def _words_as_read(config: Any, tokenizer: Any, text: str) -> list[Word]:
    """Without the marks at the ends, which no phrase has there."""
    backbone = config.backbone_config
    ids = np.array(tokenize(tokenizer, [Item(text)])[0]["input_ids"], dtype=np.int64)
    words = list(filter(None, word_tokens(ids, find_words(backbone, ids, np.ones(ids.shape, dtype=bool)).units)))
    marks = unpack_kinds(backbone.token_marks, backbone.vocab_size)
    while words and all(marks[token] & DROPPED_AT_END for token in words[-1]):
        words.pop()
    while words and all(marks[token] & DROPPED_AT_START for token in words[0]):
        words.pop(0)
    if sum(marks[word[-1]] == WORD for word in words) > (longest := LONGEST[backbone.unit]):
        raise InputError(f"A rule acts inside one phrase, which has at most {longest} words. Give fewer.")
    return words


def make_rule(config: Any, tokenizer: Any, kind: str, words: str, label: Any) -> Rule:
    """It is refused if it could never act, or clashes with one of the config's."""
    label, words = _known_label(config, label), " ".join(words.split())
    if label in config.parent_names:
        raise InputError(f"{label!r} is a parent, whose score is a sum. Name a label under it, with all its levels.")
    if kind == "never" and means_nothing(config, label):
        raise InputError(
            f"No phrase is evidence for {label!r}: it is given when none speaks for another label. "
            "Say with --means what the words stand for."
        )
    read = Shortened.of(words, Unread.of(config)).text.replace("’", "'")
    # A tokenizer that spells some letters in bytes has other bytes for each case.
    forms = [read, read.lower(), read.upper(), read.capitalize(), read.title()]
    forms += [form.replace("'", "’") for form in forms]
    readings = [_words_as_read(config, tokenizer, before + form) for form in forms for before in ("", " ")]
    readable = [own for own in readings if own and not any(tokenizer.unk_token_id in word for word in own)]
    if readings[0] not in readable:
        raise InputError(f"The model does not read {words!r} as words, so no rule can match it.")
    texts = _token_texts(tokenizer)
    spellings = sorted({spelled(own, texts) for own in readable})
    needed = " ".join([*spellings, NEGATED])
    pieces = " ".join(f"{token}:{text}" for token, text in sorted(texts.items()) if text and text in needed)
    rule = Rule(kind, words, label, spellings, pieces)
    for number, old in enumerate(rules_of(config), 1):
        same = (old.kind, old.label) == (kind, label)
        if set(old.spellings) & set(spellings) and (same or contradict(config, old, rule)):
            raise InputError(
                f"Rule {number} ({old.words!r} {old.kind} {old.label!r}) "
                + ("already says that." if same else f"contradicts that. Take it out with --remove {number}.")
            )
    return rule
