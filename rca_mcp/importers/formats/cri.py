"""The logs that containerd and CRI-O write: `TIME STREAM P|F TEXT`, where P marks a part of a line."""

from collections.abc import Iterator

from rca_mcp.importers.formats.bulk import wrappers
from rca_mcp.importers.formats.bulk.text_blocks import read_lines
from rca_mcp.importers.formats.lines.joining import with_file_facts
from rca_mcp.importers.formats.lines.line_reader import LineReader
from rca_mcp.importers.formats.lines.wrappers import CRI, cri_envelope
from rca_mcp.importers.reading import SAMPLE_RECORDS, Reading
from rca_mcp.snapshot.rows import LogRow


def matches(reading: Reading) -> bool:
    lines = [line for line in reading.source.head[:SAMPLE_RECORDS] if line[:1].isdigit()]
    return 2 * sum(bool(CRI.match(line)) for line in lines) >= max(len(lines), 1)


def read(reading: Reading) -> Iterator[LogRow]:
    reading.found("CRI")
    return with_file_facts(read_lines(_CriReader(reading), wrappers.CRI, reading), reading)


class _CriReader(LineReader):
    def read(self, number: int, written: str, is_last: bool) -> None:
        if found := CRI.match(written):
            self.add_envelope(cri_envelope(found, self.reading))
        elif written.strip():
            self.reading.reject(number)
