"""German news topics with a multilingual encoder, beside TF-IDF: python -m benchmarks.german"""

import random
from functools import partial
from pathlib import Path
from typing import Any

from symneural.data import Example, ReadOptions, read_corpus
from symneural.inference import load_pipeline

from .common import benchmark_parser, stored
from .cuts import Cut
from .everyday import scores_of, train
from .peers.plain_classifiers import tf_idf
from .scripts_without_spaces import ENCODER

_FILE = ReadOptions(header=False, delimiter=";", quote_char="'", text_column_names="2", label_column_name="1")
_WORDS, _TEST_ROWS = 100, 300  # of each article; of the file


def measure(data: Path, folder: Path) -> dict[str, Any]:
    articles = read_corpus(data / "gnad/test.csv", _FILE).examples
    rows = [Example(" ".join(article.text.split()[:_WORDS]), article.labels) for article in articles]
    random.Random(0).shuffle(rows)
    cut = Cut(rows[_TEST_ROWS:], [], rows[:_TEST_ROWS])
    train(cut, folder, "--model_name_or_path", ENCODER)
    peer = tf_idf(cut.train, cut.test, folder, 42)["accuracy"]
    return scores_of(load_pipeline(str(folder)), cut.test) | {"tf_idf_accuracy": peer}


def main() -> None:
    args = benchmark_parser(__doc__).parse_args()
    stored("german", "gnad", partial(measure, args.data, args.work / "gnad"), args.again)


if __name__ == "__main__":
    main()
