"""Results of Prometheus's query and metadata APIs, Loki's metric queries, and VictoriaMetrics's export."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from rca_mcp.importers.distributions import Distribution, distribution_rows
from rca_mcp.importers.fields import number_of, objects_in, text_of
from rca_mcp.importers.reading import Reading, UnreadableError
from rca_mcp.importers.series import is_gap
from rca_mcp.snapshot.rows import MetricMetadataRow, SampleRow

NAME = "Prometheus"


def claims(value: dict[str, Any]) -> bool:
    data = value.get("data")
    if isinstance(data, dict) and data.get("resultType") in ("matrix", "vector"):
        return True
    if value.get("status") == "success" and next(_metadata(data), None):
        return True
    return isinstance(value.get("metric"), dict) and any(
        isinstance(value.get(key), list) for key in ("values", "value", "histograms", "histogram")
    )


def read(value: dict[str, Any], reading: Reading) -> Iterator[SampleRow | MetricMetadataRow]:
    if described := list(_metadata(value.get("data"))):
        reading.note(f"gives the type, unit and help of metrics: {len({one.metric for one in described}):,}")
        yield from described
        return
    # An aggregate has lost its name, and only the query or the file's name can tell what it is.
    unnamed = str(value.get("query") or reading.stem)
    for samples in reading.each(
        value["data"]["result"] if "data" in value else [value],
        lambda series: _samples(series, unnamed, reading),
    ):
        yield from samples


def _metadata(data: Any) -> Iterator[MetricMetadataRow]:
    """`/api/v1/metadata` has a list for each metric, and `/api/v1/targets/metadata` one list of all."""
    lists = data.items() if isinstance(data, dict) else [(None, data)]
    for name, entries in lists:
        for entry in objects_in(entries):
            if not {"type", "help"} <= entry.keys():
                break
            if metric := name or text_of(entry.get("metric")):
                type_, unit, about = (text_of(entry.get(key)) for key in ("type", "unit", "help"))
                yield MetricMetadataRow(metric, type_, unit, about)


def _samples(series: dict[str, Any], unnamed: str, reading: Reading) -> Iterator[SampleRow]:
    labels = dict(series["metric"])
    metric = labels.pop("__name__", unnamed)
    service = reading.records.service_in(labels, metric)
    if "timestamps" in series:
        points = list(zip(series["timestamps"], series["values"], strict=False))
    else:
        points = series["values"] if "values" in series else [series["value"]] if "value" in series else []
    histograms = series.get("histograms") or ([series["histogram"]] if "histogram" in series else [])
    if not (points or histograms or "values" in series):
        raise KeyError("values")
    if reading.series and isinstance(points, list):
        points = list(reading.series.add(service, metric, labels, points))

    def sample(point: list[Any]) -> SampleRow | None:
        time, written = point
        ts, value = reading.times.read(time), number_of(written)
        if is_gap(written):
            reading.gaps += 1
            return None
        if ts is None or value is None:
            raise UnreadableError("time and a number", point)
        return SampleRow(ts, service, metric, value, labels)

    def histogram(point: list[Any]) -> list[SampleRow]:
        time, written = point
        ts, count = reading.times.read(time), number_of(written["count"])
        if ts is None or count is None:
            raise UnreadableError("time and a histogram", point)
        # A bucket is [which ends it includes, lower, upper, count]. That of zero reaches just below it.
        ranged = {
            (0.0 if rule == 3 else float(lower), float(upper)): float(own)
            for rule, lower, upper, own in written.get("buckets") or ()
        }
        # What a query has computed is a rate, and has lost its name.
        kind = "counter" if "__name__" in series["metric"] else "gauge"
        distribution = Distribution(count, number_of(written.get("sum")), ranged=ranged)
        return list(
            distribution_rows(SampleRow(ts, service, metric, count, labels, kind), distribution, reading)
        )

    return chain(reading.each(points, sample), chain.from_iterable(reading.each(histograms, histogram)))
