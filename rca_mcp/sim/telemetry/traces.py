"""Traces: sampled requests that walk the graph, taking the time and the risks that the model gives each hop."""

import json
from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import NamedTuple

import networkx as nx
import numpy as np

from rca_mcp.sim.drafting.draft import Draft
from rca_mcp.sim.drafting.risks import Risk
from rca_mcp.sim.drafting.wording import words_for
from rca_mcp.sim.library import software
from rca_mcp.sim.model.formula import fill
from rca_mcp.sim.model.physics import HARM, POOL_WAIT_MS
from rca_mcp.sim.model.topology import APPLICATIONS, Call, Part
from rca_mcp.sim.telemetry.signals import Signals, timestamps
from rca_mcp.snapshot import Columns

TRACES_PER_MINUTE, TRACES_PER_BAD_MINUTE = 2, 5
MAX_REPEATS = 30
MAX_SPANS_PER_TRACE = 150
MS_PER_MINUTE = 60_000
LATEST_START = 0.75
"""Within its minute, so that a slow trace has ended by the next."""
NOTICEABLE_LOOKUP_MS, SLOW_MS = 20, 500
_OWN_ERROR, _CALLEES_ERROR = '{"error.type": "internal"}', '{"error.type": "call_failed"}'
_UNROUTED = "HTTP request"
_PART_SIGNALS = ("own_ms", "own_error", "latency_ms")
_CALL_SIGNALS = ("calls", "seen_ms", "timeout_ms", "refused", "starved", "fail")


class Span(NamedTuple):
    """`minute` is its start by its service's clock."""

    minute: float
    trace_id: str
    span_id: str
    parent_id: str | None
    service: str
    name: str
    duration_ms: float
    error: bool
    attributes: str | None


def span_columns(spans: list[Span], draft: Draft) -> Columns:
    """Spans as rows of the `spans` table."""
    columns = dict(zip(Span._fields, zip(*spans, strict=True), strict=True))
    ts, error = timestamps(draft.began, columns.pop("minute")), np.array(columns["error"])
    return {**columns, "ts": ts, "error": error}


class Tracer:
    """Samples a few requests a minute, and more while the paging service suffers."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        system = draft.system
        self._entries = [part for part in system.parts if system.knobs["demand"][part.at]]
        above = [part for part in self._entries if nx.has_path(system.graph, part, draft.pager)]
        way = nx.shortest_path(system.graph, above[0], draft.pager) if above else [draft.pager]
        self._way_in = way[0], set(pairwise(way))
        self.names = {part: self._operation(part, part) for part in system.parts}
        self.call_names = {call: self._operation(call.callee, call.caller) for call in system.calls}

    def render(self, signals: Signals) -> Iterator[Span]:
        """The spans of some minutes."""
        draft = self.draft
        parts = [signals.parts[name].tolist() for name in _PART_SIGNALS]
        calls = [signals.calls[name].tolist() for name in _CALL_SIGNALS]
        is_bad = (signals.parts["bad"][:, draft.pager.at] > HARM).tolist()
        routes = self._when(signals, "surge", [risk for risk in draft.risks if self._names_route(risk)])
        active = self._when(signals, "active", draft.risks)
        for row, minute in enumerate(signals.minutes[:, 0].tolist()):
            draw = draft.chance.stream("traces", minute)
            served, harming = ([risk for risk in marks if marks[risk][row]] for marks in (routes, active))
            walk = _Walk(self, draw, [of[row] for of in parts], [of[row] for of in calls], served, harming)
            for n in range(TRACES_PER_BAD_MINUTE if is_bad[row] else TRACES_PER_MINUTE):
                entry, way = self._way_in if n else (draw.choice(self._entries), set())
                yield from walk.trace(entry, way, minute + draw.uniform(0, LATEST_START))

    def _names_route(self, risk: Risk) -> bool:
        return risk.fault.routed and risk.site.service not in self.draft.terse

    def _when(self, signals: Signals, name: str, risks: list[Risk]) -> dict[Risk, list[float]]:
        """One of the risks' own signals by minute, for those that ever meet pressure."""
        pressed = [risk for risk in risks if risk.is_pressed]
        return {risk: (signals.of_risk(risk)[name] + 0 * signals.minutes)[:, 0].tolist() for risk in pressed}

    def _operation(self, part: Part, user: Part) -> str:
        if part in self.draft.terse and part.kind != "worker":
            return _UNROUTED  # Its usual route's name would be false evidence on another route's failure.
        owner = part if part.kind in APPLICATIONS else user
        words = words_for(owner, self.draft.chance.stream("operation", owner.name))
        return fill(software()["worker" if part.kind == "worker" else part.runs].operation, words)


