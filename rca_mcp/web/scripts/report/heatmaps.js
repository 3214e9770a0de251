// Tables with a column for each agent: the score by fault or by incident, and the reasons for failing.

import { h } from "../base/dom.js";
import { MISSING, count, percent, words } from "../base/format.js";
import { card, hint } from "../base/parts.js";
import { listAddress } from "./address.js";
import { gridKeys } from "./keys.js";

/** So many fit on a sheet of A4. Further agents get a table of their own. */
const MOST_COLUMNS = 6;
const MOST_OPEN_ROWS = 40;

/** `cellOf(row, agent)` gives `{share, text, about, filters}`, or nothing. Each cell links to its episodes. */
function grid({ tone, label, cellOf }, rows, agents) {
  const cell = (row, agent) => {
    const found = cellOf(row, agent);
    if (!found) return h("td.none", MISSING);
    const about = `${agent.name}, ${label(row)}: ${found.about}`;
    const href = listAddress({ agent: agent.name, ...found.filters });
    const attributes = { href, title: about, "aria-label": about, "data-key": about };
    const link = h("a", { ...attributes, style: { "--share": found.share } }, found.text);
    return h("td", { "data-label": agent.name }, link);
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
      h("th", { scope: "row" }, label(row)),
      agents.map((agent) => cell(row, agent)),
    ),
  );
  const element = h(
    `table.heatmap.${tone}`,
    h("thead", h("tr", h("td"), agents.map(heading))),
    h("tbody", body),
  );
  gridKeys(
    [...element.tBodies[0].rows].map((row) => [...row.cells].slice(1).map((one) => one.firstElementChild)),
  );
  return h("div.scroll", element);
}

function heatmap(kind, rows, agents) {
  const tables = Math.ceil(agents.length / MOST_COLUMNS);
  const width = Math.ceil(agents.length / tables);
  const grids = (some) =>
    Array.from({ length: tables }, (_, index) =>
      grid(kind, some, agents.slice(index * width, (index + 1) * width)),
    );
  const rest = rows.slice(MOST_OPEN_ROWS);
  return [
    grids(rows.slice(0, MOST_OPEN_ROWS)),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), grids(rest)),
  ];
}

/** `by` is "fault" or "incident". A long table begins with the rows that were scored lowest. */
export function scoresCard(by, agents) {
  const groups = new Map(
    agents.map((agent) => [
      agent,
      new Map(agent.groups.filter((one) => one.by === by).map((one) => [one.name, one])),
    ]),
  );
  const rows = [...new Set([...groups.values()].flatMap((own) => [...own.keys()]))].sort();
  const isLong = rows.length > MOST_OPEN_ROWS;
  const total = (name) =>
    agents.reduce((sum, agent) => sum + (groups.get(agent).get(name)?.score.mean ?? 0), 0);
  const cellOf = (name, agent) => {
    const { score, episodes } = groups.get(agent).get(name) ?? {};
    if (!score) return null;
    const [mean, low, high] = [score.mean, score.low, score.high].map((value) => value.toFixed(2));
    const about = episodes > 1 ? `${mean} (${low} to ${high}) in ${count(episodes, "episode")}` : mean;
    return { share: score.mean, text: mean, about, filters: { [by]: name } };
  };
  if (!rows.length) return null;
  if (isLong) rows.sort((a, b) => total(a) - total(b));
  return card(
    `Score by ${by}`,
    hint(`The mean score${isLong ? ", the lowest first" : ""}. A cell leads to its episodes.`),
    heatmap({ tone: "info", label: by === "fault" ? words : String, cellOf }, rows, agents),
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
    heatmap({ tone: "bad", label: String, cellOf }, reasons, agents),
  );
}
