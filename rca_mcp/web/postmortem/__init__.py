"""The post-mortem of `rca-mcp investigate -o`, as a web page or as Markdown.

`readings` takes signals from the snapshot, `impact` and `charts` choose among them, `summary` puts the findings into
sentences, and `document` joins those parts. `scripts/postmortem/` and `markdown` only lay the document out.
"""

from rca_mcp.web.page import HtmlPage
from rca_mcp.web.postmortem.document import Postmortem
from rca_mcp.web.postmortem.markdown import render_markdown

__all__ = ["Postmortem", "render_html", "render_markdown"]


def render_html(postmortem: Postmortem) -> str:
    """The post-mortem as one self-contained HTML file."""
    return HtmlPage.named("postmortem").html(postmortem)
