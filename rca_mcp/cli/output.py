"""Prints results and messages. Text from users, agents and telemetry is never run as markup or escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

PIPE_COLUMNS = 200
"""Off a terminal, tables get room enough not to wrap, so that grep finds whole rows."""
SECONDS_BETWEEN_LINES = 30
"""Off a terminal, the progress of a long run is a line this often."""

# Controls but tab and newline, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    r"""`text` with each character that a terminal would act on spelled out, as in `\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "", style: str | None = None) -> None:
    """Prints a result on stdout, unwrapped. `style` is one of Rich's, and shows only on a terminal."""
    if style and sys.stdout.isatty():
        console().print(escape_controls(text), style=style, soft_wrap=True)
    else:
        print(escape_controls(text), flush=True)


def note(text: str) -> None:
    """Prints progress, a warning or an error on stderr."""
    print(escape_controls(text), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    """Sends the warnings and errors that a long-running command logs to stderr."""
    import logging

    class EscapingFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return escape_controls(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(EscapingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])


def print_json(value: object) -> None:
    """Prints `value` as indented ASCII JSON. Times and paths become strings."""
    print(json.dumps(value, indent=2, default=str), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Prints a table. Columns of numbers are set right, floats get three decimals, and None is blank."""
    from rich import box
    from rich.table import Table

    body = list(rows)
    table = Table(
        title=title and escape_controls(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD
    )
    for index, name in enumerate(columns):
        numeric = all(row[index] is None or type(row[index]) in (int, float) for row in body)
        table.add_column(escape_controls(name), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*map(_cell, row))
    console().print(table)


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup. Pass outside text through `escape_controls` first."""
    from rich.console import Console

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if on_terminal else PIPE_COLUMNS
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else escape_controls(str(value))
