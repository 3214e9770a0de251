// A field's value that can be clicked, to filter or to group by it.

import { h } from "../base/dom.js";
import { plain } from "../base/format.js";
import { attributeField, fieldIs, narrowed, not } from "./cql.js";

/** A longer value may have been cut, and would then match nothing. */
const MOST_CHARS = 200;

const isWhole = (text) => text.length <= MOST_CHARS && !/[\n…]/.test(text);

/** Gives `choices(field, value)`, the buttons that narrow or group the search with the arguments `given`. */
export function valueChoices(tool, given, { askButton, canQuery, range }) {
  if (!canQuery) return null;
  const { service, query, level, view, by } = given;
  const scope = () => ({ service, query, level, ...range() });
  // A search for one value is of most use as lines, and no longer as groups.
  const filtered = (term) => ({
    ...scope(),
    view: by && tool === "check_logs" ? "lines" : view,
    query: narrowed(query, term),
  });
  return (field, value) => [
    askButton("Only this", tool, () => filtered(fieldIs(field, value))),
    askButton("All but this", tool, () => filtered(not(fieldIs(field, value)))),
    field !== by && askButton(`Group by ${field}`, tool, () => ({ ...scope(), by: field })),
  ];
}

/** `value`, of the field that CQL calls `field`. A click shows `choices`, and its text can still be selected. */
export function clickableValue(field, value, choices, label = value === null ? "(none)" : plain(value)) {
  if (!choices || (typeof value === "object" && value !== null) || !isWhole(String(value))) return label;
  const menu = h(
    "span.value-menu",
    { role: "group", "aria-label": `Choices for ${field}` },
    choices(field, value),
  );
  function toggle() {
    const opens = !menu.isConnected;
    document.querySelectorAll(".value-menu").forEach((open) => open.remove());
    if (opens) button.after(menu);
  }
  const onclick = () => getSelection().isCollapsed && toggle();
  const onkeydown = (event) => {
    if (event.key === "Escape") menu.remove();
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  };
  const button = h(
    "span.value",
    { role: "button", tabindex: 0, "aria-haspopup": "true", onclick, onkeydown },
    label,
  );
  return button;
}

/** Attributes as `name=value`. Those of several lines are cut to their first, and the record has the rest. */
export function attributeList(attributes, choices, isOfSpan = false) {
  const entries = Object.entries(attributes ?? {}).filter(([, value]) => value !== null);
  const item = ([name, value]) => {
    const [head, ...rest] = plain(value).split(/\n|\\n(?=\s|\\t)/);
    const shown = rest.length ? `${head} …` : clickableValue(attributeField(name, isOfSpan), value, choices);
    return [h("span", `${name}=`, shown), " "];
  };
  return entries.length > 0 && h("code.aside.attributes", entries.map(item));
}
