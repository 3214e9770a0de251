"""Chooses the post-mortem's charts, and marks on them the blamed change, the onset, the first alert and the end."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from rca_mcp.analysis.window import to_micros
from rca_mcp.web.postmortem.impact import ServiceImpact
from rca_mcp.web.postmortem.readings import SignalReading

_MOST_CHARTS = 6
_MOST_POINTS = 240
_LEAST_LEAD = timedelta(minutes=45)


@dataclass(frozen=True)
class ChartMarker:
    """A moment to mark on every chart that spans it."""

    at: int
    """In milliseconds since 1970."""
    kind: str
    """The state whose icon it gets."""
    label: str

    @classmethod
    def of(cls, time: datetime, kind: str, label: str) -> "ChartMarker":
        """The marker at `time`, which is in UTC."""
        return cls(to_micros(time.replace(tzinfo=None)) // 1_000, kind, label)


@dataclass(frozen=True)
class Chart:
    """One signal of one service."""

    service: str
    title: str
    unit: str | None
    points: list[tuple[int, float]]
    """Real samples, each with its time in milliseconds since 1970."""
    usual: float | None
    caption: str
    markers: list[ChartMarker]


def choose_charts(
    impacts: Sequence[ServiceImpact], origins: Collection[str], markers: Sequence[ChartMarker]
) -> list[Chart]:
    """All that got worse in the origins, and one harm of each other service. If nothing did, errors and latency."""
    chosen = [one for impact in impacts for one in _worse(impact, impact.service in origins)]
    readings = chosen or [
        one
        for impact in impacts
        for one in (impact.errors, impact.records and impact.records.reading, impact.latency)
        if one
    ]
    charts = (_chart(one, markers) for one in readings)
    return [one for one in charts if len(one.points) > 1][:_MOST_CHARTS]


def _worse(impact: ServiceImpact, is_origin: bool) -> Iterator[SignalReading]:
    yield from impact.harms if is_origin else impact.harms[:1]
    if is_origin and impact.resource:
        yield impact.resource


def _chart(reading: SignalReading, markers: Sequence[ChartMarker]) -> Chart:
    """It reaches back before the first marker by as long as the data runs on after it."""
    first = min([reading.start, *(one.at * 1_000 for one in markers)])
    lead = max(int(reading.times[-1]) - first, _LEAST_LEAD // timedelta(microseconds=1))
    shown = np.flatnonzero(reading.times >= first - lead)
    if len(shown) > _MOST_POINTS:
        # The worst of each stretch, so that no spike is lost.
        shown = np.array(
            [part[reading.values[part].argmax()] for part in np.array_split(shown, _MOST_POINTS)]
        )
    points = [(int(reading.times[index]) // 1_000, float(reading.values[index])) for index in shown]
    usual = "At" if reading.usual is None else f"Usually {reading.show(reading.usual)}, at"
    return Chart(
        service=reading.service,
        title=reading.title,
        unit=reading.unit,
        points=points,
        usual=reading.usual,
        caption=f"{usual} worst {reading.show(reading.worst)}, last {reading.show(float(reading.values[-1]))}.",
        markers=[one for one in markers if points and points[0][0] <= one.at <= points[-1][0]],
    )
