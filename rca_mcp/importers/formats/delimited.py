"""CSV as programs and spreadsheets save it: any delimiter, a `sep=` line, titles above the header."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from functools import partial
from itertools import chain, islice

from rca_mcp.importers.fields import Fields, fold
from rca_mcp.importers.formats.cells import CellNumbers, with_whole_time
from rca_mcp.importers.formats.documents import cloudwatch, google_cloud
from rca_mcp.importers.formats.lines.joining import log_rows
from rca_mcp.importers.formats.service_edges import names_both_ends
from rca_mcp.importers.formats.table import Record, read_table
from rca_mcp.importers.reading import MAX_LINE_CHARS, SAMPLE_RECORDS, Reading
from rca_mcp.importers.records import ALERT_TIME, CHANGE_TIME, SHA
from rca_mcp.snapshot.rows import Row

MAX_TITLE_LINES = 30
MAX_LINES_IN_A_CELL = 1_000
MAX_NAME_CHARS = 1_000

_DELIMITERS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_NUMBER = re.compile(r"\W?\d[\d.,]*")
_UNIT_OF_TIME = re.compile(r"\s{0,9}[(\[](?:utc|gmt|ms|s|iso|epoch|local time)[)\]]$", re.IGNORECASE)
_IN_UTC = re.compile(r"[(\[](?:utc|gmt)[)\]]$", re.IGNORECASE)
_TIME_COLUMNS = ("time", "timestamp", "date", "datetime", "timegenerated")
# Windows's Event Viewer leaves the message's column out of the header.
_EVENT_VIEWER_COLUMNS = ["Level", "Date and Time", "Source", "Event ID", "Task Category"]
# Vendors whose CSV downloads are read as their JSON is.
_DOWNLOADS = (
    (cloudwatch.is_insights_row, cloudwatch.log_of_event),
    (google_cloud.is_csv_row, google_cloud.log_of_csv_row),
)
_POWERSHELL_TYPE = "#TYPE "
# PostgreSQL's csvlog has no header. Versions 13 and 14 added the last three columns.
_POSTGRES_ROW = re.compile(
    r'"?\d{4}-\d\d-\d\d [\d:.]+ [-+:\w]+"?(?P<mark>[,;\t])(?:[^,;\t]*(?P=mark)){4} ?"?[0-9a-f]+\.[0-9a-f]+"?(?P=mark)'
)
_POSTGRES_COLUMNS = (
    "log_time,user_name,database_name,process_id,connection_from,session_id,session_line_num,command_tag,"
    "session_start_time,virtual_transaction_id,transaction_id,error_severity,sql_state_code,message,detail,hint,"
    "internal_query,internal_query_pos,context,query,query_pos,location,application_name,backend_type,leader_pid,"
    "query_id"
)


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    is_padded: bool = False
    """Whether spaces line the columns up."""
    is_in_file: bool = True
    """False if the format implies the names. Then `line` is that of the first row."""

    @property
    def names(self) -> list[str]:
        """A name for each column; repeated ones are numbered."""
        names: list[str] = []
        for cell in self.cells:
            bare = _UNIT_OF_TIME.sub("", cell)
            name = bare if fold(bare) in _TIME_COLUMNS else cell
            names.append(f"{name} ({len(names) + 1})" if name and name in names else name)
        return names


def matches(reading: Reading) -> bool:
    return _find_header(reading) is not None


def read(reading: Reading) -> Iterator[Row]:
    header = _find_header(reading)
    assert header is not None
    for number, line in enumerate(reading.source.head[: header.line - 1], 1):
        if line.strip(f'{_DELIMITERS}" ') and not (
            _SEP_LINE.fullmatch(line) or line.startswith(_POWERSHELL_TYPE)
        ):
            reading.reject(number)
    if any(map(_IN_UTC.search, header.cells)):
        reading.times.zone = UTC
    records = _records(header, reading)
    first = list(islice(records, SAMPLE_RECORDS))
    for is_its_row, log_of_row in _DOWNLOADS:
        if first and is_its_row(first[0][1]):
            reading.found("CSV")
            logs = reading.each(
                (row for _, row in chain(first, records)), partial(log_of_row, reading=reading)
            )
            return log_rows(logs, reading)
    numbers = CellNumbers(
        header.delimiter,
        reading,
        lambda: (cell for _, _, cells in _rows(header, reading.on_trial()) for cell in cells),
    )
    rows = read_table("CSV", [record for _, record in first], chain(first, records), reading, numbers.read)
    return log_rows(rows, reading)


def _find_header(reading: Reading) -> _Header | None:
    """The first line that names columns, among them the time, above rows of as many cells."""
    csv.field_size_limit(MAX_LINE_CHARS * MAX_TITLE_LINES)
    head = reading.source.head
    stated = _SEP_LINE.fullmatch(head[0].strip())
    for index, line in enumerate(head[:MAX_TITLE_LINES]):
        if row := _POSTGRES_ROW.match(line):
            width = len(next(csv.reader(head[index:], delimiter=row["mark"], skipinitialspace=True)))
            return _Header(index + 1, row["mark"], _POSTGRES_COLUMNS.split(",")[:width], is_in_file=False)
        delimiters = stated[1] if stated else _DELIMITERS
        splits = (
            _Header(index + 1, delimiter, _cells(line, delimiter) or [], "  " in line)
            for delimiter in delimiters
            if delimiter in line
        )
        for header in sorted(splits, key=lambda header: -len(header.cells)):
            if _is_header(header, head[index + 1 : index + 21], reading):
                is_event_viewer = header.cells == _EVENT_VIEWER_COLUMNS
                return replace(header, cells=[*header.cells, "Message"]) if is_event_viewer else header
    return None


def _is_header(header: _Header, below: list[str], reading: Reading) -> bool:
    names, times, roles = [name for name in header.names if name], reading.inner.times, reading.records.roles
    if len(names) < 2 or any(
        len(name) > MAX_NAME_CHARS or times.read_at(name) or times.read(name) for name in names
    ):
        return False
    fields = Fields(dict.fromkeys(names))
    if (
        names_both_ends(fields)
        or fields.has(roles["time"] + ALERT_TIME + CHANGE_TIME)
        or fields.has(roles["message"], roles["level"] + roles["service"] + SHA)
    ):
        filled = [line for line in below if line.strip()]
        return not filled or any(header.delimiter in line for line in filled[:3])
    # With names that we don't know, only rows as regular as a table's will do.
    rows = [cells for line in below if any(cells := _cells(line, header.delimiter) or [])]
    regular = [cells for cells in rows if len(cells) == len(header.cells) and any(map(times.read, cells))]
    is_table = ".csv" in reading.source.name.lower() or all(
        _NUMBER.fullmatch([*filter(None, cells)][-1]) for cells in regular
    )
    return bool(rows) and is_table and rows[0] in regular and len(regular) >= 0.8 * len(rows)


def _records(header: _Header, reading: Reading) -> Iterator[tuple[int, Record]]:
    names = header.names
    width = max(position for position, name in enumerate(names, 1) if name)
    ends_with_message = fold(names[-1]) in reading.records.roles["message"]
    # Datadog quotes these twice.
    quoted = [
        at for at, name in enumerate(names) if fold(name) in ("host", *reading.records.roles["service"])
    ]
    message = Fields(dict.fromkeys(names)).key(reading.records.roles["message"])
    indent = " {2,}" if header.delimiter == "\t" else r"\t\s*| {2,}"
    indented = re.compile(rf'(?:^|{re.escape(header.delimiter)})"?({indent})')
    for number, line, cells in _rows(header, reading):
        if ends_with_message and len(cells) > width:
            cells = [*cells[: width - 1], header.delimiter.join(cells[width - 1 :])]
        if cells == header.cells:
            continue
        if len(cells) < width or any(cells[len(names) :]):
            reading.reject(number)
            continue
        record = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        record |= {names[at]: cells[at].strip('"') for at in quoted}
        if message and record[message] and not header.is_padded and ("  " in line or "\t" in line):
            # Indentation shows which lines are part of a stack trace.
            start = record[message][:1]
            indents = (found[1] for found in indented.finditer(line) if line.startswith(start, found.end()))
            record[message] = next(indents, "") + record[message]
        yield number, with_whole_time(record, reading)


def _rows(header: _Header, reading: Reading) -> Iterator[tuple[int, str, list[str]]]:
    """The number, first line and cells of each row. A stray quote makes only its own line unreadable."""
    lines = islice(reading.lines(), header.line if header.is_in_file else header.line - 1, None)
    ahead: deque[tuple[int, str]] = deque()
    while first := (ahead.popleft() if ahead else next(lines, None)):
        cells = _cells(first[1], header.delimiter)
        if cells is None:
            ahead.extend(islice(lines, MAX_LINES_IN_A_CELL - len(ahead)))
            cells = _cells_over_lines(first[1], ahead, header)
        if cells is None:
            reading.reject(first[0])
        elif any(cells):
            yield *first, cells


def _cells_over_lines(text: str, ahead: deque[tuple[int, str]], header: _Header) -> list[str] | None:
    """A row with line breaks in a quoted cell. Its further lines leave `ahead`."""
    for taken, (_, line) in enumerate(ahead, 1):
        text += "\n" + line
        if '"' in line and text.count('"') % 2 == 0:
            cells = _cells(text, header.delimiter)
            if cells is None or len(cells) != len(header.cells):
                return None
            for _ in range(taken):
                ahead.popleft()
            return cells
    return None


def _cells(text: str, delimiter: str) -> list[str] | None:
    """None if a quote is left open."""
    if '"' not in text:
        return [cell.strip() for cell in text.split(delimiter)]
    for strict in (True, False):
        try:
            rows = csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=strict)
            return [cell.strip() for cell in next(rows)]
        except csv.Error:
            if text.count('"') % 2:
                break
    return None
