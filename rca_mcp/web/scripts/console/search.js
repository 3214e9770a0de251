// A tab's search form, with the shared range and the form that opens one item.

import { h } from "../base/dom.js";
import { disclosure, hint } from "../base/parts.js";
import { tablesView } from "../views/sql.js";
import { buttonForm, offer, showValues, text, valuesOf } from "./forms.js";

function rangeFields(onClear) {
  return h(
    "div.fields.range",
    { role: "group", "aria-label": "Range, shared by all tabs" },
    text("since", "Since (UTC)", { placeholder: "the start, or -30m", size: 18 }),
    text("until", "Until", { placeholder: "the end", size: 18 }),
    h("button.clear", { type: "button", onclick: onClear }, "All the time"),
  );
}

function lookUpForm({ tools: [tool], item: [name], lookUp }, { ask, costTag }) {
  const send = (form) => ask(tool, valuesOf(form));
  const form = buttonForm(
    lookUp.action,
    costTag(),
    send,
    text(name, lookUp.label, { required: true, size: 24 }),
  );
  form.querySelector("button").classList.remove("primary");
  return form;
}

function tableList(form, tables) {
  const choose = (name) => {
    form.elements.query.value = `SELECT * FROM ${name} LIMIT 20`;
    form.elements.query.dispatchEvent(new Event("input", { bubbles: true }));
    form.elements.query.focus();
  };
  return disclosure(`Tables: ${tables.map((one) => one.name).join(", ")}`, () => tablesView(tables, choose));
}

/**
 * Gives the element, and `update(values, services)` to show the search that is chosen.
 * `onEdit(values)` gets what is typed, and `onClearRange()` is called to search all the time again.
 */
export function searchForm(tab, { status, outline: { tables } }, context, { onEdit, onClearRange }) {
  const send = (form) => context.ask(tab.tools[0], valuesOf(form));
  const form = buttonForm(
    tab.action,
    context.costTag(),
    send,
    tab.fields(),
    tab.isTimed && rangeFields(onClearRange),
  );
  const { shortcut } = tab;
  const shortcutArguments = () => ({ ...valuesOf(form), ...shortcut.argumentsFor(status) });
  if (shortcut) form.append(context.askButton(shortcut.label, tab.tools[0], shortcutArguments));
  form.addEventListener("input", () => onEdit(valuesOf(form)));
  const element = h(
    "div.card.search",
    tab.table && !tables.some((one) => one.name === tab.table) && hint(`This incident has no ${tab.table}.`),
    form,
    tab.lookUp && lookUpForm(tab, context),
    tab.needsQuery && tableList(form, tables),
  );
  const { service } = form.elements;
  const everything = service && ["", service[0].text];
  function update(values, services) {
    if (service) offer(service, [everything, ...new Set([...services, values.service ?? []].flat())]);
    showValues(form, values);
  }
  return { element, update };
}
