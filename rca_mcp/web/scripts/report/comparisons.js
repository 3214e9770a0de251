// Agents paired by incident. That cancels the incidents' difficulty, and shows a gain that two intervals may hide.

import { h } from "../base/dom.js";
import { MISSING } from "../base/format.js";
import { badge } from "../base/icons.js";
import { card, hint, table } from "../base/parts.js";

const withSign = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const score = (value) => withSign(value, 3);
const points = (value) => `${withSign(value * 100, 0)}%`;

const change = (figure, format) => (comparison) => {
  const found = comparison.difference[figure];
  if (!found) return MISSING;
  return [
    h("strong", format(found.mean)),
    h("span.hint.bounds", `${format(found.low)} to ${format(found.high)}`),
  ];
};

function verdict({ difference: { score: gain } }) {
  if (gain.low > 0) return badge("right", "better");
  return gain.high < 0 ? badge("wrong", "worse") : badge("unknown", "can't tell");
}

export function comparisonsCard(comparisons) {
  if (!comparisons.length) return null;
  const columns = [
    ["Agent", (one) => [h("strong", one.agent), h("span.aside", `against ${one.against}`)], "agent"],
    ["Verdict", verdict, "tight"],
    ["Score", change("score", score), "tight"],
    ["Passed", change("pass_rate", points), "tight"],
    comparisons.some((one) => one.difference.safe_pass_rate) && [
      "Passed safely",
      change("safe_pass_rate", points),
      "tight",
    ],
    ["Won–lost", ({ difference: one }) => `${one.better}–${one.worse} of ${one.incidents}`, "tight"],
  ];
  return card(
    "Paired by incident",
    hint(
      "The mean difference on the incidents that both played, with its 95% interval. Go by this, and not by whether the intervals above overlap.",
      comparisons.length > 1 && " The verdicts are not corrected for comparing many agents.",
    ),
    table(columns.filter(Boolean), comparisons),
  );
}
