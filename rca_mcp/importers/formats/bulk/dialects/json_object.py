"""A JSON object inside a wrapper."""

from collections.abc import Sequence

from rca_mcp.importers.formats.bulk.expressions import Steps
from rca_mcp.importers.formats.bulk.json_layout import Layout
from rca_mcp.importers.formats.bulk.json_records import record_steps
from rca_mcp.importers.reading import Reading


def fits(text: str) -> bool:
    return text.startswith('{"')


def steps(sample: Sequence[str], reading: Reading, is_timed: bool) -> Steps | None:
    if not (layout := Layout.of(sample, reading)):
        return None
    return [
        {"json": """CASE WHEN text ^@ '{"' AND json_valid(text) THEN text END"""},
        *record_steps(layout, reading),
        {"trace_id": "stated_id", "is_regular": "fits_layout"},
    ]
