// What stays in sight on every tab: how the episode stands, its alerts and its steps.

import { h } from "../base/dom.js";
import { clock, day, moment, pairs } from "../base/format.js";
import { card, facts, hint, meter } from "../base/parts.js";
import { alertsList } from "../views/health.js";
import { stepLine } from "../views/steps.js";

/** The latest time that any result has shown. */
export function clockOf({ calls, state }) {
  const times = [calls.findLast((call) => call.clock)?.clock, state.status?.clock].filter(Boolean);
  return times.sort((a, b) => moment(a) - moment(b)).at(-1);
}

/** Whether it is a recording without alerts, which doesn't show that none was firing. */
function lacksAlerts({ status, outline: { tables } }) {
  const isRecording = !status.live && !status.capabilities.data_grows;
  return isRecording && tables.length > 0 && !tables.some((one) => one.name === "alerts");
}

export function standingView(session, exam) {
  const { episode, status, max_steps: most, done } = session.state;
  const now = clockOf(session);
  const steps = most && [`${episode.step} of ${most} `, meter(episode.step / most)];
  return [
    h("h1", status?.ticket ?? `Episode ${episode.number}`),
    episode.incident && h("span.hint", episode.incident, episode.seed && `, seed ${episode.seed}`),
    [most && (exam ? "exam" : "practice"), !session.playing && "following", done && "over"]
      .filter(Boolean)
      .map((word) => h("span.tag", word)),
    h(
      "div.end",
      facts(
        ["clock", now && h("time", `${day(now)} ${clock(now)} UTC`)],
        ["steps", steps],
        ["reward", status?.reward?.toFixed(2)],
      ),
    ),
  ];
}

export function alertsCard(session, { link, today }) {
  const { status, done } = session.state;
  const suppress = (alert) =>
    session.playing && !done && link("mark as noise", "suppress_alert", { alert: alert.id });
  const list = !status
    ? hint("Not seen yet.")
    : lacksAlerts(session.state)
      ? hint("The data has no alerts.")
      : alertsList(status.alerts, today, suppress);
  return card(
    `Alerts${status?.alerts.length ? ` (${status.alerts.length})` : ""}`,
    h("div.scroll", { tabindex: 0 }, list),
  );
}

const callLine = ({ tool, arguments: given }) =>
  h("span.step", h("span.step-call", h("strong", tool), " ", h("span.hint", pairs(given))));

/** Where nothing is graded, calls are not numbered, and the card is just a history. */
export function stepsCard({ results, isGraded }, current, open) {
  const item = (result, index) => {
    const attributes = {
      onclick: () => open(result),
      "aria-current": result === current && "step",
      "data-key": `step ${index}`,
    };
    return h(
      "li",
      h(
        "button.plain",
        attributes,
        (isGraded ? stepLine : callLine)(result),
        result.peeked && h("span.aside", "your own query"),
      ),
    );
  };
  return card(
    isGraded ? "Steps" : "History",
    results.length ? h("ol.steps.scroll", results.map(item)) : hint("None yet."),
  );
}
