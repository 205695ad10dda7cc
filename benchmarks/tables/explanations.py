"""Shortcuts, phrases, and how far explanations and labels stay the same."""

from .cells import Rows, load, percents, table
from .everyday import CUTS


@table
def shortcuts() -> Rows:
    measures = {
        "top4_precision": "Top four words",
        "span_label_precision": "One span holds all four",
        "exact_spans": "It holds nothing else",
        "poisoned_model_on_planted": "Accuracy on planted rows",
        "clean_model_on_planted": "A clean model's",
    }
    yield "Data", *measures.values()
    names = {
        "sst2": "SST-2, default on 1,500 rows",
        "sst2, strong priors": "SST-2, strong priors",
        "cola, strong priors": "CoLA, strong priors",
    }
    for key, name in names.items():
        yield name, *percents(load("shortcut").get(key, {}), *measures)


@table
def phrases() -> Rows:
    yield "Preset", "Phrases", "Number", "Agreement", "Copying the sentence's label"
    groups = {"phrases": "All", "multi_word": "Of several words", "opposite": "Opposite to their sentence"}
    for preset, result in load("sentiment").items():
        for group, name in groups.items():
            yield f"`{preset}`", name, result[f"{group}_count"], *percents(result, group, f"{group}_by_copying")


@table
def treebank() -> Rows:
    yield "Trees", "Phrases found"
    scores = percents(load("phrases").get("treebank", {}), "phrases_found", "right_branching")
    yield from zip(("symneural", "Right-branching"), scores, strict=True)


@table
def robustness() -> Rows:
    yield "Rewriting", "Labels that change"
    changed = load("robustness").get("tweets", {}).get("share_changed", {})
    for key, name in (
        ("curly_apostrophe", "Curly apostrophes"),
        ("full_width", "Full-width letters"),
        ("glued_emoji", "No space before an emoji"),
        ("link_at_the_end", "A link added at the end"),
    ):
        yield name, *percents(changed, key)


@table
def themes() -> Rows:
    results = load("themes")
    yield "Measure", "Value"
    for cut in ("tweets", "aspects", "yelp"):
        yield f"{CUTS[cut]}: texts in a theme", *percents(results[cut], "in_a_theme")
    planted, scale = results["planted"], results["scale"]
    yield "Of 30 planted complaints, those in the new theme", planted["theme"]["complaints"]
    yield f"Of {planted['shuffles']} runs with shuffled dates, those with a change", planted["shuffles_with_a_change"]
    for size, result in scale.items():
        yield f"Time for {int(size):,} texts, to that of explaining them", f"{result['to_explaining']:.2f}"
