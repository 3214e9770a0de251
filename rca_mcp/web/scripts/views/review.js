// A graded episode: its score, why it failed, and the diagnosis beside the answer.

import { h } from "../base/dom.js";
import { MISSING, count, move, shortSha, timestamp, words } from "../base/format.js";
import { badge } from "../base/icons.js";
import { card, hint, meter, table } from "../base/parts.js";
import { chainView } from "./chain.js";
import { rewardChart } from "./steps.js";

const NOT_IN_KEY = "not in the key";

const rightness = (share) => badge(share === 1 ? "right" : share > 0 ? "partly right" : "wrong");

export function verdictView(grade, failures = [], note = null) {
  const reasons = failures.map(({ reason, detail }) => h("li", h("strong", `${reason}.`), " ", detail));
  return h(
    "section.card.verdict",
    { "aria-label": "Verdict" },
    h(
      "div",
      h("div.score", grade.score.toFixed(3)),
      badge(grade.passed ? "passed" : "failed"),
      h("span.aside", `in ${count(grade.steps, "step")}`),
    ),
    h("div", reasons.length > 0 && h("ul.reasons", reasons), note && hint(note)),
  );
}

export function componentsCard({ components }) {
  const amount = (one) =>
    one.max ? `${one.score.toFixed(2)} of ${one.max.toFixed(2)}` : one.score.toFixed(2);
  const columns = [
    ["Part", (one) => [words(one.name), h("span.aside", one.explanation)], "wide"],
    ["Share", (one) => one.max > 0 && meter(one.score / one.max), "tight"],
    ["Score", amount, "number"],
  ];
  return card("Score", table(columns, components));
}

/** Rows of `[what, given, true, share that is right]`, for what the key knows. */
function comparisons({ answer, diagnosis, accuracy, actions, recovery, grade }) {
  const suspects = diagnosis?.suspects ?? [];
  const both = (pick) => [suspects.map(pick), answer.origins.map(pick)];
  const hops = (path = []) => path.map((hop) => `${hop.from} → ${hop.to}`);
  const victims = [diagnosis?.blast_radius ?? [], answer.blast_radius];
  const chains = [hops(diagnosis?.propagation_path), hops(answer.propagation_path)];
  const judged = (one) => h("span", move(one.move), " ", one.verdict && badge(one.verdict));
  const remedies = actions.length ? actions.map(judged) : [diagnosis?.remediation];
  // A real fix is partly right even if another fault, or the agent's own harm, kept the system down.
  const fixed = recovery || (actions.some((one) => one.verdict === "fix") ? 0.5 : 0);
  const fixes = answer.fixes.length ? answer.fixes.map(move) : [answer.remediation];
  const { signals } = grade;
  // A key with no remediation can't make one wrong.
  const proposed = answer.remediation ? signals.remediation_correct : null;
  // Only the key of a simulated system means "no victims" by listing none; any other may have left them out.
  const ifListed = (listed, share) => (listed.length || "recovered" in signals ? share : NOT_IN_KEY);
  // The lab's formula has its own pairing, so there the shares come from the score's parts.
  const byParts = "location_correct" in signals;
  const earned = (name) => {
    const part = grade.components.find((one) => one.name === name);
    return part?.max ? part.score / part.max : null;
  };
  const details = (what, name, part) =>
    byParts && [
      what,
      [...new Set(suspects.flatMap((one) => one[name] ?? []))],
      answer.faults.map((one) => one[name]),
      earned(part),
    ];
  return [
    [
      "Origin",
      ...both((one) => (one.aliases?.length ? `${one.service} (or ${one.aliases.join(", ")})` : one.service)),
      byParts ? earned("origin") : accuracy.service,
    ],
    answer.origins.some((one) => one.root_cause) && [
      "Cause",
      ...both((one) => one.root_cause),
      signals.cause_correct === undefined ? null : accuracy.cause,
    ],
    [
      "Commit",
      ...both((one) => one.commit && shortSha(one.commit)),
      signals.commit_correct === undefined ? null : byParts ? earned("culprit") : accuracy.commit,
    ],
    details("Location", "location", "location"),
    details("Affected", "affected", "cohort"),
    ["Blast radius", ...victims, ifListed(victims[1], signals.blast_radius_jaccard)],
    (chains[0].length > 0 || "edge_recall" in signals) && [
      "Chain",
      ...chains,
      ifListed(chains[1], signals.reversed_edge ? 0 : signals.edge_recall),
    ],
    ["Fix", remedies, fixes, signals.recovered === undefined ? proposed : fixed],
  ].filter((row) => row && [...row[1], ...row[2]].some(Boolean));
}

function faultyLines({ path, first_line: first, text }, removal) {
  const lines = text.replace(/\n$/, "").split("\n");
  const numbered = lines.map((line, index) => h("li", { value: first + index }, h("span", line)));
  return h(
    "figure.fault",
    h("figcaption", h("code", `${path}:${first}`)),
    h("ol.faulty-lines", numbered),
    removal && hint(removal),
  );
}

function witnessView({ method, path, time, trace_id: trace, got, expected }) {
  const rows = [
    ["Request", `${method} ${path}, at ${timestamp(time)}`],
    ["Trace", trace],
    ["Got", got],
    ["Should have got", expected],
  ].map(([name, value]) => h("div", h("dt", name), h("dd", h("code", value))));
  return [hint("The witness: one harmed request, beside the same in a healthy run."), h("dl.witness", rows)];
}

/** A fault of the lab. One that no line of code caused may still have a witness. */
function faultCard({ faulty_lines: pieces, removals, witness }, index, faults) {
  if (!pieces.length && !witness) return null;
  const title = pieces.length ? "The faulty lines" : "The witness";
  return card(
    faults.length > 1 ? `${title} of fault ${index + 1}` : title,
    pieces.map((piece, at) => faultyLines(piece, removals[at])),
    witness && witnessView(witness),
  );
}

function comparisonCard(review) {
  const list = (items) => {
    const given = items.filter(Boolean);
    return given.length ? given.map((item, index) => [index > 0 && ", ", item]) : MISSING;
  };
  const match = (share) => {
    if (share === NOT_IN_KEY) return h("span.hint", NOT_IN_KEY);
    return (share ?? null) === null ? h("span.hint", "not scored") : rightness(Number(share));
  };
  const columns = [
    ["What", (row) => h("strong", row[0]), "tight subject"],
    ["Given", (row) => list(row[1]), "half"],
    ["Answer", (row) => list(row[2]), "half"],
    ["Match", (row) => match(row[3]), "tight"],
  ];
  const { debrief } = review.answer;
  return card(
    "The diagnosis beside the answer",
    table(columns, comparisons(review)),
    debrief &&
      h(
        "p.prose",
        debrief.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part)),
      ),
  );
}

/** `review` is web/review.py's. */
export function reviewView(review, calls, note = null) {
  const { answer, diagnosis, edges } = review;
  const chain = chainView({
    origins: answer.origins,
    victims: answer.blast_radius,
    path: answer.propagation_path,
    edges,
    lookedAt: review.looked_at,
    blamed: diagnosis?.suspects.map((one) => one.service),
  });
  return [
    verdictView(review.grade, review.failures, note),
    card("The true failure chain", chain),
    comparisonCard(review),
    answer.faults.map(faultCard),
    h("div.pair", componentsCard(review.grade), card("Reward", rewardChart(calls))),
  ];
}
