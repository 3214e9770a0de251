// Things that happened, in order, with the onset marked.

import { h } from "../base/dom.js";
import { clock, moment } from "../base/format.js";
import { badge } from "../base/icons.js";
import { table } from "../base/parts.js";

/** Entries are `{ts, kind, service, text}`, oldest first; `text` may be elements. */
export function timelineView(entries, onset, today) {
  const view = table(
    [
      ["Time", (entry) => clock(entry.ts, today), "tight"],
      ["Kind", (entry) => badge(entry.kind), "tight"],
      ["Service", (entry) => entry.service, "name"],
      ["What happened", (entry) => entry.text, "wide"],
    ],
    entries,
  );
  view.classList.add("timeline");
  if (onset) {
    const body = view.querySelector("tbody");
    const next = entries.findIndex((entry) => entry.ts && moment(entry.ts) >= moment(onset));
    const line = h("tr.onset", h("td", { colspan: 4 }, `Onset, about ${clock(onset, today)}`));
    body.insertBefore(line, body.children[next] ?? null);
  }
  return view;
}

/** The result of check_changes. */
export function changesView(data, { link, today, knowsOnset }) {
  const diffs = (change) =>
    change.commits?.length > 0 && link("diffs", "query_commits", { sha: change.commits }, "");
  const entries = data.changes.map((change) => ({ ...change, text: [change.summary, " ", diffs(change)] }));
  return timelineView(entries, knowsOnset && data.baseline_until, today);
}
