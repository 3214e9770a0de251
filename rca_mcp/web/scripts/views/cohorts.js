// What sets the failing or slow records apart from the rest, for logs and for traces.

import { h } from "../base/dom.js";
import { count, number, rate } from "../base/format.js";
import { badge } from "../base/icons.js";
import { meter, table } from "../base/parts.js";

export const subject = ({ service, callee }) => (callee ? `${service} → ${callee}` : service);

const outcome = (row) => badge(row.outcome === "failing" ? "error" : "warn", row.outcome);
const was = (row) => (row.baseline_rate === null ? "no baseline" : `was ${rate(row.baseline_rate)}`);
const share = (value, tone) => h("div", meter(value, tone), " ", rate(value));

function cohortTable(cohorts, tool, { since, until, query }, { link }) {
  const condition = (row) => [
    h("code", h("strong", `${row.field} ${row.relation} ${row.value}`)),
    h(
      "span.aside",
      `It has ${rate(row.share_of_bad)} of the ${row.outcome}, and ${rate(row.share_of_rest)} of the rest.`,
    ),
    row.found_on && h("span.aside", `The field is from the records of ${row.found_on}.`),
    row.equivalents.length > 0 && h("span.aside", `The same ones have ${row.equivalents.join(", ")}.`),
    !row.concurrent &&
      h("span.aside", "Weak: it took another value's place at the onset, so this shows timing only."),
    h(
      "span.aside",
      link("Compare its values", tool, { service: row.service, by: row.field, query, since, until }, ""),
    ),
  ];
  const inside = (row) => [
    share(row.rate, "bad"),
    h("span.aside", `${number(row.bad)} of ${number(row.records)}, ${was(row)}`),
  ];
  return table(
    [
      ["Outcome", outcome, "tight"],
      ["Service", subject, "name"],
      ["Cohort", condition, "wide"],
      ["In the cohort", inside, "tight"],
      ["Among the others", (row) => share(row.rest_rate, "quiet"), "tight"],
    ],
    cohorts,
  );
}

function spreadTable(rows) {
  const harmed = (row) => [
    share(row.bad / row.records, "bad"),
    h("span.aside", `${number(row.bad)} of ${number(row.records)}, ${was(row)}`),
  ];
  return table(
    [
      ["Outcome", outcome, "tight"],
      ["Service", subject, "name"],
      ["Compared", (row) => (row.fields ? count(row.fields, "field") : "No field varies"), "wide"],
      ["Harmed", harmed, "tight"],
    ],
    rows,
  );
}

export function cohortsView({ cohorts, no_cohort: spread }, tool, given, context) {
  return [
    cohorts?.length > 0 && [h("h3", "What sets them apart"), cohortTable(cohorts, tool, given, context)],
    spread?.length > 0 && [h("h3", "Nothing sets these apart from the rest"), spreadTable(spread)],
  ];
}
