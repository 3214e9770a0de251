"""Turns what a run records into rows, and gives each out once its time has come."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from zlib import crc32

from rca_mcp.importers.code.from_memory import MemoryCommit, write_history
from rca_mcp.lab.application import Application
from rca_mcp.lab.history import RepositoryHistory
from rca_mcp.lab.manifest import manifest_of
from rca_mcp.lab.runtime.changes import Deploy, FlagSwitch, Switch, SystemChange
from rca_mcp.lab.runtime.fleet import CRASH_SECONDS
from rca_mcp.lab.runtime.records import SAMPLED_SHARE, InstanceReading, Notice, Readings, RunLog, is_sampled
from rca_mcp.lab.telemetry.alerts import AlertRules, FiringAlert
from rca_mcp.lab.telemetry.deploys import DeployLog
from rca_mcp.lab.telemetry.events import change_event, notice_event, remark_event
from rca_mcp.lab.telemetry.logs import config_line, start_line, trace_lines
from rca_mcp.lab.telemetry.metric_names import METADATA
from rca_mcp.lab.telemetry.metrics import MetricRegistry
from rca_mcp.lab.telemetry.sources import Sources
from rca_mcp.lab.telemetry.spans import span_rows
from rca_mcp.lab.timeline import WARM_UP_MINUTES, Timeline
from rca_mcp.snapshot import Writer
from rca_mcp.snapshot.rows import FlagRow, LogRow, Micros, NoteRow, Row, ServiceRow, SpanRow, TimedRow

CONFIG_MINUTES = 15
"""How often a process reads its settings again."""

SAMPLING_NOTE = NoteRow(
    "tracing",
    "spans",
    "sampled",
    f"{SAMPLED_SHARE:.0%} of traces are kept, chosen when they start. Logs and metrics cover every request.",
)


@dataclass
class _State:
    alerts: AlertRules
    metrics: MetricRegistry = field(default_factory=MetricRegistry)
    deploys: DeployLog = field(default_factory=DeployLog)
    flags: dict[str, bool] = field(default_factory=dict)
    instances: dict[str, InstanceReading] = field(default_factory=dict)
    """As of the last scrape."""
    added_commits: list[MemoryCommit] = field(default_factory=list)
    earlier: list[TimedRow] = field(default_factory=list)
    held: list[tuple[Micros, TimedRow]] = field(default_factory=list)
    """Each row with the time from which it exists."""
    readings: list[Readings] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    remarks_given: int = 0


class Instrumentation:
    """The instrumentation of one run. Given `saved`, it goes on from where `save` was called."""

    def __init__(
        self,
        application: Application,
        history: RepositoryHistory,
        timeline: Timeline,
        saved: bytes | None = None,
    ) -> None:
        self._timeline = timeline
        self._sources = Sources(manifest_of(application.files), timeline.workload.start)
        self._state: _State = (
            pickle.loads(saved) if saved else _State(AlertRules(self._sources.manifest.gateway))
        )
        self._commits = {one.sha: one for one in (*history.commits, *self._state.added_commits)}
        if not saved:
            self._state.earlier = list(self._earlier_rows())
            self._state.deploys.everywhere |= {
                service: sha
                for service, sha in timeline.deployed.items()
                if self._state.deploys.canaries.get(service) != sha
            }

    @property
    def firing(self) -> list[FiringAlert]:
        """The alerts that fire as of the last call of `rows`: those that page first, and then the oldest."""
        return sorted(self._state.alerts.firing.values(), key=lambda one: (one.severity, one.since, one.id))

    def first_rows(self) -> list[Row]:
        """What is known before the run: the service catalogue, the metrics' meanings, and the earlier changes."""
        return [*_catalogue(self._sources), *METADATA, SAMPLING_NOTE, *self._state.earlier]

    def rows(self, log: RunLog, until_minute: int) -> list[Row]:
        """The rows that exist by the start of that minute and were not given before, in order of time.

        Later ones are held back: a span, for one, exists once it has ended. Of the warm-up only changes are kept.
        """
        state, sources = self._state, self._sources
        for change in log.changes:
            self._hold(self._change_rows(change))
        self._hold(notice_event(sources, notice) for notice in log.notices)
        for outcome, trace in log.traces:
            state.metrics.count(sources, outcome, trace)
            if outcome.at >= WARM_UP_MINUTES * 60:
                self._hold(trace_lines(sources, outcome, trace))
                self._hold(span_rows(sources, outcome, trace) if is_sampled(outcome.trace_id) else ())
        state.readings += log.readings
        while state.readings and state.readings[0].at <= until_minute * 60:
            self._scrape(state.readings.pop(0))
        remarks = sorted(self._timeline.remarks, key=lambda one: one.at)[state.remarks_given :]
        remarks = [one for one in remarks if one.at <= until_minute * 60]
        state.remarks_given += len(remarks)
        self._hold(remark_event(sources, remark) for remark in remarks)
        until = sources.micros(until_minute * 60)
        due = sorted((one for one in state.held if one[0] <= until), key=itemgetter(0))
        state.held = [one for one in state.held if one[0] > until]
        return [*state.metrics.new_metadata(), *(row for _, row in due)]

    def add_commit(self, writer: Writer, commit: MemoryCommit) -> None:
        """Stores a commit that was made after the history, such as a revert. Call it before that is deployed."""
        self._state.added_commits.append(commit)
        self._commits[commit.sha] = commit
        write_history(writer, [one for one in self._commits.values() if one.ts <= commit.ts])

    def save(self) -> bytes:
        """The state, to be given to the constructor. It is a pickle: read back only what you stored yourself."""
        return pickle.dumps(self._state, pickle.HIGHEST_PROTOCOL)

    def _hold(self, rows: Iterable[TimedRow]) -> None:
        start = self._sources.micros(WARM_UP_MINUTES * 60)
        for row in rows:
            due = row.ts or 0
            if isinstance(row, SpanRow):
                due += round((row.duration_ms or 0) * 1000)
            if due >= start or not isinstance(row, LogRow):
                self._state.held.append((due, row))

    def _earlier_rows(self) -> Iterator[TimedRow]:
        """No run has recorded the migrations of these deploys, so they are told from the files."""
        migrated: dict[str, set[str]] = {}
        for change in self._timeline.earlier:
            if isinstance(change, Deploy) and (
                database := self._sources.manifest.services[change.service].database
            ):
                files = self._commits[change.sha].files
                paths = {path for path in files if path.startswith(f"migrations/{database}/")}
                for path in sorted(paths - migrated.setdefault(database, paths)):
                    yield notice_event(self._sources, Notice(change.at, database, "Migrated", path))
                migrated[database] |= paths
            yield from self._change_rows(change)

    def _change_rows(self, change: SystemChange) -> Iterator[TimedRow]:
        state, ts = self._state, self._sources.micros(change.at)
        if isinstance(change, Deploy):
            yield state.deploys.record(ts, change, self._commits)
        elif isinstance(change, FlagSwitch):
            was_on, state.flags[change.flag] = state.flags.get(change.flag, not change.on), change.on
            yield FlagRow(ts, None, change.flag, _on_or_off(was_on), _on_or_off(change.on), change.by, {})
        elif isinstance(change, Switch):
            state.switches.append(change)
        elif event := change_event(self._sources, change):
            yield event

    def _scrape(self, readings: Readings) -> None:
        state, sources = self._state, self._sources
        dead = [one.target for one in self._timeline.dead_exporters if one.at <= readings.at]
        scrape = state.metrics.scrape(sources, readings, dead)
        self._hold(self._process_lines(readings))
        if readings.at >= WARM_UP_MINUTES * 60:
            ts = sources.micros(readings.at)
            state.held += [(ts, row) for row in state.metrics.sample_rows(ts, scrape)]
            self._hold(state.alerts.evaluate(ts, scrape))

    def _process_lines(self, readings: Readings) -> Iterator[LogRow]:
        """The lines of the processes that started in this minute, or that read their settings again."""
        state, sources, now = self._state, self._sources, readings.at
        starts = [one for one in state.switches if one.at < now]
        state.switches = [one for one in state.switches if one.at >= now]
        before, state.instances = state.instances, {one.name: one for one in readings.instances}
        for one in readings.instances:
            was = before.get(one.name)
            times = [(switch.at, switch.sha or one.sha) for switch in starts if switch.instance == one.name]
            if was and one.restarts > was.restarts:
                times.append((now + CRASH_SECONDS, one.sha))
            elif before and not was:
                times.append((now, one.sha))
            for at, sha in times:
                yield start_line(sources, at, one.name, sha)
                yield config_line(sources, at, one.name, sha, one.overrides)
            is_due = (now // 60 + crc32(one.name.encode())) % CONFIG_MINUTES == 0
            if one.up and not times and (is_due or (was and was.overrides != one.overrides)):
                yield config_line(sources, now, one.name, one.sha, one.overrides)


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"


def _catalogue(sources: Sources) -> Iterator[ServiceRow]:
    manifest = sources.manifest
    for name, spec in manifest.services.items():
        yield ServiceRow(name, spec.kind, {"team": spec.team})
    for name in manifest.databases:
        yield ServiceRow(name, "database")
    yield ServiceRow(manifest.cache, "cache")
    yield ServiceRow(manifest.queue, "queue")
    for name, provider in manifest.providers.items():
        yield ServiceRow(name, "external", {"address": provider.host})
