"""Draws a chart in characters, so that a Markdown post-mortem is one file that shows the same everywhere."""

from datetime import datetime
from string import ascii_uppercase

from rca_mcp.agents.analyst.verdict import time_of_day
from rca_mcp.analysis.window import from_micros
from rca_mcp.web.postmortem.charts import Chart
from rca_mcp.web.postmortem.readings import quantity

_COLUMNS, _ROWS = 60, 5
_BLOCKS = " ▁▂▃▄▅▆▇█"
_GAP_STEPS = 4
"""This many usual steps between two samples are a gap in the data."""


def draw(chart: Chart, day: datetime) -> list[str]:
    """The lines of a bar chart from zero, with its times and markers below. A gap in the data stays empty."""
    first, last = chart.points[0][0], chart.points[-1][0]

    def column(at: int) -> int:
        return round((at - first) / max(last - first, 1) * (_COLUMNS - 1))

    def time(at: int) -> str:
        return time_of_day(from_micros(at * 1_000), day)

    steps = [later - at for (at, _), (later, _) in zip(chart.points, chart.points[1:], strict=False)]
    usual_step, bars = sorted(steps)[(len(steps) - 1) // 2], dict[int, float]()
    for (at, value), step in zip(chart.points, [*steps, 0], strict=True):
        until = column(at + step) if step <= _GAP_STEPS * usual_step else 0
        for place in range(column(at), max(until, column(at) + 1)):
            bars[place] = max(value, bars.get(place, value))
    top, steps_per_row = max(bars.values()), len(_BLOCKS) - 1
    heights = [
        max(1, round(bars[place] / top * _ROWS * steps_per_row) if top > 0 else 0) if place in bars else 0
        for place in range(_COLUMNS)
    ]
    labels = {_ROWS - 1: quantity(top, chart.unit), 0: "0"}
    width = max(map(len, labels.values()))
    lines = [
        f"{labels.get(row, ''):>{width}} |"
        + "".join(_BLOCKS[min(max(height - row * steps_per_row, 0), steps_per_row)] for height in heights)
        for row in reversed(range(_ROWS))
    ]
    axis, legend = ["-"] * _COLUMNS, []
    for letter, marker in zip(ascii_uppercase, chart.markers, strict=False):
        place = column(marker.at)
        axis[place] = letter if axis[place] == "-" else axis[place]
        legend.append(f"{axis[place]}: {marker.label}, {time(marker.at)}")
    ends = time(first) + time(last).rjust(_COLUMNS - len(time(first)))
    lines += [f"{'':{width}} +{''.join(axis)}", *(f"{'':{width}}  {line}" for line in (ends, *legend))]
    return [line.rstrip() for line in lines]
