// Log lines over time, as stacked bars.

import { h, roving } from "../base/dom.js";
import { clock, count, moment, number } from "../base/format.js";
import { badge, lookOf } from "../base/icons.js";
import { withBrush } from "./brush.js";

const LEVELS = ["fatal", "error", "warn", "info", "debug", "trace"];
const PALETTE_SIZE = 9;

/** The values from the bottom of a bar to its top, each with its class and its entry in the legend. */
function layersOf(buckets, by) {
  const totals = new Map();
  for (const [value, lines] of buckets.flatMap((bucket) => Object.entries(bucket.counts)))
    totals.set(value, (totals.get(value) ?? 0) + lines);
  const rank = (value) =>
    by ? -totals.get(value) : LEVELS.includes(value) ? LEVELS.indexOf(value) : Infinity;
  return [...totals.keys()]
    .sort((a, b) => rank(a) - rank(b))
    .map((value, index) => {
      const tone = by ? `series-${index % PALETTE_SIZE}` : lookOf(value).tone;
      const name = by ? [h(`span.swatch.${tone}`), value] : badge(value);
      return { value, tone, legend: h("li", name, h("span", number(totals.get(value)))) };
    });
}

/** `data` is that of check_logs with view=counts, and `by` the field that it counted by, if not the level. */
export function volumeChart({ buckets, baseline_until: onset }, by, { today, chooseRange, knowsOnset }) {
  const [first, last] = [moment(buckets[0].start), moment(buckets.at(-1).end)];
  const place = (time) => `${((moment(time) - first) / (last - first)) * 100}%`;
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  const layers = layersOf(buckets, by);
  const bar = ({ start, end, counts }) => {
    const parts = layers.filter(({ value }) => Object.hasOwn(counts, value));
    const label = `${clock(start, today)}: ${parts.map(({ value }) => `${counts[value]} ${value}`).join(", ")}`;
    const style = { left: place(start), width: place(first + moment(end) - moment(start)) };
    const onclick = () => chooseRange?.(moment(start), moment(end));
    return h(
      "button.column",
      { type: "button", title: label, "aria-label": label, style, onclick, disabled: !chooseRange },
      parts.map(({ value, tone }) =>
        h(`span.${tone}`, { style: { height: `${(counts[value] / most) * 100}%` } }),
      ),
    );
  };
  const bars = buckets.filter((bucket) => bucket.count).map(bar);
  roving(bars);
  const hasOnset = knowsOnset && first < moment(onset) && moment(onset) < last;
  const onsetLine = hasOnset && h("span.onset-line", { style: { left: place(onset) } });
  return h(
    "figure.volume",
    { "aria-label": "Log volume" },
    h(
      "div.row",
      h(
        "ul.legend",
        layers.map((layer) => layer.legend),
        hasOnset && h("li", `┆ onset ${clock(onset, today)}`),
      ),
      h("span.aside.end", `Tallest bar: ${count(most, "line")}.`, chooseRange && " Drag to choose a range."),
    ),
    withBrush(h("div.columns", bars, onsetLine), [first, last], [0, 1], chooseRange),
    h(
      "div.axis",
      [first, (first + last) / 2, last].map((time) => h("span", clock(time, today))),
    ),
  );
}
