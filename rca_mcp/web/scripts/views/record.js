// One log record with every field, and the button that opens it under its row.

import { fill, h } from "../base/dom.js";
import { count } from "../base/format.js";
import { problem } from "../base/parts.js";
import { attributeField } from "./cql.js";
import { traceText } from "./stack.js";
import { clickableValue } from "./values.js";

/** A long value comes in several parts, which may lie on several pages. */
function fieldsOf(parts) {
  const fields = new Map();
  for (const { field, text } of parts) fields.set(field, (fields.get(field) ?? "") + text);
  return fields;
}

/** Some loggers give a stack as a JSON list of its lines. */
function listAsLines(text) {
  try {
    const items = text.startsWith('["') ? JSON.parse(text) : [];
    const isStack = items.every((one) => typeof one === "string") && items.some((one) => /:\d+|\n/.test(one));
    return isStack ? items.map((one) => one.replace(/\n$/, "")).join("\n") : text;
  } catch {
    return text;
  }
}

/** `parts` are those of check_logs with `record`, and `choices` is what `valueChoices` gave. */
export function recordView(parts, choices, context) {
  const fields = fieldsOf(parts);
  const record = { service: fields.get("service"), ts: fields.get("ts") };
  const entry = ([field, text]) => {
    const isAttribute = field.startsWith("@");
    const name = isAttribute ? field.slice(1) : field;
    const shown = traceText(listAsLines(text), record, context);
    const isFilter = shown === text && field !== "ts";
    return h(
      "div",
      h("dt", name),
      h(
        "dd",
        isFilter ? clickableValue(isAttribute ? attributeField(name) : name, text, choices) : shown,
        field === "trace_id" && [" ", context.link("open the trace", "check_traces", { trace_id: text }, "")],
      ),
    );
  };
  return h("dl.record", [...fields].map(entry));
}

/** Shows the record `id` in `slot`. Further pages come by themselves where they are free. */
async function load(id, slot, choices, context) {
  const parts = [];
  async function add(cursor) {
    const page = await context.fetch("check_logs", { record: id, cursor });
    if (!page) return;
    if (page.is_error) return fill(slot, problem(page.text));
    parts.push(...page.data.record_parts);
    const next = page.data.next_cursor;
    const more =
      next && h("button", { onclick: () => add(next) }, "The rest of the record", context.costTag());
    fill(slot, recordView(parts, choices, context), more);
    if (next && (context.isFree || context.known("check_logs", { record: id, cursor: next })))
      await add(next);
  }
  await add();
}

/** A button that opens the record of `row` in a row of its own below. It says how many fields the row leaves out. */
export function recordOpener({ record, omitted_attributes: omitted }, choices, context) {
  const more = omitted > 0 && count(omitted, "more field");
  if (!record || !(context.canQuery || context.known("check_logs", { record })))
    return more && h("span.aside", more);
  const slot = h("td", { colspan: 9 });
  const below = h("tr.opened", slot);
  async function onclick() {
    if (!below.isConnected && !slot.hasChildNodes()) await load(record, slot, choices, context);
    if (below.isConnected || !slot.hasChildNodes()) below.remove();
    else button.closest("tr").after(below);
    button.setAttribute("aria-expanded", below.isConnected);
  }
  const label = ["Open the record", more && ` (${more})`, context.costTag()];
  const button = h("button.link.opener", { onclick, "aria-expanded": "false" }, label);
  return button;
}
