"""Exports, and the time that the default takes."""

from .cells import NOT_RUN, Rows, load, number, table


def ratio_cell(result: dict[str, float] | None) -> str:
    if result is None:
        return NOT_RUN
    digits = 0 if result["median"] > 50 else 1 if result["median"] > 3 else 2
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*(result[k] for k in ("median", "lowest", "highest")), d=digits)


@table
def export_agreement() -> Rows:
    yield "Test split", "Export", "Same labels", "Same labels and spans", "Label F1"
    for task, name in (("banking77", "Banking77"), ("tweets", "Tweet sentiment")):
        for kind in ("float", "int8"):
            cells = [NOT_RUN] * 3
            if result := load("shipping").get("agreement", {}).get(f"{task}, {kind}"):
                ours, theirs = (100 * result[side]["micro_f1"] for side in ("export", "checkpoint"))
                same = (f"{100 * result[share]:.2f}" for share in ("same_labels", "same_labels_and_spans"))
                cells = [*same, f"{ours:.2f} ({ours - theirs:+.2f})"]
            yield name, kind, *cells


@table
def export_speed() -> Rows:
    yield "Our time to the peer's", "Tweets", "Banking77", "Yelp reviews"
    times = load("shipping").get("time", {})
    for case in ("int8, batch 32", "int8, batch 1", "PyTorch, batch 32", "PyTorch, batch 1"):
        yield case, *(ratio_cell(times.get(task, {}).get(case)) for task in ("tweets", "banking77", "yelp"))


@table
def long_texts() -> Rows:
    yield "One text", "Time, to that of a tenth of its words", "MiB"
    for name, result in load("shipping").get("length", {}).items():
        yield name, ratio_cell(result), number(result, "MiB")
