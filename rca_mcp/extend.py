"""The names that another package needs to add a tool, an import format, a source or a rubric's formula.

They are public, and stay from one release to the next. See docs/extending.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rca_mcp.errors import ToolError
    from rca_mcp.grading.facts import EpisodeFacts
    from rca_mcp.grading.rubric import Rubric, Verdict, part
    from rca_mcp.importers.reading import Reading
    from rca_mcp.results.base import Item, Listing, Output, Result
    from rca_mcp.snapshot.rows import (
        AlertRow,
        DeployRow,
        EdgeRow,
        EventRow,
        FlagRow,
        LogRow,
        NoteRow,
        SampleRow,
        SpanRow,
    )
    from rca_mcp.sources.base import DataSource
    from rca_mcp.sources.errors import SourceError
    from rca_mcp.sources.fetch import Fetch
    from rca_mcp.sources.http_settings import HttpSettings
    from rca_mcp.sources.http_source import HttpSource
    from rca_mcp.sources.settings import SourceSettings
    from rca_mcp.sources.time_ranges import TimeRange
    from rca_mcp.text import one_line
    from rca_mcp.tools.arguments import Arguments, Paged, Scoped
    from rca_mcp.tools.page import Page, Row
    from rca_mcp.tools.tool import Tool
    from rca_mcp.tools.view import View

__all__ = [
    "AlertRow",
    "Arguments",
    "DataSource",
    "DeployRow",
    "EdgeRow",
    "EpisodeFacts",
    "EventRow",
    "Fetch",
    "FlagRow",
    "HttpSettings",
    "HttpSource",
    "Item",
    "Listing",
    "LogRow",
    "NoteRow",
    "Output",
    "Page",
    "Paged",
    "Reading",
    "Result",
    "Row",
    "Rubric",
    "SampleRow",
    "Scoped",
    "SourceError",
    "SourceSettings",
    "SpanRow",
    "TimeRange",
    "Tool",
    "ToolError",
    "Verdict",
    "View",
    "one_line",
    "part",
]

# Loaded on first use, so that a package's tool doesn't make every server import the importers.
_HOMES = {
    "errors": ("ToolError",),
    "grading.facts": ("EpisodeFacts",),
    "grading.rubric": ("Rubric", "Verdict", "part"),
    "importers.reading": ("Reading",),
    "results.base": ("Item", "Listing", "Output", "Result"),
    "snapshot.rows": tuple(name for name in __all__ if name.endswith("Row") and name != "Row"),
    "sources.base": ("DataSource",),
    "sources.errors": ("SourceError",),
    "sources.fetch": ("Fetch",),
    "sources.http_settings": ("HttpSettings",),
    "sources.http_source": ("HttpSource",),
    "sources.settings": ("SourceSettings",),
    "sources.time_ranges": ("TimeRange",),
    "text": ("one_line",),
    "tools.arguments": ("Arguments", "Paged", "Scoped"),
    "tools.page": ("Page", "Row"),
    "tools.tool": ("Tool",),
    "tools.view": ("View",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"rca_mcp.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
