// Agents and baselines by score, each with its 95% interval.

import { h } from "../base/dom.js";
import { MISSING, count, number, percent } from "../base/format.js";
import { card, hint, table } from "../base/parts.js";
import { listAddress } from "./address.js";

const fixed = (value) => value.toFixed(2);
const at = (share) => `${share * 100}%`;

function interval({ summary: { score }, is_baseline: isBaseline }) {
  return h(
    `div.interval.${isBaseline ? "quiet" : "info"}`,
    { "aria-hidden": "true" },
    h("span.range", { style: { left: at(score.low), width: at(score.high - score.low) } }),
    h("span.mean", { style: { left: at(score.mean) } }),
  );
}

const estimate = (name, format) => (agent) => {
  const found = agent.summary[name];
  return found
    ? [h("strong", format(found.mean)), h("span.hint.bounds", `${format(found.low)}–${format(found.high)}`)]
    : MISSING;
};

/** The median is over the episodes that recovered, so their share stands beside it. */
function recovery({ summary: { minutes_to_recovery: minutes, recovery_rate: rate } }) {
  if (!rate) return MISSING;
  return [
    h("strong", minutes === null ? MISSING : `${number(minutes)} min`),
    h("span.hint.bounds", `${percent(rate.mean)} recovered`),
  ];
}

const name = (agent) => [
  h("a", { href: listAddress({ agent: agent.name }), "data-key": `agent ${agent.name}` }, agent.name),
  " ",
  agent.is_baseline && h("span.tag", "baseline"),
];

const PARTS = [
  ["Object", "object_rate"],
  ["Cause", "cause_rate"],
  ["Commits", "commit_rate"],
  ["Location", "location_rate"],
  ["Cohort", "cohort_rate"],
];

/** How often each part of a diagnosis was right, under a rubric that scores them apart. */
export function partsCard(agents) {
  const scored = PARTS.filter(([, figure]) => agents.some((agent) => agent.summary[figure]));
  const columns = scored.map(([heading, figure]) => [heading, estimate(figure, percent), "tight"]);
  return (
    columns.length > 0 &&
    card("Right in each part", table([["Agent", (agent) => agent.name, "agent"], ...columns], agents))
  );
}

export function leaderboardCard(agents) {
  const has = (figure) => agents.some((agent) => agent.summary[figure] !== null);
  const columns = [
    ["Agent", name, "agent"],
    [h("span.row", "0", h("span.end", "1")), interval, "plot"],
    ["Score", estimate("score", fixed), "tight"],
    ["Passed", estimate("pass_rate", percent), "tight"],
    has("safe_pass_rate") && ["Passed safely", estimate("safe_pass_rate", percent), "tight"],
    has("recovery_rate") && ["Time to recovery", recovery, "words"],
    has("decoy_rate") && ["Took a decoy", estimate("decoy_rate", percent), "tight"],
    ["Steps", (agent) => agent.summary.steps.toFixed(1), "number"],
    has("cost_usd") && ["USD each", (agent) => number(agent.summary.cost_usd), "number"],
    [
      "Episodes",
      ({ summary }) =>
        h("span", { title: `on ${count(summary.incidents, "incident")}` }, number(summary.episodes)),
      "number",
    ],
  ];
  return card(
    "Leaderboard",
    hint(
      "Means with 95% intervals, in which each incident counts once however often it was tried.",
      has("safe_pass_rate") &&
        " A safe pass has no harmful action and at most one needless. Time to recovery is a median.",
    ),
    table(columns.filter(Boolean), agents),
  );
}
