// The result of check_resources: Kubernetes problems, objects, events, rollouts and one object's definition.

import { h } from "../base/dom.js";
import { MISSING, clock, plain, words } from "../base/format.js";
import { badge } from "../base/icons.js";
import { table } from "../base/parts.js";
import { notesView } from "./notes.js";

function objectLink({ kind, name, namespace }, { link }) {
  const path = [namespace, kind, name].filter(Boolean).join("/");
  return h("code", link(`${kind}/${name}`, "check_resources", { name: path }));
}

function problemsTable(problems, context) {
  const object = (row) => [
    objectLink(row.object, context),
    h(
      "span.aside",
      [row.object.namespace, row.count > 1 && `and ${row.count - 1} more`].filter(Boolean).join(", "),
    ),
  ];
  const details = (row) => [
    row.container && `container ${row.container}`,
    row.exit_code !== null && `exit code ${row.exit_code}`,
    row.nodes.length > 0 && `on ${row.nodes.join(", ")}`,
    row.since && `since ${clock(row.since, context.today)}`,
    row.is_cluster_component && "a part of the cluster itself",
  ];
  const problem = (row) => [
    h("strong", words(row.problem)),
    h("div", row.reason),
    row.related && h("div", "See ", objectLink(row.related, context)),
    h("span.aside", details(row).filter(Boolean).join("; ")),
  ];
  return table(
    [
      ["Severity", (row) => badge(row.is_symptom ? "symptom" : row.severity), "tight"],
      ["Object", object, "object"],
      ["Problem", problem, "wide"],
    ],
    problems,
  );
}

function eventsTable(events, { today }) {
  return table(
    [
      ["Last seen", (row) => clock(row.ts, today), "tight"],
      ["Reason", (row) => badge(row.level, row.reason), "tight"],
      ["Message", (row) => row.message, "wide"],
      ["Times", (row) => row.count, "number"],
    ],
    events,
  );
}

function objectsTable(objects, context) {
  return table(
    [
      ["Object", (row) => objectLink(row, context), "object"],
      ["Namespace", (row) => row.namespace, "tight"],
      ["State", (row) => row.summary, "wide"],
    ],
    objects,
  );
}

function rolloutsTable(rollouts, { today }) {
  const side = (kind, sign, path, value) =>
    value !== null && value !== undefined && h(`span.${kind}`, `${sign} ${path}: ${plain(value)}\n`);
  const change = ({ path, old, new: now }) => [
    side("removed", "-", path, old),
    side("added", "+", path, now),
  ];
  const changes = (row) => [
    row.changes?.length > 0 && h("pre.diff", row.changes.map(change)),
    row.changes?.length === 0 && "The pod template is as before.",
    !row.changes && h("span.hint", "No earlier template is known."),
    h("code.aside", [row.cause, ...row.images].filter(Boolean).join("\n")),
  ];
  return table(
    [
      ["Workload", (row) => [row.workload, h("span.aside", row.namespace)], "name"],
      ["Revision", (row) => [row.revision ?? MISSING, h("span.aside", clock(row.ts, today))], "tight"],
      ["What it changed", changes, "wide"],
    ],
    rollouts,
  );
}

const SECTIONS = [
  ["problems", "Problems, causes first", problemsTable],
  ["events", "Events", eventsTable],
  ["rollouts", "Rollouts", rolloutsTable],
  ["resources", "Objects", objectsTable],
  ["definition", "Definition", (lines) => h("pre.text", lines.join("\n"))],
];

export function resourcesView(data, context) {
  const given = SECTIONS.filter(([name]) => data[name]?.length);
  return [notesView(data), given.map(([name, title, view]) => [h("h3", title), view(data[name], context)])];
}
