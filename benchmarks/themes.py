"""Themes: how many texts they hold, whether a new complaint is found, false alarms, and time and memory.

    python -m benchmarks.themes [--only scale ...]

It uses the models that `benchmarks.everyday` left in `--work`, and prints each label's first themes for reading. The
settings of the grouping were chosen on dev and training rows of tweets and aspects, and with the complaints below in
sight. A language model wrote those.
"""

import random
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from symneural.cli import main as symneural
from symneural.data import Example, read_texts
from symneural.inference import explained, load_pipeline
from symneural.theming.page import page
from symneural.theming.running import find_themes, group_results, read_splits, with_changes

from .common import benchmark_parser, stored
from .cuts import CUTS
from .everyday import model_folder

COMPLAINTS = [
    "the wifi keeps dropping",
    "Ugh no internet on board again",
    "My connection dies every five minutes, so annoying",
    "can't get online at all, this sucks",
    "The wi-fi here is terrible",
    "internet is painfully slow today",
    "I hate this useless wireless network",
    "Paid for wifi and it never worked",
    "lost my internet connection again",
    "Our broadband has been down since morning",
    "router keeps disconnecting me, so frustrating",
    "pages won't load on this awful connection",
    "The hotspot is broken",
    "So sick of the network cutting out",
    "Worst wifi I have ever used",
    "no signal and no wifi, what a nightmare",
    "Why is the internet so bad here",
    "wifi went down in the middle of my call",
    "I keep getting kicked off the network",
    "the wireless is dead again",
    "Stuck offline because the modem failed",
    "Horrible download speeds all day",
    "Sadly the internet is out",
    "couldn't connect to the wifi the whole trip",
    "This connection is so laggy it hurts",
    "Another internet outage, I am fed up",
    "my wifi is not working",
    "The network is unbearably slow",
    "stupid internet keeps crashing",
    "Really disappointed with the spotty wifi",
]
_YELP_ROWS, _SHUFFLES = 150, 200
_SCALES = (10_000, 100_000)


def dated(texts: Iterable[str], first_day: int = 0, days: int = 181) -> list[Example]:
    """At random times in the first half of 2025, and of one of five products."""
    rng, start = random.Random(0), datetime(2025, 1, 1) + timedelta(first_day)
    return [
        Example(text, columns={"date": str(start + timedelta(days * rng.random())), "product": rng.choice("ABCDE")})
        for text in texts
    ]


@cache
def pipeline_of(work: Path, name: str) -> Any:
    return load_pipeline(str(model_folder(work, name, "default", 42)))


def coverage(name: str, data: Path, work: Path) -> dict[str, float]:
    """Of the test texts with a span, each counted under each of its labels, the share that is in a theme."""
    found = find_themes(pipeline_of(work, name), CUTS[name](data).test[: _YELP_ROWS if name == "yelp" else None])
    for label in found.labels:
        for theme in label.themes[:5]:
            print(
                f"{label.name}, {len(theme.rows)}: {theme.name}:",
                *(one.text for one in theme.mentions[:: 1 + len(theme.rows) // 8]),
                sep=" | ",
            )
    with_span = sum(len({label for *_, label in text.spans}) for text in found.texts)
    sizes = [[len(theme.rows) for theme in label.themes] for label in found.labels]
    return {
        "texts": len(found.texts),
        "in_a_theme": sum(map(sum, sizes)) / with_span,
        "in_the_first_seven": sum(sum(own[:7]) for own in sizes) / with_span,
    }


def planted(data: Path, work: Path) -> dict[str, Any]:
    """1,000 tweets, of which the complaints are all in June. Then the dates are shuffled."""
    rows = dated(COMPLAINTS, 151, 30) + dated(row.text for row in CUTS["tweets"](data).test[: 1000 - len(COMPLAINTS)])
    texts, labels = group_results(explained(pipeline_of(work, "tweets"), rows, 32, return_vectors=True))

    def changes(order: Sequence[Example]) -> list[dict[str, Any]]:
        return with_changes(texts, labels, *read_splits(order, (), "date", None, None)).changes

    def new(places: Iterable[int]) -> int:
        return sum(place < len(COMPLAINTS) for place in places)

    theme = max((theme for label in labels for theme in label.themes), key=lambda theme: new(theme.rows))
    shuffled = (random.Random(seed).sample(rows, len(rows)) for seed in range(_SHUFFLES))
    return {
        "complaints_by_label": {label.name: new(label.rows) for label in labels},
        "theme": {"name": theme.name, "texts": len(theme.rows), "complaints": new(theme.rows)},
        "changes": [[change["theme"], change["period"], f"{change['p_value']:.1e}"] for change in changes(rows)],
        "shuffles": _SHUFFLES,
        "shuffles_with_a_change": sum(bool(changes(order)) for order in shuffled),
    }


def cpu_seconds(job: Callable[[], Any]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def scale(data: Path, work: Path) -> dict[str, Any]:
    """On an int8 export, with --date, --by and the page. A tweet that comes again gets a number, and so is new.

    The memory is the peak of this process so far, which has imported torch too.
    """
    export = work / "themes-int8"
    if not export.exists():
        symneural(["export", str(model_folder(work, "tweets", "default", 42)), str(export), "--int8"])
    pipeline = load_pipeline(str(export))
    tweets = [row.text for row in read_texts(data / "tweets/train.csv")]
    numbered = (f"{text} {turn or ''}" for turn in count() for text in tweets)
    texts = list(islice(numbered, max(_SCALES)))

    def measured(size: int) -> dict[str, float]:
        rows, path = dated(texts[:size]), work / "themes.html"

        def run() -> None:
            with path.open("w", encoding="utf-8") as file:
                file.writelines(page(find_themes(pipeline, rows, by=["product"], date="date"), "Themes", 7))

        ratio = cpu_seconds(run) / cpu_seconds(lambda: sum(1 for _ in explained(pipeline, rows, 32)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        return {"to_explaining": ratio, "peak_mib": peak, "page_mib": path.stat().st_size / 2**20}

    return {str(size): measured(size) for size in _SCALES}


MEASURES: dict[str, Any] = {
    "scale": scale,
    "planted": planted,
    **{name: partial(coverage, name) for name in ("tweets", "aspects", "yelp")},
}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    args = parser.parse_args()
    for name in args.only:
        stored("themes", name, partial(MEASURES[name], args.data, args.work), args.again)


if __name__ == "__main__":
    main()
