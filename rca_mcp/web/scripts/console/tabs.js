// The console's tabs: which tools each one shows, its search form, and the view of a result.

import { h } from "../base/dom.js";
import { labelled } from "../base/parts.js";
import { codeView } from "../views/code.js";
import { commitsView } from "../views/commits.js";
import { logsView } from "../views/logs.js";
import { metricsView } from "../views/metrics.js";
import { resourcesView } from "../views/resources.js";
import { rowsView } from "../views/sql.js";
import { tracesView } from "../views/traces.js";
import { changesPage, recentChanges } from "./changes.js";
import { choice, text, wide } from "./forms.js";

const service = (all = "whole system") => choice("service", "Service", [["", all]]);
const groupBy = (placeholder) => text("by", "Group by", { placeholder, size: 10 });

function sqlBox() {
  const onkeydown = ({ key, ctrlKey, metaKey, target }) =>
    key === "Enter" && (ctrlKey || metaKey) && target.form.requestSubmit();
  const placeholder = "SELECT service, level, count(*) FROM logs GROUP BY ALL";
  const box = h("textarea", {
    name: "query",
    rows: 3,
    required: true,
    spellcheck: "false",
    placeholder,
    onkeydown,
  });
  return wide(labelled("Query", box));
}

/**
 * A tab with `fields` searches `table` with its one tool, over the shared range if it `isTimed`.
 * `rows` names the lists in the data that `view` draws.
 * `item` names the arguments that open one item, and `lookUp` is a form for the first of them.
 * A `shortcut` is a second button, which adds arguments that follow from the status.
 */
export const TABS = [
  { name: "Overview", tools: ["get_status", "check_dependencies", "suppress_alert"] },
  {
    name: "Metrics",
    tools: ["check_metrics"],
    table: "metrics",
    action: "Check metrics",
    fields: () => [
      service(),
      wide(text("metric", "Metric", { placeholder: "part of a name" })),
      groupBy("a label"),
    ],
    isTimed: true,
    rows: ["series", "groups"],
    view: metricsView,
  },
  {
    name: "Logs",
    tools: ["check_logs"],
    table: "logs",
    action: "Search logs",
    fields: () => [
      service(),
      wide(text("query", "CQL query", { placeholder: '"timed out" AND @duration_ms > 3000' })),
      choice("level", "Level", [["", "any"], "debug", "info", "warn", "error", "fatal"]),
      choice("view", "Show", [
        ["", "patterns"],
        "lines",
        "exceptions",
        ["counts", "volume"],
        "cohorts",
        "breaks",
      ]),
      groupBy("a field"),
      text("measure", "Measure", { placeholder: "a number field", size: 11 }),
    ],
    isTimed: true,
    item: ["record"],
    rows: [
      ...["patterns", "reported_patterns", "lines", "exceptions", "buckets", "cohorts", "no_cohort"],
      ...["breaks", "groups", "measures", "record_parts"],
    ],
    view: logsView,
  },
  {
    name: "Traces",
    tools: ["check_traces"],
    table: "spans",
    action: "Check traces",
    fields: () => [
      service(),
      wide(text("query", "CQL query", { placeholder: "error:true OR duration_ms > 3000" })),
      choice("view", "Show", [["", "operations"], "cohorts"]),
      groupBy("an attribute"),
    ],
    isTimed: true,
    item: ["trace_id"],
    lookUp: { label: "Trace id", action: "Open the trace" },
    rows: ["operations", "spans", "groups", "cohorts", "no_cohort"],
    view: tracesView,
  },
  {
    name: "Changes",
    tools: ["check_changes"],
    action: "Check changes",
    fields: () => service(),
    isTimed: true,
    rows: ["changes"],
    view: changesPage,
    shortcut: { label: "Near the incident", argumentsFor: recentChanges },
  },
  {
    name: "Commits",
    tools: ["query_commits"],
    table: "commits",
    action: "Find commits",
    fields: () => [
      service(),
      wide(text("search", "Text", { placeholder: "in the message or diff" })),
      text("path", "Path", { size: 10 }),
    ],
    isTimed: true,
    item: ["sha"],
    lookUp: { label: "Shas", action: "Open the diffs" },
    rows: ["commits"],
    view: commitsView,
  },
  {
    name: "Code",
    tools: ["read_code"],
    action: "Read code",
    fields: () => [
      service("any"),
      wide(text("path", "Path", { placeholder: "a file, folder or frame" })),
      wide(text("search", "Text", { placeholder: "or /a regex/" })),
      text("at", "As of", { placeholder: "a time or a sha", size: 12 }),
    ],
    item: ["blame", "lines"],
    rows: ["files", "lines", "matches"],
    view: codeView,
  },
  {
    name: "Kubernetes",
    tools: ["check_resources"],
    action: "Check objects",
    fields: () => [
      service(),
      text("namespace", "Namespace", { size: 12 }),
      text("kind", "Kind", { placeholder: "pod, svc…", size: 10 }),
      choice("view", "Show", [["", "state"], "rollouts"]),
    ],
    item: ["name"],
    lookUp: { label: "Kind/name", action: "Open the object" },
    rows: ["problems", "resources", "events", "rollouts", "definition"],
    view: resourcesView,
  },
  {
    name: "SQL",
    tools: ["run_sql"],
    action: "Run",
    fields: sqlBox,
    needsQuery: true,
    rows: ["rows"],
    view: rowsView,
  },
  { name: "Act", tools: ["diagnose", "remediate", "escalate"] },
  { name: "Grade", tools: ["grade"] },
];

/** A call to a tool that doesn't exist shows on the first tab. */
export const tabOf = (tool) => TABS.find((tab) => tab.tools.includes(tool)) ?? TABS[0];
