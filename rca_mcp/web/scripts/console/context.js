// What views get: what is known so far, and ways to ask for more, which are inert where nothing may be asked.

import { h } from "../base/dom.js";
import { knownChanges, knownMarkers } from "./knowledge.js";
import { clockOf } from "./sidebar.js";

/**
 * `ask(tool, given)` makes a call and shows its result. `fetch(tool, given)` gives a result to the view that wants
 * it, or nothing if that failed. `chooseRange(since, until)` takes milliseconds.
 */
export function viewContext(session, { ask, fetch, chooseRange, selection }) {
  const { canQuery, isFree, isGraded, seen } = session;
  const cost = isGraded && (isFree ? "free" : "1 step");
  const costTag = () => cost && [" ", h("span.cost", cost)];
  const button = (selector, tool, given, ...label) =>
    h(
      selector,
      { type: "button", onclick: () => ask(tool, given()), title: cost && `${tool}: ${cost}` },
      label,
    );
  return {
    today: clockOf(session),
    /** False where no onset stands out, and the baseline just ends in the middle of the data. */
    knowsOnset: session.state.status?.onset?.source !== "none",
    markers: knownMarkers(seen),
    knowsChanges: knownChanges(seen).length > 0,
    dataGrows: Boolean(session.state.status?.capabilities.data_grows),
    /** The `since` and `until` that the tabs share. */
    range: () => selection.range,
    canQuery,
    isFree,
    isGraded,
    /** Whether a view may make further queries by itself. */
    loadsUnasked: canQuery && isFree && !isGraded,
    hasTool: (tool) => session.hasTool(tool),
    known: (tool, given) => session.known(tool, given),
    ask,
    fetch,
    chooseRange: canQuery ? chooseRange : null,
    costTag,
    link: (label, tool, given, inert = label) =>
      canQuery ? button("button.link", tool, () => given, label) : inert,
    askButton: (label, tool, given) => canQuery && button("button", tool, given, label, costTag()),
  };
}
