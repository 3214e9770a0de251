"""The alerts that fired during the incident and have resolved since. The analyst's briefing has only their ends."""

from datetime import UTC

from rca_mcp.agents.analyst.findings import Findings, Moment
from rca_mcp.domain.severity import is_informational
from rca_mcp.snapshot import Snapshot


def with_past_alerts(findings: Findings, snapshot: Snapshot) -> Findings:
    """The findings, whose timeline also has the first time from the onset that each harmed service's alerts fired."""
    if not findings.onset:
        return findings
    rows = snapshot.rows(
        """
        SELECT min(ts), service, arg_min(coalesce(message, name, ''), ts), any_value(severity)
        FROM alerts WHERE state = 'firing' AND list_contains($services, service)
        GROUP BY service, id HAVING min(ts) >= $onset ORDER BY ALL
        """,
        services=[*(one.service for one in findings.origins), *findings.blast_radius],
        onset=findings.onset.replace(tzinfo=None),
    )
    known = {(one.ts, one.service) for one in findings.timeline if one.kind == "alert"}
    fired = [
        Moment(ts=ts.replace(tzinfo=UTC), kind="alert", service=service, text=text)
        for ts, service, text, severity in rows
        if (ts.replace(tzinfo=UTC), service) not in known and not is_informational(severity)
    ]
    timeline = sorted([*findings.timeline, *fired], key=lambda one: one.ts)
    return findings.model_copy(update={"timeline": tuple(timeline)})