class _Walk:
    """The traces of one minute."""

    def __init__(
        self,
        tracer: Tracer,
        draw: Random,
        parts: list[list[float]],
        calls: list[list[float]],
        served: list[Risk],
        harming: list[Risk],
    ) -> None:
        self._tracer, self._draft, self._draw = tracer, tracer.draft, draw
        self._own_ms, self._own_error, self._latency_ms = parts
        self._calls, self._seen_ms, self._timeout_ms, self._refused, self._starved, self._fail = calls
        self._routes = {risk.site.service: risk for risk in served}
        self._hurt_routes = {risk.site.service: risk for risk in harming if risk.fault.routed}
        self._queries = {risk.site.call: risk for risk in harming if risk.fault.span}

    def trace(self, entry: Part, way: set[tuple[Part, Part]], minute: float) -> list[Span]:
        self._spans: list[Span] = []
        self._id, self._way = f"{self._draw.getrandbits(128):032x}", way
        self._visit(entry, self._tracer.names[entry], None, minute, 0, may_fail=True)
        return self._spans

    def _vary(self, median_ms: float) -> float:
        chance = 0.001 + 0.994 * self._draw.random()
        return float(median_ms * (chance / (1 - chance)) ** 0.25)

    def _visit(
        self, part: Part, name: str, parent: str | None, minute: float, delay_ms: float, may_fail: bool
    ) -> tuple[float, bool]:
        """Serves one request. Returns its duration and whether it failed."""
        draw, is_dark = self._draw, part is self._draft.dark
        span_id = parent if is_dark else self._new_id()
        failed = may_fail and draw.random() < self._own_error[part.at]
        own_ms = self._vary(self._own_ms[part.at] + delay_ms)
        spent_ms, own_failure = own_ms / 2, failed
        for call in () if failed else self._draft.system.calls_from[part]:
            call_ms, failed = self._call(call, span_id, minute + spent_ms / MS_PER_MINUTE, may_fail)
            spent_ms += call_ms
            if failed:
                break
        spent_ms += own_ms / 2
        if part in self._routes:
            name = self._route(part, is_hurt=failed or spent_ms > SLOW_MS) or name
        if span_id and not is_dark:
            error = (_OWN_ERROR if own_failure else _CALLEES_ERROR) if failed else None
            self._add(part, name, span_id, parent, minute, spent_ms, error)
        return spent_ms, failed

    def _route(self, part: Part, is_hurt: bool) -> str | None:
        """The span's name, if the request is to a route that a risky change touches."""
        risk = self._hurt_routes.get(part) if is_hurt else None
        if risk is None and self._draw.random() < self._routes[part].numbers["share"]:
            risk = self._routes[part]
        return f"POST {risk.words['route']}" if risk else None

    def _call(self, call: Call, parent: str | None, minute: float, may_fail: bool) -> tuple[float, bool]:
        draw, at = self._draw, call.at
        repeats = (
            min(int(self._calls[at] + draw.random()), MAX_REPEATS) or (call.caller, call.callee) in self._way
        )
        if not repeats or len(self._spans) > MAX_SPANS_PER_TRACE:
            return 0, False
        risk = self._queries.get(call)
        name = fill(str(risk.fault.span), risk.words) if risk else self._tracer.call_names[call]
        if call.uses:
            return self._use(call, name, parent, minute, may_fail)
        if may_fail and draw.random() < self._starved[at]:
            return self._give_up(call, f"acquire connection {call.callee.name}", parent, minute, POOL_WAIT_MS)
        if may_fail and draw.random() < self._refused[at]:
            return self._give_up(call, name, parent, minute, self._vary(self._seen_ms[at]))
        spent_ms, delay_ms = 0.0, self._seen_ms[at] - self._latency_ms[call.callee.at]
        for n in range(repeats):
            start = minute + spent_ms / MS_PER_MINUTE
            call_ms, failed = self._visit(call.callee, name, parent, start, delay_ms, may_fail and not n)
            spent_ms += min(call_ms, self._timeout_ms[at])
            if failed or (may_fail and call_ms > self._timeout_ms[at]):
                return spent_ms, True
        return spent_ms, False

    def _use(
        self, call: Call, name: str, parent: str | None, minute: float, may_fail: bool
    ) -> tuple[float, bool]:
        """A host or network has no spans: its trouble looks like its tenant's own. A slow lookup has one."""
        spent_ms = self._vary(self._seen_ms[call.at])
        failed = may_fail and self._draw.random() < self._fail[call.at]
        if name and (failed or spent_ms > NOTICEABLE_LOOKUP_MS):
            self._add(
                call.callee, name, self._new_id(), parent, minute, spent_ms, _OWN_ERROR if failed else None
            )
        return spent_ms, failed

    def _give_up(
        self, call: Call, name: str, parent: str | None, minute: float, ms: float
    ) -> tuple[float, bool]:
        if call.caller is not self._draft.dark:
            error = json.dumps(
                {"span.kind": "client", "peer.service": call.callee.name, "error.type": "refused"}
            )
            self._add(call.caller, name, self._new_id(), parent, minute, ms, error)
        return ms, True

    def _new_id(self) -> str:
        return f"{self._draw.getrandbits(64):016x}"

    def _add(
        self,
        part: Part,
        name: str,
        span_id: str,
        parent: str | None,
        minute: float,
        ms: float,
        error: str | None,
    ) -> None:
        """`error` is the attributes of a span that failed."""
        minute += self._draft.skew.get(part, 0)
        self._spans.append(
            Span(minute, self._id, span_id, parent, part.name, name, round(ms, 2), bool(error), error)
        )
