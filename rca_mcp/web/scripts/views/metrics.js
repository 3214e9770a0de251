// The result of check_metrics: a chart for each series, with changes and actions marked.

import { h } from "../base/dom.js";
import { clock, day, minute, moment, number, pairs } from "../base/format.js";
import { badge } from "../base/icons.js";
import { facts, hint } from "../base/parts.js";
import { lineChart, multiples } from "./chart.js";

const MINUTE_MS = 60_000;
const DAY_MINUTES = 1440;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720, DAY_MINUTES];
const MOST_TICKS = 6;
const MOST_NAMED_MARKERS = 4;

function timeTicks(first, last) {
  const least = (last - first) / MINUTE_MS / MOST_TICKS;
  const minutes = TICK_MINUTES.find((step) => step >= least) ?? Math.ceil(least / DAY_MINUTES) * DAY_MINUTES;
  const label = (at) => (minutes >= DAY_MINUTES ? day(at).slice(5) : minute(at));
  return multiples(minutes * MINUTE_MS, first, last).map((at) => [at, label(at)]);
}

function course(series, today) {
  if (!series.changed_at) return badge("steady", "no change");
  const change = `${series.shape} at ${clock(series.changed_at, today)}`;
  if (!series.ongoing) return badge("steady", `${change}, normal now`);
  return badge(series.peak > series.baseline ? "up" : "vanished", change);
}

function seriesFigure(series, { markers, link, today }) {
  const points = series.points
    .map(([time, value]) => [moment(time), value])
    .filter(([, value]) => value !== null);
  if (!points.length) return null;
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const own = markers.filter(
    ({ at, service }) => at >= first && at <= last && (!service || service === series.service),
  );
  const title = [series.metric, series.is_rate && "per second", pairs(series.labels)]
    .filter(Boolean)
    .join(" ");
  const label = `${series.service ?? ""} ${title}: baseline ${number(series.baseline)}, now ${number(series.now)}`;
  const closer = link(title, "check_metrics", { service: series.service, metric: series.metric });
  return h(
    "figure.metric",
    h("figcaption", h("div", h("strong", series.service), " ", closer), course(series, today)),
    lineChart({
      label,
      points,
      ticks: timeTicks(first, last),
      name: minute,
      markers: own,
      baseline: series.baseline,
    }),
    facts(
      ["baseline", number(series.baseline)],
      [series.peak < series.baseline ? "low" : "peak", number(series.peak)],
      ["now", number(series.now)],
    ),
    h(
      "ul.legend",
      own.slice(-MOST_NAMED_MARKERS).map((one) => h("li", badge(one.kind, minute(one.at)), one.label)),
    ),
  );
}

export function metricsView(data, context) {
  const order = data.first_to_change.map((one) => `${one.service} ${clock(one.changed_at, context.today)}`);
  return [
    hint(
      `${data.changed} of ${data.total} series changed; the most changed first. Dots are the samples that the tool gave, and the dashed level is the baseline. `,
      !context.knowsChanges && "Deploys and flag flips are marked once Changes has shown them.",
    ),
    order.length > 1 && h("p", h("strong", "First to change: "), order.join(", ")),
    h(
      "div.figures",
      data.series.map((series) => seriesFigure(series, context)),
    ),
  ];
}
