// The first page: start an episode to work by hand, or follow one.

import { fill, h, keepingFocus } from "../base/dom.js";
import { count } from "../base/format.js";
import { topBar } from "../base/frame.js";
import { card, hint, problem, table } from "../base/parts.js";
import { poll, post } from "./api.js";
import { text, valuesOf } from "./forms.js";
import { rememberId, rememberedId } from "./session.js";

const SLOW_MS = 2000;

/** The smallest suite comes first, as the place to begin. */
function incidentChoices(incidents) {
  const names = [...new Set(incidents.map((incident) => incident.suite))];
  const suites = names
    .map((name) => incidents.filter((one) => one.suite === name))
    .sort((a, b) => a.length - b.length);
  const option = (incident) =>
    h(
      "label.incident",
      h("input", {
        type: "radio",
        name: "incident",
        value: incident.name,
        checked: incident === suites[0][0],
      }),
      h("strong", incident.name),
      h("span.hint", incident.description),
    );
  return suites.map((suite) =>
    h("fieldset.whole", h("legend", suite[0].suite ?? "offered"), suite.map(option)),
  );
}

function startCard({ incidents, takes_seed: takesSeed, exam }) {
  const trouble = h("div");
  const button = h("button.primary", incidents.length ? "Start" : "Open the incident");
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    const choice = valuesOf(event.target);
    const slow = setTimeout(() => fill(trouble, hint("Preparing the incident. This can take a minute.")), SLOW_MS);
    let started;
    do started = await post("start", choice).catch((error) => ({ text: error.message }));
    while (started.pending && button.isConnected);
    clearTimeout(slow);
    button.disabled = false;
    if (!started.episode_id) return fill(trouble, problem(started.text));
    rememberId(started.number, started.episode_id);
    location.hash = `play=${started.number}`;
  }
  const seed =
    takesSeed &&
    text("seed", "Seed", { inputmode: "numeric", pattern: "[0-9]*", placeholder: "optional", size: 10 });
  return card(
    "Work an incident",
    hint(
      "You get the tools that an agent gets, at the same cost in steps, so your score compares with an agent's.",
    ),
    exam &&
      h(
        "p",
        h("strong", "This is an exam, with one episode for everybody. "),
        "If an agent is working it, follow it instead: your calls would use its steps.",
      ),
    h(
      "form.fields",
      { onsubmit },
      incidents.length > 0 && h("div.whole.incidents", incidentChoices(incidents)),
      seed,
      button,
    ),
    trouble,
  );
}

function episodesView({ episodes, total_episodes: total }) {
  if (!episodes.length)
    return hint(
      "No episode is open. One appears here when an agent starts it at ",
      h("code", new URL("mcp", location.href).href),
      ".",
    );
  const entry = ({ number, by_hand: byHand }) => {
    const [verb, label] = byHand && rememberedId(number) ? ["play", "Go back to"] : ["follow", "Follow"];
    return h(
      "a",
      { href: `#${verb}=${number}`, "data-key": `episode ${number}` },
      `${label} episode ${number}`,
    );
  };
  const columns = [
    ["Episode", (one) => [entry(one), h("span.aside", one.incident)], "wide"],
    ["By", (one) => (one.by_hand ? "a person" : "an agent"), "tight"],
    [
      "Steps",
      (one) => [
        one.max_steps ? `${one.step} of ${one.max_steps}` : one.step,
        one.done && h("span.aside", "over"),
      ],
      "number",
    ],
  ];
  return [
    table(columns, episodes),
    total > episodes.length && hint(`These are the newest of ${count(total, "episode")}.`),
  ];
}

/** Takes over the page until `signal` aborts. */
export function showLobby(lobby, signal) {
  const [list, trouble] = [h("div"), h("div")];
  const following = card("Follow an agent", hint("Watching costs it no steps."), trouble, list);
  fill(document.body, topBar("#", h("h1.wide", "Console")), h("main.lobby", startCard(lobby), following));
  let drawn;
  async function refresh() {
    const now = await post("lobby");
    if (drawn !== (drawn = JSON.stringify(now.episodes))) keepingFocus(() => fill(list, episodesView(now)));
  }
  poll(refresh, (error) => fill(trouble, error && problem(error.message)), signal);
}
