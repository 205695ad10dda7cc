"""Time and memory."""

from .cells import NOT_RUN, Rows, load, table


def ratio_cell(result: dict[str, float] | None) -> str:
    if result is None:
        return NOT_RUN
    digits = 0 if result["median"] > 50 else 1 if result["median"] > 3 else 2
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*(result[k] for k in ("median", "lowest", "highest")), d=digits)


def time_ratio(part: str, task: str, case: str) -> dict[str, float] | None:
    return load("speed").get(f"{part}, {task}", {}).get(case)


@table
def speed() -> Rows:
    yield "Ratio of times", "SST-2", "MIT Restaurant"
    for name, part, case in (
        ("`fast` to the peer, batch 32", "pipeline", "fast, batch 32"),
        ("`fast` to the peer, one text", "pipeline", "fast, batch 1"),
        ("A training step of `fast` to the peer's", "training", "step"),
        ("Integrated gradients to `fast`", "post-hoc", "integrated gradients"),
        ("SHAP to `fast`", "post-hoc", "SHAP"),
    ):
        yield name, *(ratio_cell(time_ratio(part, task, case)) for task in ("sst2", "restaurant"))
