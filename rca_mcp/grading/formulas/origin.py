"""The plainest formula: was the service right?"""

from rca_mcp.grading.conduct import Conduct
from rca_mcp.grading.rubric import Rubric, Verdict, part, right_or_wrong


class OriginOnly(Rubric):
    """1 or 0."""

    def judge(self, conduct: Conduct) -> Verdict:
        right = (
            conduct.first_suspect.service if len(conduct.key.origins) == 1 else conduct.accuracy.service == 1
        )
        component = part("origin", 1.0, right, f"The origin is {right_or_wrong(right)}.")
        return Verdict([component], right, {"origin_correct": right})
