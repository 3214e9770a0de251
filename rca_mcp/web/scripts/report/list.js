// The episodes, filtered and a page at a time.

import { h } from "../base/dom.js";
import { MISSING, count, words } from "../base/format.js";
import { badge } from "../base/icons.js";
import { card, hint, labelled, options, table } from "../base/parts.js";
import { addressWith } from "./address.js";

const PAGE_SIZE = 50;

const UNSAFE = "Passed, but not safely";

const isUnsafePass = (episode) => episode.passed && episode.safe_pass === false;

const outcomes = (episode) => [
  episode.passed ? "Passed" : "Failed",
  ...(isUnsafePass(episode) ? [UNSAFE] : []),
  ...episode.reasons,
  episode.interruption?.reason,
];

/** The episode's harmful and needless actions in words. Empty if it has none. */
export const missteps = ({ harmful_actions: harmful, needless_actions: needless }) =>
  [harmful && count(harmful, "harmful action"), needless && count(needless, "needless action")].filter(
    Boolean,
  );

function why(episode) {
  const [first, ...rest] = isUnsafePass(episode) ? [UNSAFE, ...missteps(episode)] : episode.reasons;
  return first && [first, h("span.aside", rest.join(" · "))];
}

/** Each filter: its parameter, its label, and the values that an episode has for it. */
const FILTERS = [
  ["agent", "Agent", (episode) => [episode.agent]],
  ["incident", "Incident", (episode) => [episode.incident]],
  ["fault", "Fault", (episode) => [episode.fault]],
  ["reason", "Outcome", outcomes],
];

export function matching(episodes, address) {
  const active = FILTERS.filter(([name]) => address.has(name));
  return episodes.filter((episode) =>
    active.every(([name, , valuesOf]) => valuesOf(episode).includes(address.get(name))),
  );
}

export const titleOf = ({ incident, seed, attempt }) =>
  [incident, seed !== null && `seed ${seed}`, attempt > 1 && `attempt ${attempt}`].filter(Boolean).join(", ");

function filterField([name, label, valuesOf], episodes, address) {
  const onchange = ({ target }) => (location.hash = addressWith({ [name]: target.value, page: null }));
  // A shared address may name a value that this report lacks.
  const values = [...new Set([...episodes.flatMap(valuesOf), address.get(name)])].filter(Boolean).sort();
  if (!values.length) return null;
  const select = h("select", { onchange, "data-key": name }, options([["", "any"], ...values]));
  select.value = address.get(name) ?? "";
  return labelled(label, select);
}

function pager(page, total) {
  const step = (label, to) =>
    to >= 0 &&
    to * PAGE_SIZE < total &&
    h("a", { href: addressWith({ page: to }), "data-key": label }, label);
  const range =
    total > PAGE_SIZE ? `${page * PAGE_SIZE + 1}–${Math.min(total, (page + 1) * PAGE_SIZE)} of ` : "";
  return h(
    "div.row.end",
    step("Previous", page - 1),
    hint(range, count(total, "episode")),
    step("Next", page + 1),
  );
}

export function listCard(episodes, address) {
  const found = matching(episodes, address);
  const page = Math.max(
    0,
    Math.min(parseInt(address.get("page")) || 0, Math.ceil(found.length / PAGE_SIZE) - 1),
  );
  const columns = [
    [
      "Episode",
      (one) =>
        h("a", { href: addressWith({ episode: one.id }), "data-key": `episode ${one.id}` }, titleOf(one)),
      "agent",
    ],
    ["Agent", (one) => one.agent, "name"],
    episodes.some((one) => one.fault) && ["Fault", (one) => words(one.fault ?? MISSING), "name"],
    ["Score", (one) => one.score.toFixed(2), "number"],
    ["Steps", (one) => one.steps, "number"],
    ["Result", (one) => badge(one.passed ? "passed" : "failed"), "tight"],
    ["Why", why, "why"],
  ];
  const filters = FILTERS.map((filter) => filterField(filter, episodes, address));
  return card(
    "Episodes",
    h("div.fields", filters, pager(page, found.length)),
    table(columns.filter(Boolean), found.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)),
  );
}
