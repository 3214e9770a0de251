// The report: a summary and a list of episodes for each suite, and a page for each episode.

import { fill, h, keepingFocus } from "../base/dom.js";
import { pageData, route, topBar } from "../base/frame.js";
import { icon } from "../base/icons.js";
import { hint, options } from "../base/parts.js";
import { addressWith } from "./address.js";
import { episodeView } from "./episode.js";
import { faultsCard, reasonsCard } from "./heatmaps.js";
import { leaderboardCard } from "./leaderboard.js";
import { listCard, matching } from "./list.js";

const report = pageData();
report.episodes.forEach((episode, index) => (episode.index = index));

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

function summaryView({ agents }, episodes) {
  const warnings = report.warnings.map((warning) => h("p.problem.warn", icon("warning"), h("span", warning)));
  return [
    warnings,
    report.comparable.map((sentence) => hint(sentence)),
    leaderboardCard(agents),
    h("div.heatmaps", reasonsCard(agents, episodes, report.reasons), faultsCard(agents)),
  ];
}

route(async (address) => {
  const { hash } = location;
  const episode = report.episodes[parseInt(address.get("episode"))];
  const suite =
    report.suites.find((one) => one.name === (episode?.suite ?? address.get("suite"))) ?? report.suites[0];
  const episodes = report.episodes.filter((one) => one.suite === suite.name);
  const view = episode || address.get("view") === "episodes" ? "episodes" : "summary";
  let content;
  if (episode) content = await episodeView(episode, matching(episodes, address));
  else content = view === "episodes" ? listCard(episodes, address) : summaryView(suite, episodes);
  if (hash !== location.hash) return;
  keepingFocus(() => fill(document.body, topBar(null, navigation(suite, view)), h("main.page", content)));
  scrollTo(0, 0);
});
