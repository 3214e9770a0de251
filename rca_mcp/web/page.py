"""Builds a self-contained HTML page, with a Content-Security-Policy that blocks everything from outside."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic_core import to_json

from rca_mcp.web.bundle import bundle

_FOLDER = Path(__file__).parent
_SHARED_STYLES = ("theme", "base", "graph", "charts", "views", "review")
_OWN_STYLES = {
    "console": ("console", "records", "console_sizes"),
    "report": ("document", "report"),
    "postmortem": ("document", "postmortem"),
}

_HTML = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="rca-mcp">
<title>rca-mcp {name}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""

PageName = Literal["console", "report", "postmortem"]


@dataclass(frozen=True)
class HtmlPage:
    """A page's script and styles: `scripts/NAME/main.js` bundled, and the shared styles before its own."""

    name: PageName
    script: str
    style: str

    @classmethod
    @cache
    def named(cls, name: PageName) -> Self:
        """The page of that name. Its files are read once, and then cached."""
        sheets = (_FOLDER / "styles" / f"{sheet}.css" for sheet in (*_SHARED_STYLES, *_OWN_STYLES[name]))
        style = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
        return cls(name, bundle(_FOLDER / "scripts" / name / "main.js"), style)

    @property
    def policy(self) -> str:
        """The Content-Security-Policy. Its Trusted Types rule stops scripts from turning text into markup."""
        return "; ".join(
            [
                "default-src 'none'",
                f"script-src {_digest(self.script)}",
                f"style-src {_digest(self.style)}",
                "img-src data:",
                "connect-src 'self'" if self.name == "console" else "connect-src 'none'",
                "base-uri 'none'",
                "form-action 'none'",
                "require-trusted-types-for 'script'",
                "trusted-types 'none'",
            ]
        )

    def html(self, data: object = None) -> str:
        """The whole HTML file, with `data` embedded as JSON for its script to read."""
        # With no "<" in it, no text in the data can end its element or open a comment.
        escaped = to_json(data, inf_nan_mode="null").decode().replace("<", "\\u003c")
        return _HTML.format(
            name=self.name, policy=self.policy, style=self.style, script=self.script, data=escaped
        )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
