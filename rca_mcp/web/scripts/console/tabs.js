// The console's tabs: which tools each one shows, its query form, and the view of a result.

import { h } from "../base/dom.js";
import { plain } from "../base/format.js";
import { labelled, table } from "../base/parts.js";
import { commitsView } from "../views/commits.js";
import { logsView } from "../views/logs.js";
import { metricsView } from "../views/metrics.js";
import { changesView } from "../views/timeline.js";
import { tracesView } from "../views/traces.js";
import { choice, text, wide } from "./forms.js";

const service = (services) => choice("service", "Service", [["", "whole system"], ...services]);
const period = () => [
  text("since", "Since", { placeholder: "-30m", size: 5 }),
  text("until", "Until", { placeholder: "now", size: 5 }),
];

const MOST_UNWRAPPED_CHARS = 26; // A time to the microsecond.

function rowsView({ columns, rows }) {
  const isShort = (index) => rows.every((row) => String(plain(row[index])).length <= MOST_UNWRAPPED_CHARS);
  return table(
    columns.map((name, index) => [name, (row) => h("code", plain(row[index])), isShort(index) ? "tight" : ""]),
    rows,
  );
}

/** A tab with `fields` queries its one tool. `rows` names the lists in the data that `view` draws. */
export const TABS = [
  { name: "Overview", tools: ["get_status", "check_dependencies", "suppress_alert"] },
  {
    name: "Metrics",
    tools: ["check_metrics"],
    action: "Check metrics",
    fields: (services) => [
      service(services),
      wide(text("metric", "Metric", { placeholder: "part of a name, for more points" })),
      period(),
    ],
    rows: ["series"],
    view: metricsView,
  },
  {
    name: "Logs",
    tools: ["check_logs"],
    action: "Search logs",
    fields: (services) => [
      service(services),
      wide(text("query", "CQL query", { placeholder: '"timed out" AND @duration_ms > 3000' })),
      choice("level", "Level", [["", "any"], "info", "warn", "error", "fatal"]),
      choice("view", "Show", [["", "patterns"], "lines", "breaks"]),
      period(),
    ],
    rows: ["patterns", "reported_patterns", "lines", "breaks"],
    view: logsView,
  },
  {
    name: "Traces",
    tools: ["check_traces"],
    action: "Check traces",
    fields: (services) => [
      service(services),
      wide(text("trace_id", "Trace id", { placeholder: "for one trace's waterfall" })),
      period(),
    ],
    rows: ["operations", "spans"],
    view: tracesView,
  },
  {
    name: "Changes",
    tools: ["check_changes"],
    action: "Check changes",
    fields: (services) => [service(services), period()],
    rows: ["changes"],
    view: changesView,
  },
  {
    name: "Commits",
    tools: ["query_commits"],
    action: "Find commits",
    fields: (services) => [
      service(services),
      wide(text("search", "Text", { placeholder: "in the message or diff" })),
      text("path", "Path", { size: 10 }),
      text("sha", "Shas", { size: 10 }),
      period(),
    ],
    rows: ["commits"],
    view: commitsView,
  },
  {
    name: "SQL",
    tools: ["run_sql"],
    action: "Run",
    fields: () =>
      wide(
        labelled(
          "Query",
          h("textarea", {
            name: "query",
            rows: 3,
            required: true,
            spellcheck: "false",
            placeholder: "SELECT service, level, count(*) FROM logs GROUP BY ALL",
          }),
        ),
      ),
    rows: ["rows"],
    view: rowsView,
  },
  { name: "Act", tools: ["diagnose", "remediate", "escalate"] },
  { name: "Grade", tools: ["grade"] },
];

/** A call to a tool that doesn't exist shows on the first tab. */
export const tabOf = (tool) => TABS.find((tab) => tab.tools.includes(tool)) ?? TABS[0];
