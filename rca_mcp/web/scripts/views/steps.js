// An episode's calls, and the reward that they earned.

import { h } from "../base/dom.js";
import { move, pairs, signed } from "../base/format.js";
import { badge } from "../base/icons.js";
import { lineChart, multiples } from "./chart.js";

const MOST_TICKS = 10;

/** One call in a line. `verdict`, what an action really did, is known only to a report. */
export function stepLine({ step, tool, arguments: given, is_error, reward, verdict }) {
  return h(
    "span.step",
    h("span.step-number", { title: step ? `Step ${step}` : "Cost no step" }, step ?? "·"),
    h("span.step-call", h("strong", tool), " ", h("span.hint", pairs(given))),
    is_error && badge("failed", "refused"),
    verdict && badge(verdict),
    Boolean(reward) && h(`span.reward.${reward > 0 ? "good" : "bad"}`, signed(reward)),
  );
}

/** The sum of the rewards after each step. What grading pays stands one place after the last step. */
export function rewardChart(calls) {
  const points = [[0, 0]];
  const markers = [];
  for (const call of calls.filter((one) => one.step || one.reward)) {
    const [at, sum] = points.at(-1);
    points.push([at + 1, sum + call.reward]);
    if (call.tool === "remediate" || call.tool === "escalate")
      markers.push({ at: at + 1, kind: "action", label: move(call.arguments) });
  }
  const steps = calls.filter((call) => call.step).length;
  const ticks = multiples(Math.max(1, Math.ceil(steps / MOST_TICKS)), 0, steps).map((at) => [at, at]);
  const name = (at) => (at > steps ? "grade" : `step ${at}`);
  const label = `Reward over ${steps} steps, ending at ${points.at(-1)[1].toFixed(2)}`;
  return [
    lineChart({ label, points, ticks, name, markers, reach: 1, stairs: true }),
    h(
      "ul.legend",
      h("li", "The sum so far, by step. It ends at the score."),
      markers.length > 0 && h("li", badge("action", ""), "an action"),
    ),
  ];
}
