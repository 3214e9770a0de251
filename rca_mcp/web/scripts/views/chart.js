// A line chart, for a metric over time and for the reward over steps.

import { s } from "../base/dom.js";
import { number } from "../base/format.js";
import { icon, lookOf } from "../base/icons.js";

const WIDTH = 420;
const HEIGHT = 140;
const [LEFT, RIGHT, TOP, BOTTOM] = [44, WIDTH - 16, 20, HEIGHT - 20];
const MARKER_PITCH = 14;

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

/** The multiples of `step` from `low` to `high`. */
export function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, index) => (first + index) * step,
  );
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
}) {
  const heights = levels([...points.map(([, value]) => value), baseline ?? 0, reach]);
  const x = scale(points[0][0], points.at(-1)[0], LEFT, RIGHT);
  const y = scale(heights[0], heights.at(-1), BOTTOM, TOP);
  const level = (selector, value) => s(selector, { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) });
  const moves = points.map(([at, value]) => (stairs ? `H${x(at)}V${y(value)}` : `L${x(at)} ${y(value)}`));
  return s(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    heights.map((value) => [
      level("line.grid", value),
      s("text.level", { x: LEFT - 6, y: y(value) }, number(value)),
    ]),
    ticks.map(([at, text]) => s("text.tick", { x: x(at), y: HEIGHT - 5 }, text)),
    baseline !== null && level("line.baseline", baseline),
    drawMarkers(markers, x),
    s("path.series", { d: `M${LEFT} ${y(points[0][1])}${moves.join("")}` }),
    points.map(([at, value]) =>
      s("circle.point", { cx: x(at), cy: y(value), r: 1.8 }, s("title", `${name(at)}: ${number(value)}`)),
    ),
  );
}
