"""Telling a file's format from its content."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from rca_mcp.errors import InputError
from rca_mcp.files.text_files import encoding_of
from rca_mcp.importers.formats import (
    cri,
    delimited,
    docker,
    json_documents,
    json_lines,
    kubectl,
    large_documents,
    parquet,
    prometheus_text,
    text_log,
    w3c_log,
)
from rca_mcp.importers.reading import Reading
from rca_mcp.plugins import load_plugins
from rca_mcp.snapshot.rows import TABLE_OF, Row

MAX_CONTROL_SHARE = 0.04

_NOT_TEXT = {
    (0, b"PK\x03\x04"): "is a zip archive that was compressed again; decompress it first",
    (0, b"\xd0\xcf\x11\xe0"): "is an Office file; save the sheet as CSV",
    (0, b"7z\xbc\xaf"): "is a 7-Zip archive; unpack it first",
    (0, b"Rar!\x1a"): "is a RAR archive; unpack it first",
    (8, b"DUCK"): "is a snapshot or another DuckDB file, and needs no import",
    (0, b"LPKSHHRH"): "is a binary journal; export it with `journalctl -o json`",
    (0, b"%PDF"): "is a PDF document",
    (0, b"PAR1"): "is a compressed Parquet file; decompress it first",
}
_CONTROLS = bytes([*range(1, 8), *range(14, 27), *range(28, 32)])

_log = logging.getLogger(__name__)


class UnknownFormatError(InputError):
    """A file that is no export. In a folder, it is skipped."""


class Format(Protocol):
    """A module of `formats`, or what an installed package names in the entry point group `rca_mcp.formats`."""

    def matches(self, reading: Reading) -> bool:
        """Whether the file starts as this format does."""

    def read(self, reading: Reading) -> Iterator[Row]:
        """The file's rows. Whatever gives none is counted with `reading.reject`."""


FORMATS: tuple[Format, ...] = (
    kubectl,
    w3c_log,
    docker,
    cri,
    prometheus_text,
    json_lines,
    json_documents,
    delimited,
    text_log,
)


@dataclass(frozen=True)
class _InstalledFormat:
    """Another package's format. Its failures are reported under its name."""

    name: str
    plugin: Format

    def matches(self, reading: Reading) -> bool:
        try:
            return self.plugin.matches(reading)
        except Exception as error:
            _log.warning("the format plugin %s failed on %r: %r", self.name, reading.source.name, error)
            return False

    def read(self, reading: Reading) -> Iterator[Row]:
        try:
            for row in self.plugin.read(reading):
                if type(row) not in TABLE_OF:
                    raise TypeError(f"it gave a {type(row).__name__}, which is no row type")
                yield row
        except (InputError, OSError):
            raise
        except Exception as error:
            raise InputError(f"the format plugin {self.name} failed: {error!r}") from error
        if not reading.formats:
            reading.found(self.name)


@cache
def installed_formats() -> tuple[Format, ...]:
    """The formats that other packages add, in alphabetical order."""
    plugins = load_plugins(
        "formats",
        lambda found: all(callable(getattr(found, name, None)) for name in ("matches", "read")),
        "an object with the functions matches and read",
        taken=(),
    )
    return tuple(_InstalledFormat(name, plugin) for name, plugin in plugins.items())


def format_of(reading: Reading) -> Format:
    """The first format that matches. Installed ones come first, since ours take almost any JSON or text."""
    for installed in installed_formats():
        if installed.matches(reading):
            return installed
    if parquet.matches(reading):
        return parquet
    _check_is_text(reading.source.first_bytes)
    # The others look at the first lines, and here one may be the whole file.
    if large_documents.matches(reading):
        return large_documents
    if not any(line.strip() for line in reading.source.head):
        raise UnknownFormatError(reading.source.damage or "is empty")
    for candidate in FORMATS:
        if candidate.matches(reading):
            return candidate
    if text_log.is_named_csv(reading):
        raise UnknownFormatError(
            "has no header row that names a time column; add one, or pass --field time=NAME"
        )
    raise UnknownFormatError("has no times, and no format that rca-mcp reads; see `rca-mcp import --help`")


def _check_is_text(start: bytes) -> None:
    for (offset, magic), cause in _NOT_TEXT.items():
        if start.startswith(magic, offset):
            raise UnknownFormatError(cause)
    sample = start.lstrip(b"\0")[:4096]
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if encoding_of(start) == "utf-8-sig" and controls > MAX_CONTROL_SHARE * len(sample):
        raise UnknownFormatError("is not text; export it as JSON, CSV or plain text")
