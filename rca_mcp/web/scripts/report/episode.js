// One episode of a report.

import { h } from "../base/dom.js";
import { count, number, withLineBreaks, words } from "../base/format.js";
import { card, disclosure, hint, problem } from "../base/parts.js";
import { reviewView, verdictView } from "../views/review.js";
import { stepLine } from "../views/steps.js";
import { addressWith } from "./address.js";
import { missteps, titleOf } from "./list.js";

const CODE_TOOLS = ["query_commits", "read_code"];

/** The reverse of web/packing.py. */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function heading(episode, siblings) {
  const minutes = episode.minutes_to_recovery;
  const place = siblings.indexOf(episode);
  const link = (label, other) =>
    other && h("a", { href: addressWith({ episode: other.id }), "data-key": `${label} episode` }, label);
  return h(
    "div.row.heading",
    h("h2", `${episode.agent} on ${titleOf(episode)}`),
    episode.fault && h("span.tag", `fault: ${words(episode.fault)}`),
    minutes !== null && h("span.tag", `recovered in ${number(minutes)} min`),
    missteps(episode).map((text) => h("span.tag", text)),
    h(
      "nav.row.end",
      link("Previous", siblings[place - 1]),
      h("a", { href: addressWith({ episode: null, view: "episodes" }) }, "Back to the list"),
      place >= 0 && link("Next", siblings[place + 1]),
    ),
  );
}

/** A tool writes a record on one line, with its line breaks as escapes. In code, an escape is meant as one. */
function readable({ tool, text }) {
  return CODE_TOOLS.includes(tool) ? text : text.split("\n").map(withLineBreaks).join("\n");
}

function stepsCard({ calls, cut_to: cutTo }) {
  const content = (call) => () =>
    h("div.stack", h("code", JSON.stringify(call.arguments)), h("pre.text", readable(call)));
  return card(
    "Steps",
    cutTo &&
      hint(
        `To keep this file small, each text is cut to ${count(cutTo, "character")}. The transcript has them whole.`,
      ),
    h(
      "ol.calls",
      calls.map((call) => h("li", disclosure(stepLine(call), content(call)))),
    ),
  );
}

/** `siblings` are the episodes that the list's filters leave. */
export async function episodeView(episode, siblings) {
  const { interruption } = episode;
  // A failed episode has it among its reasons.
  const isUntold = interruption && (episode.passed || !episode.packed);
  const top = [
    heading(episode, siblings),
    isUntold && problem(`${interruption.reason}: ${interruption.detail}`),
  ];
  if (!episode.packed)
    return [
      top,
      verdictView(episode, [], "Its transcript could not be read, so there are no steps to show."),
    ];
  const details = await unpack(episode.packed);
  const remarks = details.remarks.map((remark) => h("pre.text", remark));
  return [
    top,
    reviewView(details.review, details.calls),
    stepsCard(details),
    remarks.length > 0 && card("What the model wrote", remarks),
  ];
}
