// Log lines, each of which opens to its whole record.

import { h } from "../base/dom.js";
import { MISSING, clock, firstLine, withLineBreaks } from "../base/format.js";
import { badge } from "../base/icons.js";
import { table } from "../base/parts.js";
import { recordOpener } from "./record.js";
import { exceptionView, traceText } from "./stack.js";
import { attributeList, clickableValue } from "./values.js";

/** What a row shows of a record: its message, exception, fields and the query's hits. */
export function messageView(row, choices, context) {
  const isInMessage = withLineBreaks(row.message).includes("\n");
  const isSummedUp = row.exception?.app_frames.length > 0 || (row.exception?.type && !isInMessage);
  // The summary stands for the stack, which the opened record has whole.
  const message = row.exception?.app_frames.length
    ? firstLine(withLineBreaks(row.message).trim())
    : row.message;
  const hits = Object.entries(row.matches ?? {});
  return [
    h("code", traceText(message, row, context)),
    isSummedUp && exceptionView(row.exception, row, context),
    attributeList(row.attributes, choices),
    hits.map(([field, text]) => h("code.aside", `match in ${field}: `, traceText(text, row, context))),
    recordOpener(row, choices, context),
  ];
}

export function linesTable(lines, choices, context) {
  const trace = (row) =>
    row.trace_id && context.link("trace", "check_traces", { trace_id: row.trace_id }, "");
  const level = (row) =>
    row.level ? clickableValue("level", row.level, choices, badge(row.level)) : MISSING;
  return table(
    [
      ["Time", (row) => h("time", { title: row.ts }, clock(row.ts, context.today)), "tight"],
      ["Level", level, "tight"],
      ["Service", (row) => row.service && clickableValue("service", row.service, choices), "name"],
      ["Message", (row) => messageView(row, choices, context), "wide"],
      ["Trace", trace, "tight"],
    ],
    lines,
  );
}
