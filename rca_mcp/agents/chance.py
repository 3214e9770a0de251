"""The `random` agent, which guesses. Its score shows what chance alone earns."""

from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.actions import NONE
from rca_mcp.domain.cohorts import ALL
from rca_mcp.domain.vocabulary import vocabulary

_QUERIES = ("check_logs", "check_metrics", "check_traces", "check_dependencies", "check_changes")
_MOST_QUERIES = 4


def play(toolbox: Toolbox) -> None:
    """Makes a few random queries, then gives a random diagnosis and a random remediation."""
    random = toolbox.random
    briefing = list(toolbox.pages("get_status"))
    services = [one["name"] for page in briefing for one in page["services"]]
    if not services:
        return
    for _ in range(random.randint(0, _MOST_QUERIES)):
        toolbox.call(random.choice(_QUERIES), service=random.choice(services))
    shas = [commit["sha"] for page in toolbox.pages("query_commits", most=2) for commit in page["commits"]]
    service = random.choice(services)
    cause = random.choice(briefing[0].get("causes") or list(vocabulary().causes))
    commit = random.choice([*shas, NONE])
    cohort = {}
    if fields := briefing[0]["capabilities"].get("cohort_fields"):
        pairs = [f"{name}={value}" for name, values in fields.items() for value in values]
        cohort = {"affected": random.choice([*pairs, ALL])}
    toolbox.call("diagnose", service=service, root_cause=cause, commit=commit, **cohort)
    actions = [one["name"] for page in briefing for one in page.get("actions", ())] or list(
        vocabulary().actions
    )
    toolbox.call("remediate", action=random.choice(actions), service=service)
