// The report: a summary and a list of episodes for each suite, and a page for each episode.

import { fill, h } from "../base/dom.js";
import { pageData, route, topBar } from "../base/frame.js";
import { icon } from "../base/icons.js";
import { card, hint, options } from "../base/parts.js";
import { addressWith, listAddress } from "./address.js";
import { comparisonsCard } from "./comparisons.js";
import { episodeView } from "./episode.js";
import { reasonsCard, scoresCard } from "./heatmaps.js";
import { changeView } from "./keys.js";
import { leaderboardCard, partsCard } from "./leaderboard.js";
import { listCard, matching } from "./list.js";

const report = pageData();

function navigation(suite, view) {
  const onchange = ({ target }) => (location.hash = new URLSearchParams({ suite: target.value, view }));
  const suites = h(
    "select",
    { onchange, "aria-label": "Suite", "data-key": "suite" },
    options(report.suites.map((one) => one.name)),
  );
  suites.value = suite.name;
  const tab = (name, label) =>
    h(
      "a",
      {
        href: addressWith({ view: name, episode: null }),
        "aria-current": name === view && "page",
        "data-key": name,
      },
      label,
    );
  return [
    h("h1", "Report"),
    report.suites.length > 1 ? suites : h("span.tag", suite.name),
    h("nav.wide", tab("summary", "Summary"), tab("episodes", "Episodes")),
  ];
}

const warning = (...parts) => h("p.problem.warn", icon("warning"), h("span", parts));

function runProblem({ agent, text, outcome }) {
  const link = outcome && h("a", { href: listAddress({ agent, reason: outcome }) }, "See them.");
  return warning(h("strong", agent), ": ", text, " ", link);
}

function summaryView({ agents, comparisons, problems }, episodes) {
  return [
    report.warnings.map((text) => warning(text)),
    problems.map(runProblem),
    report.comparable.map((sentence) => hint(sentence)),
    leaderboardCard(agents),
    comparisonsCard(comparisons),
    partsCard(agents),
    h(
      "div.heatmaps",
      reasonsCard(agents, episodes, report.reasons),
      scoresCard("fault", agents),
      scoresCard("incident", agents),
    ),
  ];
}

function notFound(what) {
  return card(
    "Not found",
    hint(`This report has no such ${what}. The address may be from a report on other runs.`),
    h("a", { href: "#view=episodes" }, "See the episodes that it has"),
  );
}

route(async (address) => {
  const { hash } = location;
  const episode = report.episodes.find((one) => one.id === address.get("episode"));
  const wanted = episode?.suite ?? address.get("suite");
  const suite = report.suites.find((one) => one.name === wanted) ?? report.suites[0];
  const episodes = report.episodes.filter((one) => one.suite === suite.name);
  const view = address.has("episode") || address.get("view") === "episodes" ? "episodes" : "summary";
  let content;
  if (episode) content = await episodeView(episode, matching(episodes, address));
  else if (address.has("episode")) content = notFound("episode");
  else if (wanted && wanted !== suite.name) content = notFound("suite");
  else content = view === "episodes" ? listCard(episodes, address) : summaryView(suite, episodes);
  if (hash !== location.hash) return;
  changeView(() => fill(document.body, topBar(null, navigation(suite, view)), h("main.page", content)));
});
