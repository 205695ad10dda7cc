"""Small cuts of everyday data sets, of the size that users bring."""

import csv
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from symneural.data import Example, ReadOptions, read_corpus

_TEST_ROWS, _YELP_DEV_ROWS = 1000, 200
_TOPICS = {"1": "world", "2": "sports", "3": "business", "4": "science"}


class Cut(NamedTuple):
    """Settings are chosen on `dev`, and `test` is scored once. `marks` has a row for each text and person."""

    train: list[Example]
    dev: list[Example]
    test: list[Example]
    marks: Sequence[Example] = ()


def _rows(path: Path, **dialect: Any) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def _cut(train: list[Example], test: list[Example] | None, size: int, dev_size: int = 500) -> Cut:
    rng = random.Random(0)
    rng.shuffle(train)
    if test is None:
        test, train = train[:_TEST_ROWS], train[_TEST_ROWS:]
    rng.shuffle(test)
    return Cut(train[dev_size : dev_size + size], train[:dev_size], test[:_TEST_ROWS])


def tweets(data: Path) -> Cut:
    header, *rows = _rows(data / "tweets/train.csv")
    examples = []
    for row in (dict(zip(header, row, strict=True)) for row in rows):
        text, selection = (" ".join(row[name].split()) for name in ("text", "selected_text"))
        if selection and selection in text:
            span = (text.index(selection), text.index(selection) + len(selection), row["sentiment"])
            examples.append(Example(text, (row["sentiment"],), () if row["sentiment"] == "neutral" else (span,)))
    return _cut(examples, None, 4000)._replace(marks=[example for example in examples if example.spans])


def yelp(data: Path) -> Cut:
    """The dev rows are training rows too, so a run that scores them leaves them out of training."""

    def read(*parts: int) -> list[Example]:
        marks = []
        for label, text, _, page in (row for part in parts for row in _rows(data / f"yelp_hat/ham_part{part}.csv")[1:]):
            text, name = " ".join(text.split()), ("negative", "positive")[int(label)]
            words = [word.span() for word in re.finditer(r"\S+", text)]
            active = [bool(tag) for tag, word in re.findall(r'<span( class="active")?>(.*?)</span>', page) if word]
            if len(active) == len(words) and any(active):
                spans = tuple((*word, name) for word, marked in zip(words, active, strict=True) if marked)
                marks.append(Example(text, (name,), spans))
        return marks

    def reviews(marks: list[Example]) -> list[Example]:
        return list({row.text: Example(row.text, row.labels) for row in marks}.values())

    train, test = read(6, 7), read(1)
    return Cut(reviews(train), random.Random(0).sample(reviews(train), _YELP_DEV_ROWS), reviews(test), train + test)


def banking77(data: Path) -> Cut:
    def read(name: str) -> list[Example]:
        return [Example(text.strip(), (label,)) for text, label in _rows(data / "banking77" / name)[1:]]

    return _cut(read("train.csv"), read("test.csv"), 3000)


def banking77_few(data: Path) -> Cut:
    """The first eight rows of each class."""
    whole, train = banking77(data), []
    seen: Counter[Any] = Counter()
    for example in whole.train:
        seen[example.labels] += 1
        if seen[example.labels] <= 8:
            train.append(example)
    return whole._replace(train=train)


def agnews(data: Path) -> Cut:
    rows = _rows(data / "ag_news/test.csv")
    examples = [Example(f"{title}. {body}".replace("\\", " "), (_TOPICS[topic],)) for topic, title, body in rows]
    return _cut(examples, None, 2000)


def goemotions(data: Path) -> Cut:
    names = (data / "goemotions/labels.txt").read_text(encoding="utf-8").split()

    def read(name: str) -> list[Example]:
        rows = _rows(data / "goemotions" / name, delimiter="\t", quoting=csv.QUOTE_NONE)
        labelled = ((text, [names[int(label)] for label in ids.split(",")]) for text, ids, _ in rows)
        return [Example(text, tuple(label for label in labels if label != "neutral")) for text, labels in labelled]

    return _cut(read("train.tsv"), read("test.tsv"), 5000)


def imdb(data: Path) -> Cut:
    def read(name: str) -> list[Example]:
        rows = _rows(data / "imdb" / name, delimiter="\t")[1:]
        return [Example(text.replace("<br />", " ").strip(), (label,)) for label, text in rows]

    return _cut(read("train.tsv"), read("test.tsv"), 1400, dev_size=300)


def aspects(data: Path) -> Cut:
    def read(pattern: str) -> list[Example]:
        examples = []
        for sentence in ElementTree.parse(next((data / "semeval14").glob(pattern))).iter("sentence"):
            found = [(item.attrib["category"], item.attrib["polarity"]) for item in sentence.iter("aspectCategory")]
            found = [pair for pair in found if pair[0] != "anecdotes/miscellaneous"]
            if all(polarity in ("positive", "negative") for _, polarity in found):
                labels = tuple(sorted({"/".join(pair) for pair in found}))
                examples.append(Example(sentence.findtext("text", ""), labels))
        return examples

    return _cut(read("*[Tt]rain*"), read("*[Tt]est*"), 2245)


def sst2(data: Path) -> Cut:
    """GLUE's dev split is the test. The training rows are phrases that overlap, so `dev` is the treebank's test."""

    def read(name: str) -> list[Example]:
        rows = _rows(data / "sst2" / name, delimiter="\t", quoting=csv.QUOTE_NONE)[1:]
        return [Example(text.strip(), (label,)) for text, label in rows]

    dev = []
    for tree in (data / "sst_trees/test.txt").read_text(encoding="utf-8").splitlines():
        words = [part.rstrip(")") for part in tree.split() if not part.startswith("(")]
        if (stars := int(tree[1])) != 2:
            dev.append(Example(" ".join(words).lower(), (str(int(stars > 2)),)))
    return Cut(read("train.tsv"), random.Random(0).sample(dev, _TEST_ROWS), read("dev.tsv"))


def sparse_slots(data: Path) -> Cut:
    """MIT Restaurant with three of its slots, which leaves under one a text."""

    def read(name: str) -> list[Example]:
        examples = []
        for row in read_corpus(data / "mit" / name).examples:
            spans = tuple(span for span in row.spans or () if span[2] in ("Cuisine", "Price", "Hours"))
            examples.append(Example(row.text, tuple(sorted({label for *_, label in spans})), spans))
        return examples

    return _cut(read("restauranttrain.bio"), read("restauranttest.bio"), 2000)


def gnad(data: Path) -> Cut:
    """The first 30 words of German articles. There are too few for dev rows."""
    options = ReadOptions(header=False, delimiter=";", quote_char="'", text_column_names="2", label_column_name="1")
    articles = read_corpus(data / "gnad/test.csv", options).examples
    rows = [Example(" ".join(article.text.split()[:30]), article.labels) for article in articles]
    random.Random(0).shuffle(rows)
    return Cut(rows[400:], [], rows[:400])


CUTS: dict[str, Callable[[Path], Cut]] = {
    "tweets": tweets,
    "yelp": yelp,
    "banking77": banking77,
    "agnews": agnews,
    "imdb": imdb,
    "goemotions": goemotions,
    "aspects": aspects,
    "sst2": sst2,
    "banking77-few": banking77_few,
    "sparse-slots": sparse_slots,
    "gnad": gnad,
}
