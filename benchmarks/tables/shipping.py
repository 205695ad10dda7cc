"""Exports, the server and many processes."""

from .cells import NOT_RUN, Rows, load, number, table
from .speed import ratio_cell


@table
def export_agreement() -> Rows:
    yield "Test split", "Export", "Same labels", "Same labels and spans", "Label F1"
    for task, name in (("banking77", "Banking77"), ("restaurant", "MIT Restaurant")):
        for kind in ("float", "int8"):
            cells = [NOT_RUN] * 3
            if result := load("shipping").get("agreement", {}).get(f"{task}, {kind}"):
                ours, theirs = (100 * result[side]["micro_f1"] for side in ("export", "checkpoint"))
                same = (f"{100 * result[share]:.2f}" for share in ("same_labels", "same_labels_and_spans"))
                cells = [*same, f"{ours:.2f} ({ours - theirs:+.2f})"]
            yield name, kind, *cells


@table
def export_speed() -> Rows:
    yield "Our time to the peer's", "SST-2", "Banking77"
    times = load("shipping").get("time", {})
    for name, case in (
        ("`default`, batch 32", "6 layers, int8, batch 32"),
        ("`default`, one text", "6 layers, int8, batch 1"),
        ("`--leaf_layers 3`, batch 32", "3 layers, int8, batch 32"),
        ("`--leaf_layers 3`, one text", "3 layers, int8, batch 1"),
    ):
        yield name, *(ratio_cell(times.get(task, {}).get(case)) for task in ("sst2", "banking77"))


@table
def throughput() -> Rows:
    results = load("shipping")
    server, sharing = results.get("server", {}), results.get("sharing", {})
    stages = sorted((int(requests), mib) for requests, mib in server.get("memory", {}).items())
    memory = "; ".join(f"{mib:.0f} MiB after {requests:,} requests" for requests, mib in stages[:1] + stages[-1:])
    yield "Measure", "Value"
    yield "The server's throughput under 16 clients, to that of direct calls", ratio_cell(server.get("throughput"))
    yield "Its memory", memory or NOT_RUN
    yield (
        "The longest wait for one text during a large request, in seconds",
        number(sharing.get("small_seconds", {}), "highest", 2),
    )
    yield "An export's time to its first result, to the checkpoint's", ratio_cell(results.get("start"))
    yield "The speed of `explain` in two processes, to one", number(results.get("processes", {}), "speed", 2)
