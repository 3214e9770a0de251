// Forms whose fields are a tool's arguments.

import { h } from "../base/dom.js";
import { labelled, options } from "../base/parts.js";

export const text = (name, label, attributes = {}) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

export const choice = (name, label, list, attributes = {}) =>
  labelled(label, h("select", { name, ...attributes }, options(list)));

export function wide(field) {
  field.classList.add("wide");
  return field;
}

/** Blank fields are left out, and a name with several values gives a list. */
export function valuesOf(form) {
  const entered = new FormData(form);
  const given = [...new Set(entered.keys())].map((name) => [
    name,
    entered.getAll(name).filter((value) => value.trim()),
  ]);
  return Object.fromEntries(
    given
      .filter(([, values]) => values.length)
      .map(([name, values]) => [name, values.length > 1 ? values : values[0]]),
  );
}

/** Shows the arguments of a call, so that a query can be changed and sent again. */
export function showValues(form, given) {
  form.reset();
  for (const control of form.elements)
    if (Object.hasOwn(given, control.name)) control.value = given[control.name] ?? "";
}

/** What a button's call will cost. */
export const costTag = (cost) => h("span.cost", cost);

export function toolForm({ ask, cost }, tool, action, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    ask(tool, valuesOf(event.target));
  };
  return h(
    "form.fields",
    { onsubmit, "aria-label": action },
    fields,
    h("button.primary", action, " ", costTag(cost)),
  );
}
