// One call's result: its view, the way to its next page, and the text that an agent gets.

import { h } from "../base/dom.js";
import { pairs, withLineBreaks } from "../base/format.js";
import { caution, disclosure, hint, problem } from "../base/parts.js";
import { notesView } from "../views/notes.js";
import { tabOf } from "./tabs.js";

function titleOf({ peeked, step }, { isGraded }) {
  if (!isGraded) return "Result";
  return peeked ? "Your own query" : step ? `Step ${step}` : "No step";
}

export function resultView(result, context) {
  const { tool, data, text, arguments: given } = result;
  const { view, rows = [] } = tabOf(tool);
  const words = () => h("pre.text", text.split("\n").map(withLineBreaks).join("\n"));
  const heading = h("h2", titleOf(result, context), " ", h("code.hint", `${tool} ${pairs(given)}`));
  if (result.is_error) return [heading, problem(text)];
  const rest = () => ({ ...given, cursor: data.next_cursor });
  const more =
    data.next_cursor && h("div.row", hint("There is more."), context.askButton("Next page", tool, rest));
  if (!view) return [heading, words(), more];
  const warnings = data.warnings?.map(caution);
  // An empty result's notes say what the data covers, which no table does.
  const body = rows.some((name) => data[name]?.length) ? view(data, context, given) : notesView(data);
  return [heading, warnings, body, more, disclosure("What an agent reads", words)];
}
