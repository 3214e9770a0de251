"""Docker's json-file logs. A long line is split over several records, and only the last has a newline."""

from collections.abc import Iterator
from typing import Any

from rca_mcp.importers.fields import flatten
from rca_mcp.importers.formats.bulk import wrappers
from rca_mcp.importers.formats.bulk.text_blocks import read_lines
from rca_mcp.importers.formats.lines.joining import with_file_facts
from rca_mcp.importers.formats.lines.line_reader import LineReader
from rca_mcp.importers.formats.lines.parts import Envelope, Fragment
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow

_KEYS = {"log", "stream", "time", "attrs"}


def matches(reading: Reading) -> bool:
    records = reading.first_objects
    ours = [record for record in records if _is_record(record)]
    return 2 * len(ours) > len(records) and any(record["log"].endswith("\n") for record in ours)


def read(reading: Reading) -> Iterator[LogRow]:
    reading.found("Docker")
    return with_file_facts(read_lines(_DockerReader(reading), wrappers.DOCKER, reading), reading)


def _is_record(record: dict[str, Any]) -> bool:
    return record.keys() <= _KEYS and isinstance(record.get("log"), str)


class _DockerReader(LineReader):
    def read(self, number: int, written: str, is_last: bool) -> None:
        reading = self.reading
        record = reading.json_object(written)
        if record and isinstance(text := record.pop("log", None), str):
            ts = reading.times.read(record.pop("time", None))
            # `attrs` has the tag and the labels that the daemon was told to add.
            service = (
                reading.records.service_in(record["attrs"]) if type(record.get("attrs")) is dict else None
            )
            kind = Envelope if text.endswith("\n") else Fragment
            self.add_envelope(kind(ts, service, None, text, None, flatten(record)))
        elif written.strip():
            reading.reject(number)
