// The rows of run_sql, and the tables that it can read.

import { h } from "../base/dom.js";
import { plain, withLineBreaks } from "../base/format.js";
import { table } from "../base/parts.js";
import { notesView } from "./notes.js";

const MOST_UNWRAPPED_CHARS = 26; // A time to the microsecond.
const LEAST_WRAPPED_CHARS = 34;
const PAGE_CHARS = 95; // What a sheet of A4 holds.

const STRING_OR_LONG_NUMBER = /"(?:\\.|[^"\\])*"|-?[\d.]{16,}(?:e[+-]?\d+)?/gi;

/** A JSON column comes as text. Its long numbers are put in quotes before it is parsed, to keep their digits. */
function parsed(cell) {
  if (typeof cell !== "string" || !cell.startsWith('{"')) return cell;
  try {
    return JSON.parse(
      cell.replace(STRING_OR_LONG_NUMBER, (found) => (found[0] === '"' ? found : `"${found}"`)),
    );
  } catch {
    return cell;
  }
}

/** An object gets a line for each field, so that a stack trace in one keeps its line breaks. */
function cellText(value) {
  if (value?.constructor !== Object) return withLineBreaks(plain(value));
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${withLineBreaks(plain(part))}`)
    .join("\n");
}

/** Where long text stands among too many columns to be read, each value gets a line of its own. */
export function rowsView(data) {
  const { columns, rows } = data;
  const lengths = columns.map((_, index) => Math.max(0, ...rows.map((row) => plain(row[index]).length)));
  const isShort = (index) => lengths[index] <= MOST_UNWRAPPED_CHARS;
  const widthOf = (name, index) => 2 + Math.max(name.length, Math.min(lengths[index], LEAST_WRAPPED_CHARS));
  const width = columns.map(widthOf).reduce((sum, one) => sum + one, 0);
  const isStacked = width > PAGE_CHARS && !columns.every((_, index) => isShort(index));
  const column = (name, index) => [
    name,
    (row) => h("code", cellText(parsed(row[index]))),
    isShort(index) ? "tight" : "long",
  ];
  return [
    notesView({ notes: data.notes.slice(0, 1) }),
    h("div.rows", { class: isStacked && "stacked" }, table(columns.map(column), rows)),
  ];
}

/** `choose(name)` is called when a table's name is clicked. */
export function tablesView(tables, choose) {
  const name = (row) => h("button.link", { type: "button", onclick: () => choose(row.name) }, row.name);
  const columns = (row) => [
    h(
      "code",
      Object.entries(row.columns).map(([column, type]) => [
        column,
        h("span.hint", ` ${type.toLowerCase()}  `),
      ]),
    ),
    h("span.aside", row.about),
  ];
  return table(
    [
      ["Table", name, "tight"],
      ["Columns", columns, "wide"],
    ],
    tables,
  );
}
