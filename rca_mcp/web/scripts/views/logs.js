// The result of check_logs, in each of its views, under the volume of the lines that it is about.

import { fill, h } from "../base/dom.js";
import { MISSING, count, minute, moment, number, rate } from "../base/format.js";
import { badge } from "../base/icons.js";
import { hint, meter, table } from "../base/parts.js";
import { withBrush } from "./brush.js";
import { PLOT, lineChart, timeTicks } from "./chart.js";
import { cohortsView } from "./cohorts.js";
import { linesTable } from "./lines.js";
import { notesView } from "./notes.js";
import { patternsTable, reportedTable } from "./patterns.js";
import { recordView } from "./record.js";
import { clickableValue, valueChoices } from "./values.js";
import { volumeChart } from "./volume.js";

const TOOL = "check_logs";

/** The volume is a query of its own. Where that has a cost, or is in an agent's episode, a button asks for it. */
function volumeOf({ service, query, level, since, until, by }, context) {
  const given = { service, query, level, since, until, by, view: "counts" };
  const slot = h("div");
  const draw = (result) =>
    result && fill(slot, result.data.buckets?.length > 0 && volumeChart(result.data, by, context));
  const load = () => context.fetch(TOOL, given).then(draw);
  const known = draw(context.known(TOOL, given));
  if (context.loadsUnasked) load();
  else if (!known && context.canQuery)
    fill(slot, h("button", { onclick: load }, "Show the volume over time", context.costTag()));
  return slot;
}

function breaksTable(breaks, { link }) {
  const stopped = (row) => [
    `${row.stopped} of ${row.traces}`,
    h("span.aside", `was ${row.baseline_stopped} of ${row.baseline_traces}`),
  ];
  const place = (row) => [h("code", row.template), h("code.aside", `the next line used to be: ${row.usual_next}`)];
  return table(
    [
      ["Service", (row) => row.service, "name"],
      ["Requests stop after", place, "wide"],
      ["Traces", stopped, "number"],
      ["Example", (row) => link("trace", "check_traces", { trace_id: row.trace_id }), "tight"],
    ],
    breaks,
  );
}

function groupsTable(groups, by, choices) {
  const before = (text) => h("span.aside", `was ${text}`);
  const share = (row) => [
    row.lines ? [meter(row.errors / row.lines, "bad"), " ", rate(row.errors / row.lines)] : MISSING,
    row.baseline_lines > 0 && before(rate(row.baseline_errors / row.baseline_lines)),
  ];
  return table(
    [
      [by, (row) => h("code", clickableValue(by, row.value, choices)), "wide"],
      ["Lines", (row) => [number(row.lines), before(number(row.baseline_lines))], "number"],
      ["Errors", (row) => [number(row.errors), before(number(row.baseline_errors))], "number"],
      ["Error rate", share, "tight"],
      ["Change", (row) => badge(row.change === "down" ? "fewer" : row.change, row.change), "tight"],
    ],
    groups,
  );
}

function measuresChart(measures, name, { chooseRange }) {
  const points = measures.map((one) => [moment(one.start), one.figures.median]);
  const span = [points[0][0], points.at(-1)[0]];
  const label = `The median of ${name}`;
  const chart = lineChart({ label, points, ticks: timeTicks(...span), name: minute });
  return h("figure.metric", h("figcaption", label), withBrush(chart, span, PLOT, chooseRange));
}

/** A wrong amount may differ only in its last digits, so these figures keep them. */
function measuresTable(measures, by, choices) {
  const figure = (name) => (row) => {
    const exact = (figures) => Number(figures[name].toPrecision(10));
    return [
      row.figures ? exact(row.figures) : MISSING,
      row.baseline && h("span.aside", `was ${exact(row.baseline)}`),
    ];
  };
  return table(
    [
      [by ?? "Of", (row) => (by ? h("code", clickableValue(by, row.value, choices)) : "all lines"), "wide"],
      ...["Lines", "Median", "Lowest", "Highest"].map((name) => [name, figure(name.toLowerCase()), "number"]),
      ["Change", (row) => badge(row.change), "tight"],
    ],
    measures,
  );
}

function linesHeading({ total }, given, { link }) {
  const [order, other] = given.order === "oldest" ? ["oldest", "newest"] : ["newest", "oldest"];
  const turned = { ...given, order: other, cursor: null };
  return hint(
    `${count(total, "line")}, the ${order} first. `,
    link(`Show the ${other} first`, TOOL, turned, ""),
  );
}

function rowsView(data, given, choices, context) {
  const patterns = data.patterns ?? data.exceptions;
  if (data.lines) return linesTable(data.lines, choices, context);
  if (data.breaks) return breaksTable(data.breaks, context);
  if (data.groups) return groupsTable(data.groups, given.by, choices);
  if (data.measures?.[0].start) return measuresChart(data.measures, given.measure, context);
  if (data.measures) return measuresTable(data.measures, given.by, choices);
  if (!patterns) return cohortsView(data, TOOL, given, context);
  return [
    data.reported_patterns && reportedTable(data.reported_patterns, context),
    patterns.length > 0 && patternsTable(patterns, given, choices, context),
  ];
}

export function logsView(data, context, given) {
  const choices = valueChoices(TOOL, given, context);
  if (data.record_parts) return recordView(data.record_parts, choices, context);
  if (data.buckets) return [notesView(data), volumeChart(data, given.by, context)];
  return [
    volumeOf(given, context),
    data.lines && linesHeading(data, given, context),
    notesView(data, data.lines ? 1 : 0),
    rowsView(data, given, choices, context),
  ];
}
