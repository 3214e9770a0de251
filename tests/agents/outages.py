"""Rows for small outages, and the analyst's findings on them."""

from rca_mcp.agents.analyst import investigate
from rca_mcp.agents.toolbox import Toolbox
from tests.shop import ONSET, at, episode_of, line, series


def rising(service, metric="error_rate_pct", before=0.2, after=40, minute=ONSET):
    return series(service, metric, [(before if i < minute else after) * (1 + i % 3 / 50) for i in range(60)])


def steady(service):
    return rising(service, after=0.2)


def errors(service, message):
    return [
        line(0, service, "info", "started"),
        *(line(i, service, "error", message) for i in range(ONSET, 60)),
    ]


def alert(service):
    return {"ts": at(ONSET + 3), "service": service, "id": service, "severity": "critical", "state": "firing"}


def edges(*pairs, kind="calls"):
    return [{"caller": caller, "callee": callee, "kind": kind} for caller, callee in map(str.split, pairs)]


def findings_of(**tables):
    with episode_of(**tables) as episode:
        return investigate(Toolbox(episode))


def origins(findings):
    return [origin.service for origin in findings.origins]


def crash(*changes, message="TypeError: cannot read properties of undefined (reading 'couponCode')"):
    """`api` fails, and each of `changes` (minute deployed, file, added line) is a commit to it."""
    shas = [str(number) * 40 for number in range(len(changes))]
    return findings_of(
        metrics=rising("api"),
        logs=errors("api", message),
        commits=[
            {"ts": at(1), "sha": sha, "message": "Tidy", "files": [file], "diff": f"+{added}"}
            for sha, (_, file, added) in zip(shas, changes, strict=True)
        ],
        deploys=[
            {"ts": at(minute), "service": "api", "sha": sha}
            for sha, (minute, *_) in zip(shas, changes, strict=True)
        ],
    )
