"""A large file as blocks of whole lines, each saved where DuckDB can read it."""

import glob
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rca_mcp.importers.reading import Reading
from rca_mcp.importers.source import Source

MIN_BYTES = 2**20
"""Below this, preparing the SQL takes longer than reading the lines in Python."""
BLOCK_BYTES = 128 * 2**20
SAMPLE_LINES = 500


@dataclass(frozen=True)
class LineBlock:
    """Valid UTF-8 that ends with a line break."""

    data: bytes
    first_line: int
    """The number of its first line in the file, from 1."""
    line_count: int
    is_last: bool
    path: str | None
    """Its copy on disk, as a pattern for DuckDB. None if it is too small for SQL."""

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line with its number."""
        return enumerate(self.data.decode().split("\n")[:-1], self.first_line)

    def sample(self) -> list[str]:
        """Lines from all over the block."""
        data, start, found = self.data, 0, []
        while start < len(data):
            end = data.index(b"\n", start)
            found.append(data[start:end].decode())
            start = data.find(b"\n", max(end, start + len(data) // SAMPLE_LINES)) + 1 or len(data)
        return found


def is_small(source: Source) -> bool:
    """Whether Python reads all of the file, so that its reader gives every row and stores none."""
    return len(source.first_bytes) < MIN_BYTES


def blocks_of(reading: Reading) -> Iterator[LineBlock]:
    """The file's blocks. The next is decompressed and saved while the caller works on this one."""
    if is_small(reading.source):
        yield from _saved(reading.source, copies=[])
        return
    copies = [reading.scratch / f"block-{number}" for number in range(2)]
    blocks = _saved(reading.source, copies)
    try:
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(next, blocks, None)
            while block := coming.result():
                coming = reader.submit(next, blocks, None)
                yield block
    finally:
        for copy in copies:
            copy.unlink(missing_ok=True)


def _saved(source: Source, copies: list[Path]) -> Iterator[LineBlock]:
    first_line = 1
    for number, (data, is_last) in enumerate(source.marked_blocks(BLOCK_BYTES)):
        path = None
        if copies and len(data) >= MIN_BYTES:
            copy = copies[number % len(copies)]
            # Writing over the last copy reuses its pages of memory, which is quicker than getting new ones.
            with copy.open("r+b" if copy.exists() else "wb") as file:
                file.write(data)
                file.truncate()
            path = glob.escape(str(copy))
        block = LineBlock(data, first_line, data.count(b"\n"), is_last, path)
        first_line += block.line_count
        yield block
