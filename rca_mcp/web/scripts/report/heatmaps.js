// Two tables with a column for each agent: the score by fault, and the reasons for failing.

import { h, roving } from "../base/dom.js";
import { MISSING, count, percent, words } from "../base/format.js";
import { card, hint } from "../base/parts.js";
import { listAddress } from "./address.js";

/** `cellOf(row, agent)` gives `{share, text, about, filters}`, or nothing. Each cell links to its episodes. */
function heatmap(tone, rows, agents, cellOf) {
  const cell = (row, agent) => {
    const found = cellOf(row, agent);
    if (!found) return h("td", MISSING);
    const about = `${agent.name}, ${words(row)}: ${found.about}`;
    const attributes = {
      href: listAddress({ agent: agent.name, ...found.filters }),
      title: about,
      "aria-label": about,
    };
    return h("td", h("a", { ...attributes, style: { "--share": found.share } }, found.text));
  };
  const heading = (agent) =>
    h(
      "th",
      { scope: "col" },
      agent.name.split(/(?<=[:/_])/).map((part) => [part, h("wbr")]),
    );
  const body = rows.map((row) =>
    h(
      "tr",
      h("th", { scope: "row" }, words(row)),
      agents.map((agent) => cell(row, agent)),
    ),
  );
  const element = h(
    `table.heatmap.${tone}`,
    h("thead", h("tr", h("td"), agents.map(heading))),
    h("tbody", body),
  );
  roving([...element.querySelectorAll("a")]);
  return h("div.scroll", element);
}

export function faultsCard(agents) {
  const faults = [...new Set(agents.flatMap((agent) => agent.faults.map((fault) => fault.name)))].sort();
  const cellOf = (name, agent) => {
    const { score, episodes } = agent.faults.find((fault) => fault.name === name) ?? {};
    if (!score) return null;
    const [mean, low, high] = [score.mean, score.low, score.high].map((value) => value.toFixed(2));
    return {
      share: score.mean,
      text: mean,
      about: `${mean} (${low} to ${high}) in ${count(episodes, "episode")}`,
      filters: { fault: name },
    };
  };
  if (!faults.length) return null;
  return card(
    "Score by fault",
    hint("The mean score. A cell leads to its episodes."),
    heatmap("info", faults, agents, cellOf),
  );
}

export function reasonsCard(agents, episodes, allReasons) {
  const reasons = allReasons.filter((reason) => episodes.some((episode) => episode.reasons.includes(reason)));
  const cellOf = (reason, agent) => {
    const found = episodes.filter(
      (episode) => episode.agent === agent.name && episode.reasons.includes(reason),
    ).length;
    const share = found / agent.summary.episodes;
    const about = `${found} of ${count(agent.summary.episodes, "episode")}`;
    return found && { share, text: share < 0.005 ? "<1%" : percent(share), about, filters: { reason } };
  };
  if (!reasons.length) return null;
  return card(
    "Why episodes failed",
    hint("The share of each agent's episodes. One episode can fail in several ways."),
    heatmap("bad", reasons, agents, cellOf),
  );
}
