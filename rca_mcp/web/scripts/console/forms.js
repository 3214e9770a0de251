// Forms whose fields are a tool's arguments.

import { fill, h } from "../base/dom.js";
import { labelled, options } from "../base/parts.js";

export const text = (name, label, attributes = {}) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

export const choice = (name, label, list, attributes = {}) =>
  labelled(label, h("select", { name, ...attributes }, options(list)));

export function wide(field) {
  field.classList.add("wide");
  return field;
}

/** Gives a select other options, and keeps what was chosen if it is still among them. */
export function offer(select, list) {
  const [chosen, wanted] = [select.value, options(list)];
  if (wanted.length === select.length && wanted.every((one, index) => one.isEqualNode(select[index]))) return;
  fill(select, wanted).value = chosen;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

/** The form's values by name. Blank fields are left out. */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

/** Shows the arguments of a call, so that a query can be changed and sent again. */
export function showValues(form, given) {
  for (const control of [...form.elements].filter((one) => one.name)) {
    const wanted = String(given[control.name] ?? "");
    // Setting a value moves the cursor, even if it is the same.
    if (control.value.trim() !== wanted.trim()) control.value = wanted;
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
}

/** A form with one button, which calls `send(form)`. `tag` says what that costs. */
export function buttonForm(action, tag, send, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    send(event.target);
  };
  return h("form.fields", { onsubmit, "aria-label": action }, fields, h("button.primary", action, tag));
}

/** Makes only the form's button send it. Enter in a field would act on a form that is half filled. */
export function sentOnlyByButton(form) {
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.target.matches("button")) event.preventDefault();
  });
  return form;
}
