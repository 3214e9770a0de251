"""Builds the updates that the web console polls for. Someone who follows an exam gets less than its player."""

from dataclasses import dataclass
from typing import Any

from rca_mcp.domain.step import Step
from rca_mcp.domain.transcript import Call
from rca_mcp.episode import Episode
from rca_mcp.grading.outcome import present
from rca_mcp.serve.console.outline import IncidentOutline
from rca_mcp.serve.console.watched import WatchedEpisode
from rca_mcp.web.review import Review

Data = dict[str, Any]

_SEEN_BY_THE_AGENT = {"tool", "arguments", "text", "is_error", "step", "clock"}


@dataclass(frozen=True)
class Feed:
    """The calls that the page lacks, and how the episode stands after them."""

    calls: list[Data]
    status: Data | None
    """What `get_status` gives, with all its pages; None where there is nothing new to be had."""
    max_steps: int | None
    done: bool
    grade: Data | None
    review: Review | None
    """The review of the episode. It holds the answer, so an exam has none."""
    outline: IncidentOutline | None
    """Only the first feed has it."""
    freshness: str | None
    """For live sources, how up to date the data is."""
    is_loading: bool


def feed(watched: WatchedEpisode, after: int | None, *, playing: bool, briefing: Step | None) -> Feed:
    """The feed from call `after` on, which is None at first. It costs nothing, and the transcript stays as it is.

    Whoever follows an exam gets only what its agent is given: `briefing`, the results of its calls, and the score.
    """
    episode = watched.episode
    history, transcript, monitored = episode.history, episode.transcript, episode.incident.monitored
    may_ask = playing or not episode.exam
    status = _status_now(episode) if may_ask else _status_as_seen(history, briefing)
    may_read = may_ask and status is not None
    fields = _SEEN_BY_THE_AGENT if episode.exam else _SEEN_BY_THE_AGENT | {"reward"}
    freshness = monitored.freshness() if monitored and may_read else None
    grade, key = transcript.grade, transcript.key
    return Feed(
        calls=[
            call.model_dump(include=fields) | {"data": watched.charted(call.tool, data) if may_read else data}
            for call, data in history[after:]
        ],
        status=status,
        max_steps=transcript.max_steps,
        done=episode.done,
        grade=present(grade, key, exam=episode.exam).result.as_data() if grade and key else None,
        review=None if episode.exam else Review.of(transcript),
        outline=IncidentOutline.of(episode, may_read=may_read) if after is None else None,
        freshness=freshness.note if freshness else None,
        is_loading=freshness is not None and freshness.is_loading,
    )


def _status_now(episode: Episode) -> Data | None:
    """The episode's current `get_status` data, with all its pages. None once the episode is closed."""
    status = episode.peek("get_status").data
    while cursor := status.get("next_cursor"):
        status = _joined(status, episode.peek("get_status", cursor=cursor).data)
    return status or None


def _status_as_seen(history: list[tuple[Call, Data]], briefing: Step | None) -> Data | None:
    """The latest `get_status` data that the agent was given, with as many pages as it read."""
    status = briefing.data if briefing else None
    for call, data in history:
        if call.tool == "get_status" and not call.is_error:
            if not (cursor := call.arguments.get("cursor")):
                status = status if status and status["step"] > data["step"] else data
            elif status and str(cursor) == status["next_cursor"]:
                status = _joined(status, data)
    return status


def _joined(first: Data, rest: Data) -> Data:
    """The status `first`, with the alerts and services of its next page, `rest`, added."""
    rows = {name: first[name] + rest.get(name, []) for name in ("alerts", "services")}
    return first | rows | {"next_cursor": rest.get("next_cursor")}
