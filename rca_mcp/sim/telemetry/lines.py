"""Log lines and events: each template is written at a rate that the model's signals give."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rca_mcp.sim.drafting.draft import Draft
from rca_mcp.sim.drafting.risks import Risk, Site
from rca_mcp.sim.drafting.wording import words_for
from rca_mcp.sim.library import Line, software
from rca_mcp.sim.model.chance import Integers, bits, spread, uniform
from rca_mcp.sim.model.formula import fill, split_slots
from rca_mcp.sim.model.topology import APPLICATIONS, Part
from rca_mcp.sim.telemetry.signals import Positions, Signals, positions_of
from rca_mcp.sim.telemetry.traces import MS_PER_MINUTE, Span

MAX_LINES_PER_MINUTE = 15
"""Of one template at one site, as a log pipeline's rate limit would have it."""
PODS_PER_SERVICE = 3


class Written(NamedTuple):
    """One log line or event. `minute` is by its service's clock."""

    minute: float
    service: str
    level: str
    message: str
    trace_id: str | None
    attributes: str
    reason: str | None
    pod: str


@dataclass
class _Writer:
    """One template at one site."""

    line: Line
    site: Site
    part: Part
    words: dict[str, str]
    pods: list[str]
    route: str | None = None

    @cached_property
    def pieces(self) -> list[str]:
        return split_slots(fill(self.line.text, self.words))

    @cached_property
    def attributes(self) -> list[str]:
        known = {"route": self.route, "peer": self.site.call and self.site.call.callee.name}
        extra = {name: value for name, value in known.items() if value and value != self.part.name}
        return [json.dumps({"host": pod, **extra}) for pod in self.pods]


@dataclass
class _Chorus:
    """The writers whose rates one evaluation of a formula gives."""

    line: Line
    writers: list[_Writer] = field(default_factory=list)
    risk: Risk | None = None

    @cached_property
    def positions(self) -> Positions:
        return positions_of([writer.site for writer in self.writers])


def _varied(median: float, luck: int) -> str:
    return str(round(median * (0.6 + luck % 97 / 80)) or 1)


def _call_signal(name: str, signals: Signals, row: int, writer: _Writer) -> float:
    return float(signals.calls[name][row, writer.site.call.at]) if writer.site.call else 0.0


# Slots that are filled anew for each line, from its own random bits or from the minute's signals.
LINE_SLOTS: dict[str, Callable[[int, Signals, int, _Writer], str]] = {
    "id": lambda luck, *_: f"{luck % 10}{luck >> 8 & 0xFFFFFFF:07x}",
    "n": lambda luck, *_: str(2 + luck % 97),
    "num": lambda luck, *_: str(10_000 + luck % 890_000),
    "digit": lambda luck, *_: str(2 + luck % 7),
    "port": lambda luck, *_: str(32_768 + luck % 28_000),
    "ip": lambda luck, *_: f"10.{luck % 4 + 40}.{luck >> 4 & 31}.{(luck >> 12) % 250 + 2}",
    "ms": lambda luck, signals, row, writer: _varied(signals.parts["latency_ms"][row, writer.part.at], luck),
    "own_ms": lambda luck, signals, row, writer: _varied(signals.parts["own_ms"][row, writer.part.at], luck),
    "memory": lambda _, signals, row, writer: str(
        round(20.48 * signals.parts["memory"][row, writer.part.at])
    ),
    "disk": lambda _, signals, row, writer: str(round(signals.parts["disk"][row, writer.part.at])),
    "wait": lambda luck, *where: _varied(_call_signal("seen_ms", *where), luck),
    "timeout": lambda _, *where: str(round(_call_signal("timeout_ms", *where))),
    "pool": lambda _, *where: str(round(_call_signal("pool", *where))),
}


