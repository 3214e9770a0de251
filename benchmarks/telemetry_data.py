"""Large exports of Prometheus and Jaeger for the benchmarks."""

import json
import random
from itertools import islice
from pathlib import Path

from tests.generated_metrics import generate

POINTS, STEP_SECONDS, SERIES_PER_FILE = 120, 30, 10_000
_YEARS_BACK = 6 * 365 * 86_400
"""The generated data lies in the future, which an import would warn of."""
_CALLS = (
    ("gateway", "GET /orders/{}", None),
    ("orders", "GET /orders/{}", 0),
    ("orders", "SELECT orders", 1),
    ("stock", "GET /items/{}/stock", 1),
    ("payments", "POST /charges/{}", 1),
)
"""Each span of a trace: its service, its name and its parent."""


def write_prometheus(folder: Path, series: int) -> int:
    """Answers of `query_range` for a shop with one failing service. Gives the number of samples."""
    made = generate(
        seed=1, fault="errors", series=series, minutes=POINTS * STEP_SECONDS // 60, step=STEP_SECONDS
    )
    samples, total = made.samples(), 0
    while batch := list(islice(samples, SERIES_PER_FILE)):
        result = [
            {
                "metric": {"__name__": metric, **labels},
                "values": [(int(ts) - _YEARS_BACK, f"{value:.12g}") for ts, value in points],
            }
            for metric, labels, points in batch
        ]
        answer = {"status": "success", "data": {"resultType": "matrix", "result": result}}
        path = folder / f"metrics-{len(list(folder.iterdir()))}.json"
        path.write_text(json.dumps(answer, separators=(",", ":")))
        total += sum(len(points) for _, _, points in batch)
    return total


def write_jaeger(path: Path, spans: int, has_ids_in_names: bool) -> None:
    """One answer of Jaeger's API, on one line. It covers an hour, and `payments` fails in the last quarter."""
    draw, traces = random.Random(0), spans // len(_CALLS)
    processes = {service: {"serviceName": service, "tags": []} for service, _, _ in _CALLS}
    with path.open("w") as file:
        file.write('{"data":[')
        for number in range(traces):
            trace_id, span_ids = (
                f"{draw.getrandbits(128):032x}",
                [f"{draw.getrandbits(64):016x}" for _ in _CALLS],
            )
            is_failing = number > 0.75 * traces and draw.random() < 0.3
            trace = [
                {
                    "traceID": trace_id,
                    "spanID": span_ids[index],
                    "operationName": name.format(100_000 + number if has_ids_in_names else "{id}"),
                    "references": [{"refType": "CHILD_OF", "spanID": span_ids[parent]}]
                    if parent is not None
                    else [],
                    "startTime": 1_772_442_000 * 10**6 + number * 3_600 * 10**6 // traces + 500 * index,
                    "duration": draw.randrange(2_000, 9_000) + 20_000 * max(0, 2 - index),
                    "tags": [
                        {"key": "error", "type": "bool", "value": True}
                        if is_failing and index in (0, 1, 4)
                        else {"key": "http.status_code", "type": "int64", "value": 200}
                    ],
                    "processID": service,
                }
                for index, (service, name, parent) in enumerate(_CALLS)
            ]
            record = {"traceID": trace_id, "spans": trace, "processes": processes}
            file.write("," * bool(number) + json.dumps(record, separators=(",", ":")))
        file.write('],"total":0,"limit":0,"offset":0,"errors":null}')
