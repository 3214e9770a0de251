// The timeline, and the suspects with the evidence against each.

import { h } from "../base/dom.js";
import { clock, count } from "../base/format.js";
import { card, disclosure, facts, hint, meter } from "../base/parts.js";
import { timelineView } from "../views/timeline.js";

export function timelineCard({ timeline, onset, day }) {
  const entries = timeline.map((one) => ({
    ...one,
    text: [one.text, one.note && h("strong.aside.note", one.note)],
  }));
  const key = entries.filter((one) => one.is_key);
  const whole = () => timelineView(entries, onset, day);
  if (!entries.length) return null;
  return card(
    "Timeline",
    key.length > 0 && timelineView(key, onset, day),
    key.length < entries.length &&
      disclosure(`The whole timeline, with ${count(entries.length, "row")}`, whole),
  );
}

/** The first log record of several lines is open, so that a stack trace is there on paper too. */
function evidenceList(evidence, day) {
  // All that speaks against a commit comes from the changes.
  const hasSources = evidence.some((one) => one.signal !== "changes");
  const first = evidence.find((one) => one.detail);
  const record = (one) =>
    h("details", { open: one === first }, h("summary", "Details"), h("pre.text", one.detail));
  const item = (one) =>
    h(
      "li",
      hasSources && h("span.hint", one.signal),
      h("div", one.text, one.detail && record(one)),
      h("span.hint", one.ts && clock(one.ts, day)),
    );
  return h(hasSources ? "ul.evidence.sourced" : "ul.evidence", evidence.map(item));
}

export function suspectsCard(title, suspects, day) {
  const view = (one) =>
    h(
      "article.suspect",
      h(
        "div.row",
        h("h3", one.title),
        facts(...one.facts.map(({ label, text }) => [label, text])),
        h("span.end", meter(one.score), " ", one.share),
      ),
      evidenceList(one.evidence, day),
    );
  const [leading, rest] = [true, false].map((wanted) => suspects.filter((one) => one.is_leading === wanted));
  if (!suspects.length) return null;
  return card(
    title,
    leading.length ? leading.map(view) : hint("None is likely."),
    rest.length > 0 && disclosure(`${rest.length} less likely`, () => h("div.stack", rest.map(view))),
  );
}