class Lines:
    """All that an incident's parts log, or with `events` all that its infrastructure reports."""

    def __init__(self, draft: Draft, events: bool) -> None:
        self._draft, self._events = draft, events
        self._words: dict[Part, dict[str, str]] = {}
        self._pods = {part: self._pods_of(part) for part in draft.system.parts}
        self._choruses = [chorus for chorus in (*self._of_software(), *self._of_risks()) if chorus.writers]
        self._writers = [writer for chorus in self._choruses for writer in chorus.writers]
        self._keys = spread(draft.chance.key("lines", events), len(self._writers))

    def render(self, signals: Signals, spans: Iterable[Span] = ()) -> list[Written]:
        """The lines of some minutes, in time order. Some are of the requests that `spans` traced."""
        minutes = signals.minutes.astype(np.int64)
        rows, columns, serials = self._occurrences(signals, minutes)
        lucks = bits(bits(self._keys[columns], minutes[rows, 0]), serials).tolist()
        traced = self._by_minute(spans)
        first = int(minutes[0, 0])
        written = [
            self._write(self._writers[column], signals, row, first + row, luck, traced)
            for row, column, luck in zip(rows.tolist(), columns.tolist(), lucks, strict=True)
        ]
        return sorted(written, key=lambda line: line.minute)

    def _occurrences(self, signals: Signals, minutes: Integers) -> tuple[Integers, Integers, Integers]:
        """For each line to write: its minute's row, its writer, and its number within those."""
        rates, column = np.empty((len(minutes), len(self._writers))), 0
        for chorus in self._choruses:
            rates[:, column : column + len(chorus.writers)] = chorus.line.rate(
                signals.scope(chorus.positions, chorus.risk)
            )
            column += len(chorus.writers)
        counts = (rates.clip(0, MAX_LINES_PER_MINUTE) + uniform(self._keys, minutes)).astype(np.int64)
        rows, columns = counts.nonzero()
        times = counts[rows, columns]
        serials = np.arange(times.sum()) - (times.cumsum() - times).repeat(times)
        return rows.repeat(times), columns.repeat(times), serials

    def _by_minute(self, spans: Iterable[Span]) -> dict[tuple[int, str, bool], list[Span]]:
        skew = {part.name: minutes for part, minutes in self._draft.skew.items()}
        traced = defaultdict(list)
        for span in spans:
            start = span.minute - skew.get(span.service, 0)
            if start % 1 + span.duration_ms / MS_PER_MINUTE < 1:
                traced[int(start), span.service, span.error].append(span)
        return traced

    def _write(
        self,
        writer: _Writer,
        signals: Signals,
        row: int,
        minute: int,
        luck: int,
        traced: dict[tuple[int, str, bool], list[Span]],
    ) -> Written:
        line, part, pieces = writer.line, writer.part, writer.pieces.copy()
        for at in range(1, len(pieces), 2):
            slot = LINE_SLOTS.get(pieces[at])
            pieces[at] = slot(luck >> at, signals, row, writer) if slot else "{{" + pieces[at] + "}}"
        within = (luck >> 40) % 60_000 if line.second is None else 1000 * line.second + luck % 1000
        skew = 0 if self._events else self._draft.skew.get(part, 0)
        when, trace_id = minute + within / MS_PER_MINUTE + skew, None
        if line.traced and (spans := traced.get((minute, part.name, line.level == "error"))):
            span = spans.pop()
            when, trace_id = span.minute + span.duration_ms / MS_PER_MINUTE, span.trace_id
        pod = 0 if line.second is not None else luck % len(writer.pods)
        message = "".join(pieces)
        return Written(
            when,
            part.name,
            line.level,
            message,
            trace_id,
            writer.attributes[pod],
            line.reason,
            writer.pods[pod],
        )

    def _of_software(self) -> Iterable[_Chorus]:
        system, choruses = self._draft.system, dict[int, _Chorus]()
        sites = [(line, Site(part)) for part in system.parts for line in software()[part.runs].logs]
        sites += [
            (line, Site(call.caller, call))
            for call in system.calls
            for line in software()[call.caller.runs].call_logs
            if (call.callee.is_a(line.peer) if line.peer else not call.uses)
        ]
        for line, site in sites:
            if self._is_wanted(line, site.service):
                words = self._words_of(site.service) | {"peer": site.part("peer").name}
                writer = _Writer(line, site, site.service, words, self._pods[site.service])
                choruses.setdefault(id(line), _Chorus(line)).writers.append(writer)
        return choruses.values()

    def _of_risks(self) -> Iterator[_Chorus]:
        for risk in (*self._draft.risks, *self._draft.noise):
            route = risk.words["route"] if risk.fault.routed else None
            for line in (*risk.fault.logs, *software()["route"].logs * risk.fault.routed):
                callers = [call.caller for call in self._draft.system.calls_to[risk.site.service]]
                parts = callers if line.at == "callers" else [risk.site.part(line.at)]
                writers = [
                    _Writer(
                        line,
                        risk.site,
                        part,
                        risk.words,
                        self._pods[part],
                        route if part is risk.site.service else None,
                    )
                    for part in parts
                    if self._is_wanted(line, part) and not self._draft.is_muted(line, risk)
                ]
                yield _Chorus(line, writers, risk)

    def _is_wanted(self, line: Line, part: Part) -> bool:
        is_heard = self._events or part is not self._draft.dark
        return bool(line.reason) == self._events and is_heard and (not line.only or part.is_a(line.only))

    def _words_of(self, part: Part) -> dict[str, str]:
        if part not in self._words:
            self._words[part] = words_for(part, self._draft.chance.stream("operation", part.name))
        return self._words[part]

    def _pods_of(self, part: Part) -> list[str]:
        if part.kind not in APPLICATIONS:
            return [part.name]
        key = f"{self._draft.chance.key('pods', part.name):016x}"
        return [
            f"{part.name.lower()}-7{key[:6]}-{n + 2}{key[6 + 3 * n : 9 + 3 * n]}"
            for n in range(PODS_PER_SERVICE)
        ]
