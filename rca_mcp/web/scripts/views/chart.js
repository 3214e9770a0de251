// A line chart, for a metric over time and for the reward over steps.

import { s } from "../base/dom.js";
import { day, minute, number } from "../base/format.js";
import { icon, lookOf } from "../base/icons.js";

const WIDTH = 420;
const HEIGHT = 140;
const [LEFT, RIGHT, TOP, BOTTOM] = [52, WIDTH - 16, 20, HEIGHT - 20];
const MARKER_PITCH = 14;
const MOST_DOTS = 45;
/** How many usual steps between two points make a gap in the data. */
const GAP_STEPS = 4;

const MINUTE_MS = 60_000;
const DAY_MINUTES = 1440;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720, DAY_MINUTES];
const MOST_TICKS = 6;

/** Where the plot begins and ends, as shares of the chart's width. */
export const PLOT = [LEFT / WIDTH, RIGHT / WIDTH];

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

/** The multiples of `step` from `low` to `high`. */
export function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

/** `[time, label]` for round times from `first` to `last`, which are in milliseconds. */
export function timeTicks(first, last) {
  const least = (last - first) / MINUTE_MS / MOST_TICKS;
  const minutes = TICK_MINUTES.find((step) => step >= least) ?? Math.ceil(least / DAY_MINUTES) * DAY_MINUTES;
  const label = (at) => (at % (DAY_MINUTES * MINUTE_MS) === 0 ? day(at).slice(5) : minute(at));
  return multiples(minutes * MINUTE_MS, first, last).map((at) => [at, label(at)]);
}

/** For each point, whether a line leads to it. One across a gap would show a course that nobody measured. */
function joins(points) {
  const steps = points.map(([at], index) => (index ? at - points[index - 1][0] : Infinity));
  const usual = steps.slice(1).sort((a, b) => a - b)[Math.floor((steps.length - 2) / 2)];
  return steps.map((step) => step <= GAP_STEPS * usual);
}

/** Round values that take in zero and all of `values`. */
function levels(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  if (low === high) return [0, 1];
  const unit = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = [1, 2, 2.5, 5, 10].map((factor) => factor * unit).find((size) => (high - low) / size <= 4);
  return multiples(step, Math.floor(low / step) * step, Math.ceil(high / step) * step);
}

/** Where markers crowd, each keeps its line but only the first of a kind its icon. */
function drawMarkers(markers, x) {
  let last = { at: -Infinity };
  return markers.map(({ at, kind, label }) => {
    const { shape, tone } = lookOf(kind);
    const repeats = kind === last.kind && x(at) - last.at < MARKER_PITCH;
    if (!repeats) last = { kind, at: Math.max(x(at), last.at + MARKER_PITCH) };
    const line = s("line", { x1: x(at), x2: x(at), y1: TOP - 3, y2: BOTTOM });
    return s(`g.marker.${tone}`, s("title", label), line, !repeats && icon(shape, { x: last.at - 7, y: 1 }));
  });
}

/**
 * `points` are `[x, y]` in order, `ticks` are `[x, label]`, and `markers` are `{at, kind, label}` in order.
 * `baseline` draws a level line, `reach` is a value that the axis must take in, and `name(x)` words an x.
 * `format(y)` words a y. With `dotsOnly` there is no line, for points that are only a few of the samples.
 */
export function lineChart({
  label,
  points,
  ticks,
  name,
  markers = [],
  baseline = null,
  reach = 0,
  stairs = false,
  format = number,
  dotsOnly = false,
}) {
  const heights = levels([...points.map(([, value]) => value), baseline ?? 0, reach]);
  const x = scale(points[0][0], points.at(-1)[0], LEFT, RIGHT);
  const y = scale(heights[0], heights.at(-1), BOTTOM, TOP);
  const level = (selector, value) => s(selector, { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) });
  const joined = dotsOnly ? [] : joins(points);
  const moves = points.map(([at, value], index) =>
    stairs && index ? `H${x(at)}V${y(value)}` : `${joined[index] ? "L" : "M"}${x(at)} ${y(value)}`,
  );
  const radius = (index) => (points.length > MOST_DOTS && (joined[index] || joined[index + 1]) ? 0.6 : 1.8);
  return s(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    heights.map((value) => [
      level("line.grid", value),
      s("text.level", { x: LEFT - 6, y: y(value) }, format(value)),
    ]),
    ticks.map(([at, text]) => s("text.tick", { x: x(at), y: HEIGHT - 5 }, text)),
    baseline !== null && level("line.baseline", baseline),
    drawMarkers(markers, x),
    s("path.series", { d: moves.join("") }),
    points.map(([at, value], index) =>
      s(
        "circle.point",
        { cx: x(at), cy: y(value), r: radius(index) },
        s("title", `${name(at)}: ${format(value)}`),
      ),
    ),
  );
}
