"""The rows of many small files, held so that they are stored at once."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from rca_mcp.importers.summary import ImportedFile
from rca_mcp.snapshot import TABLES, Writer
from rca_mcp.snapshot.rows import TABLE_OF, LogRow, Row

MAX_ROWS, MAX_FILE_BYTES = 45_000, 64 * 2**20
"""With the last file's rows, that is usually still one batch of the writer's."""


class HeldRows:
    """Keeps each file's rows next to one another, so that the file can still be told which are its own."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._files: list[ImportedFile] = []
        self._rows: dict[str, dict[ImportedFile, list[Row]]] = defaultdict(dict)
        self._count = self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._count >= MAX_ROWS or self._bytes >= MAX_FILE_BYTES

    def add(self, file: ImportedFile, rows: Iterable[Row], log_service: str | None, file_bytes: int) -> None:
        """Holds a file's rows, and counts them in its `offered`. Log lines that name no service get `log_service`."""
        by_table: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            if type(row) is LogRow and row.service is None and not self._writer.options.service:
                by_table["logs"].append(LogRow(row.ts, log_service or None, *row[2:]))
            else:
                by_table[TABLE_OF[type(row)]].append(row)
        self._files.append(file)
        self._bytes += file_bytes
        for table, own in by_table.items():
            self._rows[table][file] = self._in_window(table, own)
            self._count += len(own)
            file.offered += 0 if TABLES[table].descriptive else len(own)

    def store(self) -> list[ImportedFile]:
        """Stores all that is held, sets each file's `rows`, and gives those files."""
        for table, by_file in self._rows.items():
            if not TABLES[table].descriptive:
                first = self._writer.next_row(table)
                for file, own in by_file.items():
                    file.rows[table], first = range(first, first + len(own)), first + len(own)
            self._writer.write(chain.from_iterable(by_file.values()))
        files, self._files, self._rows = self._files, [], defaultdict(dict)
        self._count = self._bytes = 0
        return files

    def _in_window(self, table: str, rows: list[Row]) -> list[Row]:
        """The rows that the writer will keep."""
        since, until = self._writer.options.window(table)
        if since is None and until is None:
            return rows
        times = ((getattr(row, "ts", None), row) for row in rows)
        return [
            row
            for ts, row in times
            if ts is None or ((since is None or since <= ts) and (until is None or ts <= until))
        ]
