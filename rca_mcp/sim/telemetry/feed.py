"""The `Feed` of a simulated incident's snapshot."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from rca_mcp.sim.live import Live
from rca_mcp.sim.operations import ON_CALL
from rca_mcp.sim.telemetry.lines import Lines
from rca_mcp.sim.telemetry.metrics import Metrics
from rca_mcp.sim.telemetry.monitors import Monitors
from rca_mcp.sim.telemetry.signals import Signals, timestamps
from rca_mcp.sim.telemetry.traces import Span, Tracer, span_columns
from rca_mcp.sim.topology import APPLICATIONS
from rca_mcp.snapshot import Columns

Row = dict[str, Any]


class Telemetry:
    """Hands each table's new rows to the snapshot. A table that nobody reads is never rendered."""

    def __init__(self, live: Live) -> None:
        self._live, self._draft = live, live.draft
        self._metrics = Metrics(live.draft)
        self.monitors = Monitors(live.draft, live.model, self._metrics)
        self._minutes_taken: Counter[str] = Counter()
        self._rows_taken: Counter[str] = Counter()
        self._spans_waiting: dict[str, list[Span]] = {"spans": [], "logs": []}
        self._tables: dict[str, Callable[[], Columns | None]] = {
            "logs": self._take_logs,
            "metrics": self._take_metrics,
            "spans": self._take_spans,
            "events": self._take_events,
            "alerts": self._take_alerts,
            "commits": self._take_commits,
            "deploys": self._take_deploys,
            "flags": self._take_flags,
            "services": self._take_services,
            "edges": self._take_edges,
        }
        self._watch()

    def take(self, table: str) -> Columns | None:
        """The rows of `table` that exist by now and were not taken before."""
        return self._tables[table]() if table in self._tables else None

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._draft)

    @cached_property
    def _logs(self) -> Lines:
        return Lines(self._draft, events=False)

    @cached_property
    def _events(self) -> Lines:
        return Lines(self._draft, events=True)

    def _new_minutes(self, reader: str) -> Signals | None:
        recording, first = self._live.recording, self._minutes_taken[reader]
        self._minutes_taken[reader] = recording.end
        return Signals(self._live, recording.since(first)) if first < recording.end else None

    def _new_items(self, reader: str, items: Sequence[Any]) -> Sequence[Any]:
        first, self._rows_taken[reader] = self._rows_taken[reader], len(items)
        return items[first:]

    def _new_spans(self, reader: str) -> list[Span]:
        if signals := self._new_minutes("tracer"):
            spans = list(self._tracer.render(signals))
            for waiting in self._spans_waiting.values():
                waiting += spans
        spans, self._spans_waiting[reader] = self._spans_waiting[reader], []
        return spans

    def _watch(self) -> None:
        if signals := self._new_minutes("monitors"):
            self.monitors.watch(signals)

    def _columns(self, rows: list[Row]) -> Columns | None:
        """Rows as columns. A `ts` is given in minutes, and kept to the second."""
        if not rows:
            return None
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        if "ts" in columns:
            columns["ts"] = [self._draft.time_of(minute) for minute in columns["ts"]]
        return columns

    def _take_metrics(self) -> Columns | None:
        signals = self._new_minutes("metrics")
        return signals and self._metrics.render(signals)

    def _take_spans(self) -> Columns | None:
        spans = self._new_spans("spans")
        return span_columns(spans, self._draft) if spans else None

    def _take_logs(self) -> Columns | None:
        signals = self._new_minutes("logs")
        if not (lines := signals and self._logs.render(signals, self._new_spans("logs"))):
            return None
        minutes, service, level, message, trace_id, attributes, _, _ = zip(*lines, strict=True)
        ts = timestamps(self._draft.began, minutes)
        return dict(
            ts=ts, service=service, level=level, message=message, trace_id=trace_id, attributes=attributes
        )

    def _take_events(self) -> Columns | None:
        signals = self._new_minutes("events")
        rows = [
            dict(
                ts=e.minute,
                service=e.service,
                level=e.level,
                reason=e.reason,
                object=e.pod,
                message=e.message,
            )
            for e in (self._events.render(signals) if signals else ())
        ]
        rows += [
            dict(
                ts=minute,
                service=plan.service and plan.service.name,
                level="info",
                reason="OperatorAction",
                object=ON_CALL,
                message=plan.report,
            )
            for minute, plan in self._new_items("actions", self._live.done)
        ]
        return self._columns(rows)

    def _take_alerts(self) -> Columns | None:
        self._watch()
        return self._columns(
            [
                dict(
                    ts=alert.minute,
                    service=alert.monitor.part.name,
                    id=alert.monitor.id,
                    name=alert.monitor.rule.name,
                    severity=alert.monitor.rule.severity,
                    state=alert.state,
                    message=alert.monitor.message,
                    attributes=self.monitors.attributes(alert.monitor),
                )
                for alert in self._new_items("alerts", self.monitors.alerts)
            ]
        )

    def _take_commits(self) -> Columns | None:
        # In time order: the order of writing would show which are the suspects.
        commits = sorted(self._new_items("commits", self._draft.repository.commits), key=lambda c: c.minute)
        return self._columns(
            [
                dict(
                    ts=c.minute,
                    sha=c.sha,
                    author=c.author,
                    message=c.message,
                    files=list(c.files),
                    diff=c.diff,
                    service=c.service,
                )
                for c in commits
            ]
        )

    def _take_deploys(self) -> Columns | None:
        deploys = [
            *self._draft.repository.deploys,
            *(plan.deploy for _, plan in self._live.done if plan.deploy),
        ]
        return self._columns(
            [
                dict(
                    ts=deploy.minute - deploy.ahead,
                    service=deploy.service.name,
                    version=deploy.version,
                    sha=deploy.commits[-1].sha if deploy.commits else None,
                    commits=[commit.sha for commit in deploy.commits],
                    attributes=json.dumps({"reverts": " ".join(deploy.reverts)}) if deploy.reverts else None,
                )
                for deploy in self._new_items("deploys", deploys)
            ]
        )

    def _take_flags(self) -> Columns | None:
        flips = sorted(self._draft.flips, key=lambda flip: (flip.minute, flip.flag))
        flips += [plan.flip for _, plan in self._live.done if plan.flip]
        return self._columns(
            [
                dict(
                    ts=f.minute,
                    service=f.service.name,
                    flag=f.flag,
                    old_value=f.old,
                    new_value=f.new,
                    actor=f.actor,
                )
                for f in self._new_items("flags", flips)
            ]
        )

    def _take_services(self) -> Columns | None:
        return self._columns(
            [
                dict(
                    name=part.name,
                    kind=part.kind,
                    attributes=json.dumps(
                        {"language" if part.kind in APPLICATIONS else "software": part.runs}
                    ),
                )
                for part in self._new_items("services", self._draft.system.parts)
            ]
        )

    def _take_edges(self) -> Columns | None:
        system = self._draft.system
        edges = [(call.caller, call.callee, "uses" if call.uses else "calls") for call in system.calls]
        edges += [(worker, queue, "calls") for worker, queue in system.queues.items()]
        return self._columns(
            [dict(caller=a.name, callee=b.name, kind=kind) for a, b, kind in self._new_items("edges", edges)]
        )
