"""Exports, the server and many processes."""

from .cells import NOT_RUN, Rows, load, table
from .speed import ratio_cell


@table
def export_agreement() -> Rows:
    yield "Test split", "Export", "Rows", "Same labels", "Same labels and spans", "Label F1", "Span F1"
    for name, result in load("shipping").get("agreement", {}).items():
        data, kind = name.split(", ")
        same = (f"{result[share]:.2%}" for share in ("same_labels", "same_labels_and_spans"))
        ours, theirs = result["export"], result["checkpoint"]
        scores = (
            f"{100 * ours[score]:.2f} ({100 * (ours[score] - theirs[score]):+.2f})" if score in ours else "-"
            for score in ("micro_f1", "span_f1")
        )
        yield {"restaurant": "MIT Restaurant"}.get(data, data), kind, f"{result['rows']:,}", *same, *scores


@table
def export_speed() -> Rows:
    results = load("shipping")
    yield "Time", "Target", "SST-2", "banking77"
    for name, target, case in (
        ("int8 export / plain int8 MiniLM, one text for each call", "≤ 1.25", "6 layers, int8, batch 1"),
        ("The same in batches of 32, both sorted", "≤ 1.1", "6 layers, int8, batch 32"),
        ("Three layers / the peer's six, one text for each call", "≤ 0.8", "3 layers, int8, batch 1"),
        ("The same in batches of 32, both sorted", "≤ 0.8", "3 layers, int8, batch 32"),
        ("PyTorch / the stock pipeline, one text for each call", "≤ 1.15", "6 layers, PyTorch, batch 1"),
    ):
        yield name, target, *(ratio_cell(results.get("time", {}).get(x, {}).get(case)) for x in ("sst2", "banking77"))
    yield (
        "int8 export / its checkpoint, from starting Python to the first result",
        "≤ 0.2",
        ratio_cell(results.get("start")),
        "-",
    )


@table
def throughput() -> Rows:
    server, processes = load("shipping").get("server", {}), load("shipping").get("processes")
    yield "Measure", "Target", "Measured"
    yield (
        "Throughput of the server under 16 clients / calls in batches of 16",
        "≥ 0.7",
        ratio_cell(server.get("throughput")),
    )
    stages = sorted((int(requests), mib) for requests, mib in server.get("memory", {}).items())
    memory = "; ".join(f"{mib:.0f} MiB after {requests:,} requests" for requests, mib in stages[:1] + stages[-1:])
    yield "The server's resident memory", "flat", memory or NOT_RUN
    speed = f"{processes['speed']:.2f} on {processes['rows']:,} rows" if processes else NOT_RUN
    yield "Speed of `explain` in two processes / in one", "≥ 1.7", speed
