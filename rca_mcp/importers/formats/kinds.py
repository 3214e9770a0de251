"""Which table a collection of plain records belongs in, told from their fields."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal

from rca_mcp.importers import records
from rca_mcp.importers.fields import Fields, flatten, names
from rca_mcp.importers.formats.lines.structured import has_nested_record, log_of_record
from rca_mcp.importers.formats.lines.unwrapping import holds_raw_lines
from rca_mcp.importers.reading import Reading, UnreadableError
from rca_mcp.importers.series import is_gap, named_sample
from rca_mcp.snapshot.rows import Row, SampleRow

Kind = Literal["logs", "metrics", "spans", "commits", "alerts", "deploys", "flags", "events"]

_LENGTH = (*records.SPAN_END, *(name for wanted in records.MS_PER_DURATION_UNIT for name in wanted))
_FLAG_CHANGE = names("new_value to new change enabled value state action after")
_INCIDENT_NUMBER = names("incident_number")
_DEPLOY_TARGET = names("environment chart")
_DEPLOY_TIME = names("deployed_at")


def kind_of(sample: Iterable[dict[str, Any]], reading: Reading) -> Kind | None:
    """The kind of most of the records. None if none has fields that tell."""
    kinds = Counter[Kind]()
    # The kind follows from a record's keys alone, and most records have the same ones.
    for keys, count in Counter(tuple(flatten(record)) for record in sample).items():
        if kind := _kind_of(Fields(dict.fromkeys(keys)), reading):
            kinds[kind] += count
    return kinds.most_common(1)[0][0] if kinds else None


def reader_of(
    kind: Kind, sample: list[dict[str, Any]], reading: Reading
) -> Callable[[dict[str, Any]], Row | None]:
    """What makes a row of `kind` from a record like those of `sample`. A log's row may be an `Envelope`."""
    reader, is_envelope = reading.records, kind == "logs" and holds_raw_lines(sample, reading)
    makers: dict[Kind, Callable[[Fields], Row | None]] = {
        "logs": lambda fields: log_of_record(fields, reading, is_envelope=is_envelope),
        "metrics": lambda fields: _sample(fields, reading),
        "spans": reader.span,
        "commits": reader.commit,
        "alerts": reader.alert,
        "deploys": reader.deploy,
        "flags": reader.flag,
        "events": reader.event,
    }
    return lambda record: makers[kind](Fields(record))


def _kind_of(fields: Fields, reading: Reading) -> Kind | None:
    roles, stem = reading.records.roles, reading.stem.lower()
    has_message, has_level = fields.has(roles["message"]), fields.has(roles["level"])
    is_line = has_message and has_level
    is_rollout = fields.has(records.SHA, _DEPLOY_TARGET) and not has_message
    # The file's name decides only where the fields fit two kinds: a deploy may have a message, as a log line has.
    signs: dict[Kind, bool] = {
        "spans": fields.has(records.SPAN_ID, _LENGTH) and not has_message,
        "alerts": fields.has(records.ALERT_TIME)
        or (fields.has(_INCIDENT_NUMBER) and not is_line)
        or (fields.has(records.ALERT_NAME) and (not is_line or "alert" in stem)),
        "flags": fields.has(records.FLAG, _FLAG_CHANGE) and not is_line,
        "commits": fields.has(records.SHA, records.AUTHOR, names("message subject"))
        and not (has_level or fields.has(records.VERSION) or "deploy" in stem),
        "deploys": fields.has(records.SHA + records.VERSION + _DEPLOY_TIME)
        and fields.has(roles["time"] + records.CHANGE_TIME)
        and not (has_level or fields.has(roles["value"]) or fields.has(*records.HTTP_REQUEST))
        and (
            (fields.has(roles["service"]) and not has_message)
            or is_rollout
            or "deploy" in stem
            or "release" in stem
        ),
        "events": fields.has(records.EVENT_REASON, records.EVENT_OBJECT, roles["time"]) and not is_line,
        "metrics": fields.has(roles["time"], roles["value"]) and not (has_message or has_level),
        "logs": has_message
        or has_nested_record(fields)
        or fields.has(roles["time"], roles["level"] + records.HTTP_REQUEST[1]),
    }
    return next((kind for kind, shown in signs.items() if shown), None)


def _sample(fields: Fields, reading: Reading) -> SampleRow | None:
    time, written = (fields.peek(reading.records.roles[role]) for role in ("time", "value"))
    if not fields.has(reading.records.roles["metric"]):
        fields = Fields({"metric": reading.stem} | fields.rest)
    sample = reading.records.sample(fields)
    if sample is None and is_gap(written):
        reading.gaps += 1
        return None
    if sample is None:
        raise UnreadableError("number", written)
    if sample.ts is None:
        raise UnreadableError("date and time", time)
    return named_sample(sample, reading)
