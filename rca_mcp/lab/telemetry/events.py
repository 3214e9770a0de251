"""The events that the platform records, and what people write. What happens at a provider leaves no record."""

from rca_mcp.lab.runtime import changes
from rca_mcp.lab.runtime.records import Notice
from rca_mcp.lab.telemetry.logs import setting_text
from rca_mcp.lab.telemetry.sources import Sources
from rca_mcp.lab.timeline import Remark
from rca_mcp.snapshot.rows import EventRow

_REMARK_REASONS = {"ticket": "SupportTicket", "chat": "ChatMessage", "status": "StatusNotice"}


def change_event(sources: Sources, change: changes.SystemChange) -> EventRow | None:
    """None for a change that has a table of its own, or of which the platform knows nothing."""

    def event(reason: str, target: str, message: str, service: str | None = None) -> EventRow:
        service = service or sources.service_of(target)
        return EventRow(sources.micros(change.at), service, "info", reason, target, message, {})

    match change:
        case changes.SettingChange(_, target, name, value):
            return event("SettingChanged", target, f"Its environment now sets {setting_text(name, value)}.")
        case changes.Restart(_, target, reason):
            return event("Restarted", target, reason)
        case changes.Drain(_, target, True):
            return event("Drained", target, "Taken out of the load balancers.")
        case changes.Drain(_, target, False):
            return event("Undrained", target, "Put back into the load balancers.")
        case changes.Scale(_, service, instances):
            return event("Scaled", service, f"Set the number of instances to {instances}.")
        case changes.TrafficLimit(_, 100):
            return event("TrafficRestored", sources.manifest.gateway, "All customers are let in.")
        case changes.TrafficLimit(_, percent):
            message = f"{percent}% of customers are let in, and the others get a 429."
            return event("TrafficLimited", sources.manifest.gateway, message)
        case changes.JobRun(_, job):
            return event("JobStarted", job, f"{job} was started by hand.", sources.manifest.jobs[job].service)
    return None


def notice_event(sources: Sources, notice: Notice) -> EventRow:
    """A container that was killed, or a migration that ran."""
    at, target, reason, detail = notice
    if reason == "OOMKilled":
        level, message = "warn", f"The container ran out of memory ({detail}), and is restarted."
    else:
        level, message = "info", f"Applied {detail}."
    return EventRow(sources.micros(at), sources.service_of(target), level, reason, target, message, {})


def remark_event(sources: Sources, remark: Remark) -> EventRow:
    """A ticket, a message or a status notice. Its object is its author."""
    ts, reason = sources.micros(remark.at), _REMARK_REASONS[remark.kind]
    return EventRow(ts, remark.service, "info", reason, remark.author, remark.text, dict(remark.attributes))
