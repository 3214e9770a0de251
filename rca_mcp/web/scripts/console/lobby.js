// The first page: start an episode to work by hand, or follow one.

import { fill, h, keepingFocus } from "../base/dom.js";
import { count } from "../base/format.js";
import { topBar } from "../base/frame.js";
import { card, hint, problem, table } from "../base/parts.js";
import { poll, post } from "./api.js";
import { text, valuesOf } from "./forms.js";
import { rememberId, rememberedId } from "./session.js";

const TICK_MS = 1000;

/** The smallest suite comes first, as the place to begin. Those of the lab, which are slow to open, come last. */
function incidentChoices(incidents) {
  const names = [...new Set(incidents.map((incident) => incident.suite))];
  const suites = names
    .map((name) => incidents.filter((one) => one.suite === name))
    .sort((a, b) => a[0].in_lab - b[0].in_lab || a.length - b.length);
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

function introduction({ graded, live, exam }) {
  if (live) return hint("The console pulls a stretch of time from your monitoring, and keeps it up to date.");
  if (!graded) return hint("Search its logs, metrics, traces and changes.");
  return [
    hint(
      "You get the tools that an agent gets, at the same cost in steps, so your score compares with an agent's.",
    ),
    exam &&
      h(
        "p",
        h("strong", "This is an exam, with one episode for everybody. "),
        "If an agent is working it, follow it instead: your calls would use its steps.",
      ),
  ];
}

/** The server's reply to a start. A lab incident has to be drawn first, and `status` says so meanwhile. */
async function start(choice, status, signal) {
  const began = performance.now();
  const elapsed = h("span", { "aria-hidden": "true" });
  const notice = h(
    "p.problem.info",
    { role: "status" },
    "Preparing the incident. This can take a minute.",
    elapsed,
  );
  const timer = setInterval(() => {
    fill(elapsed, `${Math.round((performance.now() - began) / 1000)} s`);
    if (!notice.isConnected) fill(status, notice);
  }, TICK_MS);
  let started;
  do started = await post("start", choice).catch((error) => ({ text: error.message }));
  while (started.pending && !signal.aborted);
  clearInterval(timer);
  return started;
}

function startCard(lobby, signal) {
  const { incidents } = lobby;
  const status = h("div");
  const button = h("button.primary", incidents.length ? "Start" : "Open the incident");
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    fill(status);
    const started = await start(valuesOf(event.target), status, signal);
    button.disabled = false;
    if (!started.episode_id) return fill(status, problem(started.text));
    rememberId(started.run, started.number, started.episode_id);
    if (!signal.aborted) location.hash = `play=${started.number}&run=${started.run}`;
  }
  const seed =
    lobby.takes_seed &&
    text("seed", "Seed", { inputmode: "numeric", pattern: "[0-9]*", placeholder: "optional", size: 10 });
  const range = lobby.live && [
    text("since", "Since (UTC)", { placeholder: "-2h", size: 18 }),
    text("until", "Until", { placeholder: "follow the present", size: 18 }),
  ];
  const choices = incidents.length > 0 && h("div.whole.incidents", incidentChoices(incidents));
  const form = h(
    "form.stack",
    { onsubmit },
    choices,
    h("div.start", h("div.fields", seed, range, button), status),
  );
  function offerSeed() {
    const chosen = incidents.find((one) => one.name === valuesOf(form).incident);
    if (seed && chosen) seed.hidden = seed.control.disabled = !chosen.seeded;
  }
  form.addEventListener("change", offerSeed);
  offerSeed();
  return card("Work an incident", introduction(lobby), form);
}

function episodesView({ run, episodes, total_episodes: total }) {
  if (!episodes.length)
    return hint(
      "No episode is open. One appears here when an agent starts it at ",
      h("code", new URL("mcp", location.href).href),
      ".",
    );
  const entry = ({ number, player }) => {
    const isOwn = player !== "an agent" && rememberedId(run, number);
    const [verb, label] = isOwn ? ["play", "Go back to"] : ["follow", "Follow"];
    const href = `#${verb}=${number}&run=${run}`;
    return h("a", { href, "data-key": `episode ${number}` }, `${label} episode ${number}`);
  };
  const steps = (one) => [
    one.max_steps && `${one.step} of ${one.max_steps}`,
    one.done && h("span.aside", "over"),
  ];
  const columns = [
    ["Episode", (one) => [entry(one), h("span.aside", one.incident)], "wide"],
    ["By", (one) => [one.player, one.abandoned && h("span.aside", "who has left")], "tight"],
    episodes.some((one) => one.max_steps) && ["Steps", steps, "number"],
  ];
  return [
    table(columns.filter(Boolean), episodes),
    total > episodes.length && hint(`These are the newest of ${count(total, "episode")}.`),
  ];
}

/** Takes over the page until `signal` aborts. */
export function showLobby(lobby, signal) {
  const list = h("div");
  const following = card("Follow an agent", hint("Watching changes nothing for it."), list);
  fill(
    document.body,
    topBar("#", h("h1.wide", "Console")),
    h("main.lobby", startCard(lobby, signal), following),
  );
  let drawn;
  function draw(state, view) {
    if (drawn !== (drawn = JSON.stringify(state))) keepingFocus(() => fill(list, view()));
  }
  async function refresh() {
    const now = await post("lobby");
    draw([now.run, now.episodes], () => episodesView(now));
  }
  // While the server is away, its episodes may be gone, so none is offered.
  poll(refresh, (error) => error && draw(error.message, () => problem(error.message)), signal);
}
