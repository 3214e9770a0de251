// What the incident did to each service, as a table and as charts.

import { h } from "../base/dom.js";
import { MISSING, clock, quantity } from "../base/format.js";
import { badge } from "../base/icons.js";
import { card, hint, table } from "../base/parts.js";
import { lineChart, timeTicks } from "../views/chart.js";

const COLUMNS = [
  ["Role", "role"],
  ["Failed", "failed"],
  ["Error rate", "errors"],
  ["Latency", "latency"],
  ["State", "state"],
];

export function impactCard({ impact }) {
  if (!impact.length) return null;
  const filled = COLUMNS.filter(([, field]) => impact.some((row) => row[field]));
  const columns = filled.map(([heading, field]) => [heading, (row) => row[field] ?? MISSING, "words"]);
  return card(
    "Impact by service",
    impact.some((row) => row.errors || row.latency) &&
      hint("An arrow leads from the usual value to the worst. One request can fail in several services."),
    table([["Service", (row) => h("strong", row.service), "agent"], ...columns], impact),
  );
}

function chartFigure({ service, title, unit, points, usual, caption, markers }, day) {
  return h(
    "figure.metric",
    h("figcaption", h("strong", service), " ", title, h("span.aside", caption)),
    lineChart({
      label: `${service} ${title}: ${caption}`,
      points,
      ticks: timeTicks(points[0][0], points.at(-1)[0]),
      name: (at) => clock(at, day),
      format: (value) => quantity(value, unit),
      baseline: usual,
      markers,
    }),
  );
}

export function chartsCard({ charts, day }) {
  if (!charts.length) return null;
  const markers = new Map(charts.flatMap((chart) => chart.markers).map((one) => [one.at + one.label, one]));
  const legend = [...markers.values()]
    .sort((a, b) => a.at - b.at)
    .map((one) => h("li", badge(one.kind, one.label), clock(one.at, day)));
  const hasUsual = charts.some((chart) => chart.usual !== null);
  const figures = charts.map((chart) => chartFigure(chart, day));
  return card(
    "Charts",
    h("ul.legend", legend, hasUsual && h("li", "The dashed level is the usual value.")),
    h("div.figures", figures),
  );
}
