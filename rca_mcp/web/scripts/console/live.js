// Keeps a page on live sources up to date.

import { fill, h } from "../base/dom.js";
import { pause } from "./api.js";

const REFRESH_SECONDS = 15;
/** While the first pull runs, more data arrives all the time. */
const LOADING_SECONDS = 2;

/** Gives the bar, and `update()` to show how fresh the data is. `refresh(isAsked)` runs until `signal` aborts. */
export function liveBar(session, refresh, signal) {
  const note = h("span.hint");
  const isOn = h("input", { type: "checkbox", checked: true });
  (async () => {
    for (;;) {
      await pause(1000 * (session.state.is_loading ? LOADING_SECONDS : REFRESH_SECONDS));
      if (signal.aborted) return;
      // Each refresh queries servers that are busy with an outage, so a tab that nobody sees makes none.
      if (isOn.checked && !document.hidden) await refresh(false);
    }
  })();
  const element = h(
    "div.row.live",
    { role: "group", "aria-label": "Live sources" },
    note,
    h("label.check.end", isOn, `Refresh every ${REFRESH_SECONDS} s`),
    h("button", { onclick: () => refresh(true) }, "Refresh now"),
  );
  return { element, update: () => fill(note, session.state.freshness) };
}
