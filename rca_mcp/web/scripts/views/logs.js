// The result of check_logs: patterns against the baseline, or lines.

import { h } from "../base/dom.js";
import { MISSING, clock, count, number, pairs } from "../base/format.js";
import { badge } from "../base/icons.js";
import { hint, table } from "../base/parts.js";

const level = (row) => (row.level ? badge(row.level) : MISSING);

function trend(pattern) {
  if (!pattern.change) return MISSING;
  const isRate = pattern.change === "up" || pattern.change === "down";
  const factor =
    isRate && pattern.expected_count ? ` ×${number(pattern.incident_count / pattern.expected_count)}` : "";
  return badge(pattern.change, pattern.change + factor);
}

function patternsTable(patterns, { link, today }) {
  const lines = (row) => ({ service: row.service, query: `pattern_id:${row.pattern_id}`, view: "lines" });
  return table(
    [
      ["Change", trend, "tight"],
      ["Level", level, "tight"],
      ["Service", (row) => row.service, "name"],
      ["Example", (row) => h("code", { title: row.template }, row.example), "wide"],
      ["First seen", (row) => clock(row.first_seen, today), "tight"],
      ["Lines", (row) => link(number(row.count), "check_logs", lines(row)), "number"],
    ],
    patterns,
  );
}

function reportedTable(patterns, { today }) {
  return table(
    [
      ["Change", (row) => row.change ?? MISSING, "tight"],
      ["Service", (row) => row.service, "name"],
      ["Counted by the log pipeline", (row) => h("code", row.template), "wide"],
      ["First seen", (row) => clock(row.first_seen, today), "tight"],
      ["Lines", (row) => number(row.count), "number"],
    ],
    patterns,
  );
}

function linesTable(lines, { link, today }) {
  const trace = (row) => row.trace_id && link("trace", "check_traces", { trace_id: row.trace_id });
  return table(
    [
      ["Time", (row) => clock(row.ts, today), "tight"],
      ["Level", level, "tight"],
      ["Service", (row) => row.service, "name"],
      ["Message", (row) => [h("code", row.message), h("code.aside", pairs(row.attributes))], "wide"],
      ["Trace", trace, "tight"],
    ],
    lines,
  );
}

function breaksTable(breaks, { link }) {
  const stopped = (row) => [
    `${row.stopped} of ${row.traces}`,
    h("span.aside", `was ${row.baseline_stopped} of ${row.baseline_traces}`),
  ];
  return table(
    [
      ["Service", (row) => row.service, "name"],
      [
        "Requests stop after",
        (row) => [h("code", row.template), h("code.aside", `used to follow: ${row.usual_next}`)],
        "wide",
      ],
      ["Traces", stopped, "number"],
      ["Example", (row) => link("trace", "check_traces", { trace_id: row.trace_id }), "tight"],
    ],
    breaks,
  );
}

export function logsView(data, context) {
  if (data.breaks) return breaksTable(data.breaks, context);
  if (data.lines) return [hint(`${count(data.total, "line")}.`), linesTable(data.lines, context)];
  return [
    hint(
      `${count(data.total, "line")} in ${count(data.total_patterns, "pattern")}, against the baseline before ${clock(data.baseline_until, context.today)}.`,
    ),
    data.reported_patterns && reportedTable(data.reported_patterns, context),
    data.patterns.length > 0 && patternsTable(data.patterns, context),
  ];
}
