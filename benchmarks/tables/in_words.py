"""Teaching in words."""

from .cells import Rows, load, percents, table


@table
def in_words() -> Rows:
    results = load("in_words")
    yield "Accuracy", "Ours", "Control", "Which is"
    for cut in ("banking77", "agnews", "tweets"):
        yield (
            f"{cut}, names alone",
            *percents(results.get(f"names, {cut}", {}), "accuracy", "cosine_accuracy"),
            "cosine",
        )
    one, eight = (percents(results.get(f"rows, banking77, {rows}", {}), "accuracy") for rows in (1, 8))
    yield "banking77, names and 1 row a class", *one, "-", "-"
    plain = load("everyday").get("banking77-few, default, seed 42", {})
    yield "The same with 8", *eight, *percents(plain, "accuracy"), "no names"
    for level in ("upper", "lower"):
        figures = percents(results.get("levels, banking77-few", {}), level, f"{level}_alone")
        yield f"Two levels, the {level}", *figures, "that level alone"
