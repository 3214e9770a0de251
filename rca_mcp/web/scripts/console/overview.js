// The first tab: the briefing, and the services on the dependency graph as far as it is known.

import { fill, h } from "../base/dom.js";
import { clock, number } from "../base/format.js";
import { badge } from "../base/icons.js";
import { card, caution, disclosure, facts, hint } from "../base/parts.js";
import { GAUGES, healthGraph, servicesTable } from "../views/health.js";
import { knownEdges, restOfGraph } from "./knowledge.js";
import { TABS } from "./tabs.js";

const QUERIES = [
  ...TABS.filter((tab) => tab.fields && !tab.needsQuery).map((tab) => [tab.name, tab.tools[0], tab.isTimed]),
  ["Neighbours", "check_dependencies", false],
];

function serviceBar(service, { askButton, hasTool, range }) {
  if (!service) return hint("Select a service for its readings and its edges.");
  const readings = GAUGES.map(([gauge, name]) => [name, service[gauge] !== null && number(service[gauge])]);
  return [
    h(
      "div.row",
      h("strong", service.name),
      h("span.hint", service.kind),
      badge(service.status),
      facts(...readings),
    ),
    h(
      "div.row",
      QUERIES.filter(([, tool]) => hasTool(tool)).map(([label, tool, isTimed]) =>
        askButton(label, tool, () => ({ service: service.name, ...(isTimed && range()) })),
      ),
    ),
  ];
}

function briefingCard(status, { isGraded }) {
  const task = () => h("p.prose", status.task);
  return h(
    "section.card",
    { "aria-label": "Briefing" },
    h("p.lead", status.summary),
    isGraded && (status.step ? disclosure("Your task", task) : h("p.prose.hint", status.task)),
    status.warnings?.map(caution),
  );
}

/** `graphState` outlives the drawing. */
export function overviewView(session, context, graphState) {
  const { status } = session.state;
  const services = status?.services ?? [];
  const [edges, rest] = [knownEdges(session.seen), restOfGraph(session.seen)];
  const bar = h("div.service-bar");
  const onSelect = (name) =>
    fill(
      bar,
      serviceBar(
        services.find((one) => one.name === name),
        context,
      ),
    );
  const unknown = edges.length
    ? "Only some of the dependencies are known."
    : "The dependencies are not known yet.";
  const readings = disclosure("Readings of all services", () => servicesTable(services));
  readings.open = Boolean(graphState.showsReadings);
  readings.addEventListener("toggle", () => (graphState.showsReadings = readings.open));
  const isOld = status && status.step < session.calls.filter((call) => call.step).length;
  return [
    status
      ? briefingCard(status, context)
      : card("Briefing", hint("The agent has not asked for the status, so there is none to show.")),
    card(
      "Services",
      isOld && hint(`Health and alerts are as the agent last saw them, at ${clock(status.clock)}.`),
      rest &&
        h(
          "div.row",
          hint(unknown),
          context.askButton("Map dependencies", "check_dependencies", () => rest),
        ),
      healthGraph(services, edges, graphState, onSelect),
      bar,
      readings,
    ),
  ];
}
