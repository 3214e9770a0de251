// The result of check_traces: operations against the baseline, groups, cohorts, or one trace as a waterfall.

import { h } from "../base/dom.js";
import { MISSING, clock, count, duration, number, rate, withLineBreaks } from "../base/format.js";
import { badge } from "../base/icons.js";
import { disclosure, hint, meter, table } from "../base/parts.js";
import { cohortsView, subject } from "./cohorts.js";
import { fieldIs } from "./cql.js";
import { notesView } from "./notes.js";
import { traceText } from "./stack.js";
import { attributeList, clickableValue, valueChoices } from "./values.js";

const TOOL = "check_traces";
const DEEPEST_INDENT = 12;
const MOST_ATTRIBUTES = 3;

/** The tool gives the most telling attributes first. The rest, and any stack trace, are one click away. */
function spanAttributes(attributes, span, choices, context) {
  const entries = Object.entries(attributes);
  const isLong = ([, value]) => typeof value === "string" && withLineBreaks(value).includes("\n");
  const short = entries.filter((entry) => !isLong(entry));
  const list = (some) => attributeList(Object.fromEntries(some), choices, true);
  const long = ([name, text]) => h("code.aside", `${name}=`, traceText(text, span, context));
  const rest = () => [list(short.slice(MOST_ATTRIBUTES)), entries.filter(isLong).map(long)];
  const hidden = entries.length - Math.min(short.length, MOST_ATTRIBUTES);
  return [list(short.slice(0, MOST_ATTRIBUTES)), hidden > 0 && disclosure(count(hidden, "more field"), rest)];
}

function operationsTable(operations, choices, context) {
  const compared = (measure, format) => (row) => [
    row.incident ? format(row.incident[measure]) : MISSING,
    h("span.aside", row.baseline ? `was ${format(row.baseline[measure])}` : "new"),
  ];
  const name = (row) => [
    h("code", row.callee ? `${row.name} → ${row.callee}` : row.name),
    spanAttributes(row.example_attributes, row, choices, context),
  ];
  const worst = (row) =>
    row.example_trace_id && context.link("trace", TOOL, { trace_id: row.example_trace_id }, "");
  return table(
    [
      ["Service", (row) => row.service, "name"],
      ["Operation", name, "wide"],
      ["Own time", compared("self_ms", duration), "number"],
      ["Total", compared("duration_ms", duration), "number"],
      ["Own errors", compared("own_errors", number), "number"],
      ["Per trace", compared("calls_per_trace", number), "number"],
      ["Worst", worst, "tight"],
    ],
    operations,
  );
}

function groupsTable(groups, by, choices) {
  const compared = (text) => (row) => [
    row.incident ? text(row.incident) : MISSING,
    h("span.aside", row.baseline ? ["was ", text(row.baseline)] : "new"),
  ];
  const took = (measure) =>
    compared((counts) => (counts[measure] === null ? MISSING : duration(counts[measure])));
  const errors = (row) => [
    row.incident && [meter(row.incident.errors / row.incident.spans, "bad"), " "],
    compared((counts) => rate(counts.errors / counts.spans))(row),
  ];
  return table(
    [
      ["Service", subject, "name"],
      [by, (row) => h("code", clickableValue(by, row.value, choices)), "wide"],
      ["Spans", compared((counts) => number(counts.spans)), "number"],
      ["Errors", errors, "tight"],
      ["Median", took("median_ms"), "number"],
      ["p95", took("p95_ms"), "number"],
    ],
    groups,
  );
}

function waterfall(spans, choices, context) {
  const start = Math.min(0, ...spans.map((span) => span.offset_ms));
  const length = Math.max(...spans.map((span) => span.offset_ms + span.duration_ms)) - start || 1;
  const share = (ms) => `${(ms / length) * 100}%`;
  const name = (span) =>
    h(
      "div.span-name",
      { style: { "--depth": Math.min(span.depth, DEEPEST_INDENT) } },
      [h("strong", span.service), " ", span.name, span.count > 1 && h("strong", ` ×${span.count}`)],
      spanAttributes(span.attributes, span, choices, context),
    );
  const bar = (span) => {
    const style = { "margin-left": share(span.offset_ms - start), width: share(span.duration_ms) };
    return h(`div.span-bar.${span.error ? "bad" : "info"}`, {
      style,
      title: `starts at ${duration(span.offset_ms)}`,
    });
  };
  return table(
    [
      ["Span", name],
      [h("span.row", "0", h("span.end", duration(length))), bar, "waterfall"],
      ["Took", (span) => duration(span.duration_ms), "number"],
      ["Result", (span) => span.error && badge("error"), "tight"],
    ],
    spans,
  );
}

export function tracesView(data, context, given) {
  const choices = valueChoices(TOOL, given, context);
  if (data.trace_id) {
    const about = `Trace ${data.trace_id} at ${clock(data.spans[0].ts, context.today)}: ${count(data.total, "span")}.`;
    const lines = () => ({ query: fieldIs("trace_id", data.trace_id), view: "lines", ...context.range() });
    return [
      h(
        "div.row",
        hint(about, " Repeated spans are folded, and their times added."),
        h("span.end", context.askButton("Its log lines", "check_logs", lines)),
      ),
      waterfall(data.spans, choices, context),
    ];
  }
  return [
    notesView(data),
    data.operations?.length > 0 && operationsTable(data.operations, choices, context),
    data.groups?.length > 0 && groupsTable(data.groups, given.by, choices),
    cohortsView(data, TOOL, given, context),
  ];
}
