"""How often a way of writing changes the label, on the test texts of the tweets cut.

    python -m benchmarks.robustness FOLDER

FOLDER is a model that was trained on that cut, which has no emoji.
"""

import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from symneural.inference import load_pipeline

from .common import benchmark_parser, stored
from .cuts import tweets

EMOJI = ["😍", "😡", "😢", "👍", "❤️", "😂"]
LINKS = ["https://example.com/terrible-news", "http://example.org/i-love-it?id=7", "www.example.net/a8Xk2"]
_APOSTROPHE = re.compile(r"(?<=[A-Za-z])['`](?=[A-Za-z])")  # these tweets mostly have the second
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x80) if chr(code).isalpha()}


def rewritings(texts: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """For each way of writing, pairs of texts that should get the same label."""
    return {
        "curly_apostrophe": [(text, _APOSTROPHE.sub("’", text)) for text in texts],
        "modifier_apostrophe": [(text, _APOSTROPHE.sub("ʼ", text)) for text in texts],
        "full_width": [(text, text.translate(_FULL_WIDTH)) for text in texts],
        "glued_emoji": [(f"{text} {sign}", text + sign) for text, sign in zip(texts, cycle(EMOJI))],
        "link_at_the_end": [(text, f"{text} {link}") for text, link in zip(texts, cycle(LINKS))],
    }


def measure(folder: Path, texts: Sequence[str]) -> dict[str, Any]:
    pairs, mondays = rewritings(texts), [f"Monday again {sign}" for sign in EMOJI]
    distinct = sorted({text for rows in pairs.values() for pair in rows for text in pair} | set(mondays))
    scores = load_pipeline(str(folder)).probabilities(distinct)
    label = {text: max(row, key=row.get) for text, row in zip(distinct, scores, strict=True)}
    changed = {name: sum(label[old] != label[new] for old, new in rows) / len(rows) for name, rows in pairs.items()}
    return {"share_changed": changed, "labels": {text: label[text] for text in mondays}}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    texts = [example.text for example in tweets(args.data).test]
    stored("robustness", "tweets", lambda: measure(args.folder, texts), args.again)


if __name__ == "__main__":
    main()
