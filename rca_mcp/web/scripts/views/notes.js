// The sentences of a result that stand beside its rows.

import { h } from "../base/dom.js";

/** The page has the step count and buttons in place of these. */
const FOR_AGENTS = /^(\[step |Cut: |For a frame's |reported_patterns: )/;

/** The notes of `data`, less the first `skipped`, which the view words itself. */
export function notesView(data, skipped = 0) {
  const notes = data.notes.slice(skipped).filter((note) => !FOR_AGENTS.test(note));
  return (
    notes.length > 0 &&
    h(
      "ul.notes.hint",
      notes.map((note) => h("li", note)),
    )
  );
}
