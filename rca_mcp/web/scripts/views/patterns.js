// Log patterns and exceptions against the baseline.

import { h } from "../base/dom.js";
import { MISSING, clock, number } from "../base/format.js";
import { badge } from "../base/icons.js";
import { table } from "../base/parts.js";
import { fieldIs, narrowed, quoted } from "./cql.js";
import { messageView } from "./lines.js";

function trend(pattern) {
  const isRate = pattern.change === "up" || pattern.change === "down";
  const factor =
    isRate && pattern.expected_count ? ` ×${number(pattern.incident_count / pattern.expected_count)}` : "";
  return [
    badge(pattern.change === "down" ? "fewer" : pattern.change, pattern.change + factor),
    pattern.may_be_chance && h("span.aside", "may be chance"),
  ];
}

const longest = (text, between) => text.split(between).reduce((a, b) => (b.length > a.length ? b : a));

/** Words that every line with this exception holds. Numbers and quoted values differ between them. */
function exceptionTerms({ type, root_type: rootType, root_message: message, app_frames: [frame] }) {
  const place = frame && [frame.file?.split(/[/\\]/).at(-1), frame.function?.split(".").at(-1)];
  const wording = !(frame && rootType) && longest(message, /\w*\d\w*|"[^"]*"|'[^']*'|[\n…]/).trim();
  const names = (place ?? []).filter(Boolean).map((name) => longest(name, /\d+/));
  return [...new Set([type, rootType, ...names, wording])].filter(Boolean).map(quoted);
}

/** The arguments that find the lines which `row` counted, in the search with the arguments `given`. */
function linesOf(row, given, { dataGrows }) {
  const terms = [
    row.service === null && fieldIs("service", null),
    ...(given.view === "exceptions"
      ? []
      : [fieldIs("level", row.level), fieldIs("pattern_id", row.pattern_id)]),
    ...(row.exception ? exceptionTerms(row.exception) : []),
    dataGrows && row.last_seen && `ts <= ${quoted(row.last_seen)}`,
  ];
  const { level, since, until } = given;
  // A relative time moves with the clock, and would leave the first lines behind.
  const range = dataGrows && since && row.first_seen ? { since: row.first_seen, until } : { since, until };
  return { service: row.service, query: narrowed(given.query, ...terms), level, view: "lines", ...range };
}

export function patternsTable(patterns, given, choices, context) {
  const lines = (row) =>
    row.count ? context.link(number(row.count), "check_logs", linesOf(row, given, context)) : "0";
  const example = (row) => messageView({ ...row, ts: row.last_seen, message: row.example }, choices, context);
  return table(
    [
      ["Change", trend, "tight"],
      ["Level", (row) => (row.level ? badge(row.level) : MISSING), "tight"],
      ["Service", (row) => row.service, "name"],
      ["Example", example, "wide"],
      ["First seen", (row) => clock(row.first_seen, context.today), "tight"],
      ["Lines", lines, "number"],
    ],
    patterns,
  );
}

export function reportedTable(patterns, { today }) {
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
