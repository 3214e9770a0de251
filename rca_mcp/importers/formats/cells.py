"""Numbers and times as spreadsheets and dashboards write them in a cell."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cached_property

from rca_mcp.errors import InputError
from rca_mcp.importers.fields import Fields, fold, number_of
from rca_mcp.importers.formats.table import Record
from rca_mcp.importers.options import DecimalMark
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.records import ALERT_TIME, CHANGE_TIME

# Grafana changes the unit from row to row, so each family has one: milliseconds, bytes, or plain counts.
# fmt: off
_SCALES = {
    "": 1, "%": 1, "ns": 1e-6, "µs": 1e-3, "us": 1e-3, "ms": 1, "s": 1e3, "min": 6e4, "mins": 6e4,
    "hour": 3.6e6, "hours": 3.6e6, "B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12,
    "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "K": 1e3, "k": 1e3, "M": 1e6, "Mil": 1e6, "Bil": 1e9,
    "b": 1, "kb": 1e3, "Kb": 1e3, "Mb": 1e6, "Gb": 1e9, "day": 8.64e7, "days": 8.64e7,
    "week": 6.048e8, "weeks": 6.048e8, "°C": 1, "°F": 1, "€": 1,
}
# fmt: on
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,18}(?:\.(?:[0-9]{1,2}|[0-9]{4,20}))?")
_RATE = re.compile(r" ?(?:req|ops|io|rd|wr|msg|c|p)?/s$| ?(?:rps|reqps|ops)$|(?<=[bB])ps$")
_QUANTITY = re.compile(r"[$€£]?([-+]?)[$€£]?(\d[\d.,' ]*?|[.,]\d+)([eE][-+]?\d+)? ?([^\d\s.,]\D{0,8})?")
_GROUPED = {
    "point": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[,' ]\d{3})+)(?:\.\d*)?"),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_LOOKALIKES = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\u03bc", "-   '\u00b5")
_LEDGER_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")
_CLOCK_ONLY = re.compile(r"\d\d?:\d\d(?!.*\d{4}).*")
_SERIAL_DAY = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
_SERIAL_DAY_ZERO = datetime(1899, 12, 30)


class CellNumbers:
    """Reads the numbers of one file. Whether 1,234 is above a thousand is told from its other numbers."""

    def __init__(self, delimiter: str, reading: Reading, all_cells: Callable[[], Iterable[str]]) -> None:
        self._delimiter, self._reading, self._all_cells = delimiter, reading, all_cells

    def read(self, cell: str) -> float | None:
        """The cell's number, or None."""
        if _PLAIN_NUMBER.fullmatch(cell):
            return float(cell)
        found = _quantity(cell)
        if not found or (scale := _SCALES.get(found[4] or "")) is None:
            return None
        marks = _marks_that_fit(found[2])
        if not marks:
            return None
        mark = marks[0] if len(marks) == 1 or not re.search("[.,]", found[2]) else self._mark_for(cell)
        digits = re.sub(r"[^\d,]" if mark == "comma" else r"[^\d.]", "", found[2]).replace(",", ".")
        value = number_of(found[1] + digits + (found[3] or ""))
        return None if value is None else value * scale

    def _mark_for(self, cell: str) -> DecimalMark:
        if mark := self._reading.options.decimal_mark or self._mark_in_file:
            return mark
        if "," not in cell:
            if self._delimiter == ";":
                self._reading.note(
                    "a point was read as the decimal mark; if it groups thousands, pass --decimal-mark comma"
                )
            return "point"
        raise InputError(
            f"the number {cell!r} is ambiguous: its comma may mark decimals or thousands; "
            "import it with --decimal-mark comma or --decimal-mark point"
        )

    @cached_property
    def _mark_in_file(self) -> DecimalMark | None:
        for found in filter(None, map(_quantity, self._all_cells())):
            marks = _marks_that_fit(found[2])
            # An epoch's fraction is written by a program, and says nothing of the other columns.
            if len(marks) == 1 and not re.match(r"\d{9}", found[2]):
                return marks[0]
        return None


def with_whole_time(record: Record, reading: Reading) -> Record:
    """`record` with a date and a time of day in one field, and a spreadsheet's day number as a time."""
    key = Fields(record).key(ALERT_TIME + CHANGE_TIME + reading.records.roles["time"])
    if key is None:
        return record
    if _SERIAL_DAY.fullmatch(record[key]):
        seconds = round(float(record[key].replace(",", ".")) * 86_400, 3)
        record[key] = (_SERIAL_DAY_ZERO + timedelta(seconds=seconds)).isoformat()
    elif _CLOCK_ONLY.fullmatch(record[key]) and (
        date := next((name for name in record if fold(name) in ("date", "day")), None)
    ):
        record[key] = f"{record.pop(date)} {record[key]}" if date != key else record[key]
    return record


def _quantity(cell: str) -> re.Match[str] | None:
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    if text.endswith((")", "-")):
        text = _LEDGER_NEGATIVE.sub(r"-\1\2", text)
    return _QUANTITY.fullmatch(_RATE.sub("", text).lstrip("'")) if len(text) < 64 else None


def _marks_that_fit(digits: str) -> list[DecimalMark]:
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    return [mark for mark in marks if _GROUPED[mark].fullmatch(digits)]
