// The post-mortem page. Its data is web/postmortem/document.py's, which has the sentences ready.

import { fill, h } from "../base/dom.js";
import { pageData, topBar } from "../base/frame.js";
import { card, hint } from "../base/parts.js";
import { chainView } from "../views/chain.js";
import { suspectsCard, timelineCard } from "./evidence.js";
import { chartsCard, impactCard } from "./impact.js";

const postmortem = pageData();

function summaryCard({ summary }) {
  const facts = summary.map(({ label, text }) => h("div", h("dt", label), h("dd", text)));
  return card("Summary", h("dl.summary", facts));
}

function spreadCard({ origins, victims, path }) {
  const chain = () => chainView({ origins: origins.map((service) => ({ service })), victims, path });
  return path.length > 0 && card("How it spread", chain());
}

function listCard(title, items) {
  const lines = items.map((item) => h("li", item));
  return items.length > 0 && card(title, h("ul.bullets", lines));
}

document.title = postmortem.title;
fill(
  document.body,
  topBar(null, h("span.wide.hint", "Post-mortem")),
  h(
    "main.page",
    h("header", h("h1.title", postmortem.title), hint(postmortem.scope)),
    summaryCard(postmortem),
    impactCard(postmortem),
    chartsCard(postmortem),
    spreadCard(postmortem),
    timelineCard(postmortem),
    suspectsCard("Suspect services", postmortem.services, postmortem.day),
    suspectsCard("Suspect commits", postmortem.commits, postmortem.day),
    listCard("Alerts that look like noise", postmortem.noise),
    listCard("Limits", postmortem.limits),
  ),
);
