"""What the readers of text logs, CRI and Docker share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from rca_mcp.importers.formats.lines.joining import MAX_OPEN_RECORDS, Joiner
from rca_mcp.importers.formats.lines.parts import Envelope
from rca_mcp.importers.formats.lines.unwrapping import DIALECTS, Dialect, Unwrapper
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow


class LineReader(ABC):
    """Makes the records of a log that has one line of text on each of its lines, wrapped or not."""

    def __init__(self, reading: Reading, dialects: tuple[Dialect, ...] = DIALECTS) -> None:
        self.reading = reading
        self.joiner, self.unwrapper = Joiner[LogRow](), Unwrapper(reading, dialects)

    @abstractmethod
    def read(self, number: int, written: str, is_last: bool) -> None:
        """Gives one line to `joiner`, or counts it as not understood. `is_last` is true for the file's last."""

    def add(self, number: int, written: str, is_last: bool) -> None:
        """Takes the file's next line."""
        self.joiner.line_number = number
        self.read(number, written, is_last)

    def add_envelope(self, envelope: Envelope) -> None:
        """For `read`: gives the line inside `envelope` to `joiner`."""
        if line := self.unwrapper.read(envelope.message, envelope):
            self.joiner.add(line)

    def can_skip(self, block: bytes) -> bool:
        """Whether a line of `block` means the same if the lines before it, outside its record, go unread."""
        return True

    def finish(self) -> None:
        """Adds the long lines whose last part never came."""
        self.joiner.line_number += 1
        self.joiner.must_start = False
        for line in self.unwrapper.unfinished():
            self.joiner.add(line)

    def rows(self, lines: Iterable[tuple[int, str]], has_more: bool = False) -> Iterator[LogRow]:
        """The records in these numbered lines. If the file `has_more`, its latest records wait for that."""
        self.joiner.must_start = False
        before = None
        for line in lines:
            if before:
                self.add(*before, False)
                yield from self.joiner.finished()
            before = line
        if before:
            self.add(*before, not has_more)
        if not has_more:
            self.finish()
        yield from self.joiner.finished(MAX_OPEN_RECORDS if has_more else 0)
