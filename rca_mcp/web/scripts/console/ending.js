// The last tab: the way to end an episode, and then its grade.

import { h } from "../base/dom.js";
import { card, hint } from "../base/parts.js";
import { componentsCard, reviewView, verdictView } from "../views/review.js";

export function endingView({ state, calls, playing }, ask) {
  if (state.review)
    return reviewView(
      state.review,
      calls,
      "This is a practice score, since step rewards hint at the answer.",
    );
  if (state.grade)
    return [
      verdictView(state.grade, [], "This is an exam, so the answer is not shown."),
      componentsCard(state.grade),
    ];
  if (state.max_steps === null) return hint("This incident has no answer key.");
  if (!playing) return card("Grade", hint("The episode has not been graded yet."));
  const diagnosed = calls.some((call) => call.tool === "diagnose" && !call.is_error);
  return card(
    "Grade",
    h(
      "p",
      "Grading ends the episode, and costs no step. ",
      !diagnosed && h("strong", "You have not recorded a diagnosis."),
    ),
    h("div.row", h("button.primary", { onclick: () => ask("grade", {}) }, "End and grade")),
  );
}
