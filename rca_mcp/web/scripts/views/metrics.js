// The result of check_metrics: a chart for each series, with changes and actions marked; or groups by a label.

import { h } from "../base/dom.js";
import { clock, minute, moment, pairs, quantity } from "../base/format.js";
import { badge } from "../base/icons.js";
import { facts, hint, table } from "../base/parts.js";
import { withBrush } from "./brush.js";
import { PLOT, lineChart, timeTicks } from "./chart.js";
import { notesView } from "./notes.js";

const TOOL = "check_metrics";
const MOST_NAMED_MARKERS = 4;

/** The signals that get a section of their own, in its order. */
const HEADLINES = new Map([
  ["requests", "Requests"],
  ["errors", "Errors"],
  ["latency", "Latency"],
]);

function course(series, today) {
  if (!series.changed_at) return badge("steady", "no change");
  const change = `${series.shape} at ${clock(series.changed_at, today)}`;
  if (!series.ongoing) return badge("steady", `${change}, normal now`);
  return badge(series.peak > series.baseline ? "up" : "vanished", change);
}

function headline({ signal, quantile }) {
  const name = HEADLINES.get(signal);
  return name && quantile ? `${name} p${Number((quantile * 100).toFixed(2))}` : name;
}

/** The server adds `samples`. Without them there are only the tool's few `points`, which no line may join. */
function seriesFigure(series, { since, until }, { markers, link, today, chooseRange }) {
  const points = (series.samples ?? series.points)
    .map(([time, value]) => [moment(time), value])
    .filter(([, value]) => value !== null);
  if (!points.length) return null;
  const { service, metric, baseline } = series;
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const own = markers.filter(
    (one) => one.at >= first && one.at <= last && [service, null].includes(one.service ?? null),
  );
  const format = (value) => quantity(value, series.unit);
  // The tool's `now` pools a ratio's last few samples, so it may not be where the line ends.
  const latest = format(points.at(-1)[1]);
  const title = [metric, series.is_rate && "per second", pairs(series.labels)].filter(Boolean).join(" ");
  const chart = lineChart({
    label: `${service ?? ""} ${title}: baseline ${format(baseline)}, last ${latest}`,
    points,
    ticks: timeTicks(first, last),
    name: (at) => clock(at, today),
    markers: own,
    baseline,
    format,
    dotsOnly: !series.samples,
  });
  const name = [service, headline(series)].filter(Boolean).join(" · ");
  return h(
    "figure.metric",
    h(
      "figcaption",
      h("div", h("strong", name), " ", link(title, TOOL, { service, metric, since, until })),
      course(series, today),
    ),
    withBrush(chart, [first, last], PLOT, chooseRange),
    facts(
      ["baseline", format(baseline)],
      [series.peak < baseline ? "low" : "peak", format(series.peak)],
      ["last", latest],
      ["stopped", series.stopped_at && clock(series.stopped_at, today)],
    ),
    h(
      "ul.legend",
      own.slice(-MOST_NAMED_MARKERS).map((one) => h("li", badge(one.kind, minute(one.at)), one.label)),
    ),
  );
}

function groupsTable(groups) {
  const metrics = [...new Set(groups.flatMap((group) => group.readings.map((one) => one.metric)))];
  const reading = ({ value, baseline, unit, worse }) => [
    worse ? badge("worse", quantity(value, unit)) : quantity(value, unit),
    h("span.aside", `was ${quantity(baseline, unit)}`),
  ];
  // A zero-width space lets a long name wrap.
  const column = (metric) => [
    metric.replace(/[_:.]/g, "$&\u200b"),
    (row) => row.readings.filter((one) => one.metric === metric).map(reading),
    "number",
  ];
  return table(
    [
      ["Service", (row) => row.service, "name"],
      ["Value", (row) => h("code", `${row.label}=${row.value || "(none)"}`), "wide"],
      ...metrics.map(column),
    ],
    groups,
  );
}

/** Each service's metrics have their own names, so each gets its own table. */
const groupsView = (groups) => [...Map.groupBy(groups, (group) => group.service).values()].map(groupsTable);

/** A service's request, error and latency charts stand together, and the services keep the tool's order. */
function headlinesOf(all) {
  const [services, signals] = [all.map((one) => one.service), [...HEADLINES.keys()]];
  const place = (one) => services.indexOf(one.service) * signals.length + signals.indexOf(one.signal);
  return all.filter((one) => HEADLINES.has(one.signal)).sort((a, b) => place(a) - place(b));
}

export function metricsView(data, context, given) {
  if (data.groups?.length) return [notesView(data), groupsView(data.groups)];
  const headlines = headlinesOf(data.series);
  const others = data.series.filter((one) => !headlines.includes(one));
  const figures = (list) =>
    h(
      "div.figures",
      list.map((series) => seriesFigure(series, given, context)),
    );
  const split = ({ service, label }) =>
    context.askButton(`Split ${service} by ${label}`, TOOL, () => ({
      service,
      by: label,
      since: given.since,
      until: given.until,
    }));
  const splits = new Map(data.concentrations?.map((one) => [`${one.service} ${one.label}`, one]));
  return [
    notesView(data),
    h("div.row", [...splits.values()].map(split)),
    headlines.length > 0 && [h("h3", "Requests, errors and latency"), figures(headlines)],
    others.length > 0 && [headlines.length > 0 && h("h3", "Other series"), figures(others)],
    hint(
      "The dashed level is the baseline. ",
      !data.series[0].samples && "Dots are the few samples that the tool gave. ",
      context.chooseRange && "Drag across a chart to choose a range. ",
      !context.knowsChanges && "Deploys and flag flips are marked once Changes has shown them.",
    ),
  ];
}
