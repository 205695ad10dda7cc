"""A pipeline without a model, whose phrases are alike in meaning if they hold words of one topic."""

import re
import zlib
from types import SimpleNamespace

import numpy as np

TOPICS = {"wifi": "wifi|internet", "bags": "bag|luggage", "delay": "late|delay", "crew": "crew|staff", "food": "meal"}
PHRASES = {
    "wifi": [
        "and the wifi is slow",
        "no internet on board",
        "the wifi keeps dropping all the time",
        "Internet down again",
    ],
    "bags": ["they lost my bag", "my luggage is gone for good", "one bag came back torn", "no luggage at the belt"],
    "delay": ["we left late", "another long delay today", "late for the third time", "a delay of two hours"],
    "crew": ["lovely crew", "lovely staff at the gate", "the crew was lovely", "such lovely cabin staff"],
    "food": ["lovely meal", "the meal was lovely", "a lovely warm meal", "what a lovely meal"],
}


def _direction(name):
    vector = np.random.default_rng(zlib.crc32(name.encode())).normal(size=256)
    return vector / np.linalg.norm(vector)


def _result(text):
    """Commas part the phrases, and earlier ones are stronger. A question has no label."""
    spans = []
    for found in re.finditer(r"[^,\s][^,]*", "" if text.endswith("?") else text):
        phrase, label = found[0], "good" if "lovely" in found[0] else "bad"
        topic = next((topic for topic, words in TOPICS.items() if re.search(words, phrase.lower())), phrase)
        vector = _direction(label) + _direction(topic) + 0.5 * _direction(phrase.lower())
        place = {"text": phrase, "start": found.start(), "end": found.end()}
        effect = {"share": 0.5 ** (len(spans) + 1), "score_without": 0.5}
        spans.append({"label": label, "score": 0.9, **place, **effect, "vector": vector / np.linalg.norm(vector)})
    labels = [{"label": label, "score": 0.9} for label in dict.fromkeys(span["label"] for span in spans)]
    return {"text": text, "truncated": False, "labels": labels, "spans": spans}


class TopicPipeline:
    model = SimpleNamespace(
        config=SimpleNamespace(
            sentence_pairs=False,
            needs_trees=False,
            **dict.fromkeys(["text_columns", "text_column_delimiter", "ignore_pattern", "nothing_label"]),
        )
    )

    def __call__(self, inputs, **options):
        return [_result(item["text"]) for item in inputs]


def rows(columns=None, **counts):
    """So many texts of each topic."""
    texts = [PHRASES[topic][number % 4] for topic, count in counts.items() for number in range(count)]
    return [{"text": text} | (columns or {}) for text in texts]


USUAL = {"bags": 30, "delay": 30, "crew": 20, "food": 20}
# Complaints about the wifi start in March.
QUARTER = [
    *rows({"day": "2025-01-15"}, **USUAL),
    *rows({"day": "2025-02-15"}, **USUAL, wifi=1),
    *rows({"day": "2025-03-15"}, **USUAL, wifi=20),
]
