"""SQL for the commonest layouts of a line inside its wrappers. Each module mirrors a dialect in `lines`.

A dialect calls a line regular only if it starts a record whenever the line before it in its stream is regular and
started one.
"""

from collections.abc import Sequence
from typing import Protocol

from rca_mcp.importers.formats.bulk.dialects import access_log, json_object, logfmt, plain, untimed
from rca_mcp.importers.formats.bulk.expressions import Steps
from rca_mcp.importers.reading import Reading


class SqlDialect(Protocol):
    """A module of this package."""

    def fits(self, text: str) -> bool:
        """Whether a line looks as if it were in this dialect. It only serves to choose one."""

    def steps(self, sample: Sequence[str], reading: Reading, is_timed: bool) -> Steps | None:
        """SQL that reads the column `text`; None if it can't. `is_timed` says that a wrapper gives each line a time.

        It gives `is_regular`, `written` (the line's own time), `lacks_zone`, and `service`, `level`, `message`,
        `trace_id` and `attributes` as text.
        """


DIALECTS: tuple[SqlDialect, ...] = (json_object, access_log, plain, logfmt, untimed)
"""A line counts for the first that it fits."""
