"""`grade`: ending the episode. The episode does the grading, since no tool may reach the answer key."""

from rca_mcp.tools.arguments import Arguments
from rca_mcp.tools.result import Result
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View


def _run(view: View, _: Arguments) -> Result:
    text = (
        "There is nothing to grade against: this incident has no answer key. The episode stays open, and "
        "your diagnosis is in its transcript."
    )
    return view.progress.outcome or Result(
        text, {"score": None, "passed": None, "components": [], "steps": view.progress.step}
    )


TOOL = Tool(
    "grade",
    "End the episode and get its score. Call it last, after diagnose and any fix. Costs no step.",
    Arguments,
    _run,
    read_only=False,
    costs_step=False,
)
