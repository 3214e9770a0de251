"""What instrumentation would have recorded of a run, as the rows of a snapshot. It knows nothing of the answer."""

from rca_mcp.lab.telemetry.alerts import FiringAlert
from rca_mcp.lab.telemetry.instrumentation import Instrumentation
from rca_mcp.lab.telemetry.sources import version_of
from rca_mcp.lab.telemetry.storing import (
    lab_writer,
    load_snapshot,
    new_snapshot,
    save_snapshot,
    store_rows,
    write_code,
)

__all__ = [
    "FiringAlert",
    "Instrumentation",
    "lab_writer",
    "load_snapshot",
    "new_snapshot",
    "save_snapshot",
    "store_rows",
    "version_of",
    "write_code",
]
