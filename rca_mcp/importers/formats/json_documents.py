"""Reads JSON as tools export it: one document, several in a row, or one a line. `documents/` has the shapes."""

from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import Any, Protocol

from rca_mcp.importers.fields import Fields, objects_in
from rca_mcp.importers.formats.documents import (
    alertmanager,
    azure,
    cloudwatch,
    datadog,
    elasticsearch,
    google_cloud,
    grafana_alerts,
    jaeger,
    journald,
    kubernetes,
    loki,
    otlp_logs,
    otlp_metrics,
    otlp_traces,
    pagerduty,
    prometheus,
    zipkin,
)
from rca_mcp.importers.formats.json_values import responses_of, starts_as_json, values_in
from rca_mcp.importers.formats.lines.joining import log_rows
from rca_mcp.importers.formats.table import read_table
from rca_mcp.importers.reading import MALFORMED, SAMPLE_RECORDS, Reading
from rca_mcp.importers.responses import (
    NOT_RECORDS,
    ApiResponse,
    is_empty_result,
    is_loki_line,
    loki_lines,
    response_in,
    response_of_list,
)
from rca_mcp.snapshot.rows import Row


class Shape(Protocol):
    """A module of `documents`: it recognises and reads the JSON of one tool."""

    NAME: str

    def claims(self, value: Any) -> bool:
        """Whether a JSON object, or a list that starts with one, has this shape."""

    def read(self, value: Any, reading: Reading) -> Iterator[Row]:
        """Its rows."""


SHAPES: tuple[Shape, ...] = (
    otlp_logs,
    otlp_metrics,
    otlp_traces,
    jaeger,
    zipkin,
    loki,
    prometheus,
    elasticsearch,
    cloudwatch,
    datadog,
    google_cloud,
    azure,
    journald,
    alertmanager,
    grafana_alerts,
    pagerduty,
    kubernetes,
)


def matches(reading: Reading) -> bool:
    return starts_as_json(reading)


def read(reading: Reading) -> Iterator[Row]:
    return rows_of(values_in(reading), reading)


def rows_of(values: Iterator[Any], reading: Reading) -> Iterator[Row]:
    """The rows of the values at the top of a file."""
    return log_rows(_rows(_without_empty_results(values, reading), reading), reading)


def is_document(value: dict[str, Any], reading: Reading) -> bool:
    """Whether `value` is more than one plain record."""
    return (
        _shape_of(value) is not None
        or _is_wrapper(value, reading)
        or is_empty_result(value)
        or _response(value, reading) is not None
    )


def _without_empty_results(values: Iterator[Any], reading: Reading) -> Iterator[Any]:
    """The values that hold something. It also records what the number of records says about the export."""
    responses, lines = responses_of(reading), 0
    for value in values:
        if is_empty_result(value) and not (isinstance(value, dict) and _response(value, reading)):
            responses.append(ApiResponse("JSON"))
            continue
        if isinstance(value, list) and (response := response_of_list(value)):
            responses.append(response)
        lines += is_loki_line(value)
        yield value
    if lines:
        responses.append(loki_lines(lines))


def _response(value: dict[str, Any], reading: Reading) -> ApiResponse | None:
    """A record may have the same keys as a response, but it also has a time."""
    response = response_in(value)
    if response is None or Fields(dict.fromkeys(value)).has(reading.records.roles["time"]):
        return None
    return response


def _rows(values: Iterator[Any], reading: Reading) -> Iterator[Row]:
    parts = (part for value in values for part in _parts(value, reading))
    for (shape, _), group in groupby(parts, key=lambda part: part[:2]):
        found = (part[2] for part in group)
        if shape is None:
            sample = list(islice(found, SAMPLE_RECORDS))
            yield from read_table(
                "JSON", sample, ((None, record) for record in chain(sample, found)), reading
            )
            continue
        reading.found(shape.NAME)
        for value in found:
            try:
                yield from shape.read(value, reading)
            except MALFORMED:
                reading.reject()


def _parts(value: Any, reading: Reading, key: str = "") -> Iterator[tuple[Shape | None, str, Any]]:
    """Each thing that a shape claims and each plain record, with the key of the list that held it."""
    if isinstance(value, dict) and (response := _response(value, reading)):
        responses_of(reading).append(response)
        if response.records == 0:
            return
        value = {name: content for name, content in value.items() if name not in NOT_RECORDS}
    if shape := _shape_of(value):
        yield shape, "", value
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item, reading, key)
    elif not isinstance(value, dict):
        reading.reject()
    elif _is_wrapper(value, reading):
        if "trace_id" in value and "spans" in value:
            value = {"spans": [{"trace_id": value["trace_id"]} | span for span in objects_in(value["spans"])]}
        for name, content in value.items():
            if _holds_records(content):
                yield from _parts(content, reading, name)
    else:
        yield None, key, value


def _shape_of(value: Any) -> Shape | None:
    if isinstance(value, list):
        return zipkin if zipkin.claims(value) else None
    return next((shape for shape in SHAPES if shape.claims(value)), None) if isinstance(value, dict) else None


def _is_wrapper(value: dict[str, Any], reading: Reading) -> bool:
    """Whether `value` only holds records. One with a time and a message or service of its own is a record itself."""
    if not _holds_records(value):
        return False
    own = Fields({key: content for key, content in value.items() if not isinstance(content, dict | list)})
    roles = reading.records.roles
    return not own.has(
        roles["time"], roles["message"] + roles["level"] + roles["service"] + ("spanid", "sha")
    )


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values())) or _shape_of(value) is not None
    return (
        isinstance(value, list) and bool(value) and (isinstance(value[0], dict) or _holds_records(value[0]))
    )
