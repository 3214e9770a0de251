// Small pieces that many views are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export function card(title, ...children) {
  return h("section.card", { "aria-label": title }, h("h2", title), children);
}

export const hint = (...children) => h("p.hint", children);

export const problem = (text) => h("p.problem.bad", { role: "alert" }, icon("warning"), h("span", text));

/** Something to bear in mind, such as a gap in the data. */
export const caution = (text) => h("p.problem.warn", icon("warning"), h("span", text));

/** Each column is `[heading, cell(row), class]`. */
export function table(columns, rows) {
  const headings = columns.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading));
  // A narrow screen may show each row as a block, with these labels in place of the headings.
  const label = (heading) => typeof heading === "string" && heading;
  const cells = (row) =>
    columns.map(([heading, cell, kind]) => h("td", { class: kind, "data-label": label(heading) }, cell(row)));
  const body = rows.map((row) => h("tr", cells(row)));
  return h("div.scroll", h("table", h("thead", h("tr", headings)), h("tbody", body)));
}

/** Named values in a row, from `[name, value]`. Those with no value are left out. */
export function facts(...entries) {
  const given = entries.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** A bar for a share from 0 to 1. The number must stand beside it. */
export function meter(share, tone = "info") {
  const width = `${Math.max(0, Math.min(1, share)) * 100}%`;
  return h(`span.meter.${tone}`, { "aria-hidden": "true" }, h("span", { style: { width } }));
}

export const labelled = (label, control) => h("label.field", h("span", label), control);

/** Each option is a value, or `[value, label]`. */
export function options(list) {
  return list
    .map((one) => (Array.isArray(one) ? one : [one, one]))
    .map(([value, text]) => h("option", { value }, text));
}

/** Its content is made when it is first opened. */
export function disclosure(summary, content) {
  const ontoggle = ({ target }) => target.childElementCount === 1 && target.append(h("div", content()));
  return h("details", { ontoggle }, h("summary", summary));
}
