// The result of check_traces: operations against the baseline, or one trace as a waterfall.

import { h } from "../base/dom.js";
import { MISSING, clock, count, duration, number, pairs } from "../base/format.js";
import { badge } from "../base/icons.js";
import { hint, table } from "../base/parts.js";

const DEEPEST_INDENT = 12;

function operationsTable(operations, { link }) {
  const compared = (measure, format) => (row) => [
    row.incident ? format(row.incident[measure]) : MISSING,
    h("span.aside", row.baseline ? `was ${format(row.baseline[measure])}` : "new"),
  ];
  const name = (row) => h("code", row.callee ? `${row.name} → ${row.callee}` : row.name);
  return table(
    [
      ["Service", (row) => row.service, "name"],
      ["Operation", name, "wide"],
      ["Own time", compared("self_ms", duration), "number"],
      ["Total", compared("duration_ms", duration), "number"],
      ["Own errors", compared("own_errors", number), "number"],
      ["Per trace", compared("calls_per_trace", number), "number"],
      ["Worst", (row) => link("trace", "check_traces", { trace_id: row.example_trace_id }), "tight"],
    ],
    operations,
  );
}

function waterfall(spans) {
  const start = Math.min(0, ...spans.map((span) => span.offset_ms));
  const length = Math.max(...spans.map((span) => span.offset_ms + span.duration_ms)) - start || 1;
  const share = (ms) => `${(ms / length) * 100}%`;
  const name = (span) =>
    h(
      "div.span-name",
      { style: { "--depth": Math.min(span.depth, DEEPEST_INDENT) } },
      [h("strong", span.service), " ", span.name, span.count > 1 && h("strong", ` ×${span.count}`)],
      h("code.aside", pairs(span.attributes)),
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

export function tracesView(data, context) {
  if (data.trace_id) {
    const about = `Trace ${data.trace_id} at ${clock(data.spans[0].ts, context.today)}: ${count(data.total, "span")}.`;
    return [hint(about, " Repeated spans are folded, and their times added."), waterfall(data.spans)];
  }
  return [
    hint(
      `${count(data.spans, "span")} since the onset. Times are means; own time and own errors arise in the span itself, not in a child.`,
    ),
    operationsTable(data.operations, context),
  ];
}
