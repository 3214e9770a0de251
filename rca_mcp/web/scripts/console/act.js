// The forms that change something: diagnose, remediate and escalate.

import { fill, h } from "../base/dom.js";
import { card, hint, options } from "../base/parts.js";
import { diagnoseForm, word } from "./diagnose.js";
import { buttonForm, sentOnlyByButton, text, valuesOf, wide } from "./forms.js";
import { knownShas } from "./knowledge.js";
import { remediateForm } from "./remediate.js";

function escalateForm({ teams }, { ask, costTag }) {
  const send = (form) => ask("escalate", valuesOf(form));
  const team = word(teams.length > 0, "team", "Team", teams, { required: true });
  return sentOnlyByButton(
    buttonForm("Hand it over", costTag(), send, team, wide(text("reason", "Reason", { required: true }))),
  );
}

/** Gives the element, and `update(results)` to offer the commits and flags that have been seen. */
export function actForms(status, outline, context) {
  const services = status.services.map((service) => service.name).sort();
  const commits = h("datalist", { id: "commits" });
  const remediate = remediateForm(status, outline, context);
  const stakes = status.live
    ? "Needless actions cost, and recovery counts only if it lasts."
    : "This only notes a recommendation. Nothing is carried out.";
  // A running system with no other team on call refuses every escalation.
  const mayEscalate = !status.live || status.teams.length > 0;
  const element = h(
    "div.stack",
    card("Diagnose", diagnoseForm(status, services, outline, context)),
    card("Remediate", hint(stakes), remediate.element),
    mayEscalate && card("Escalate", escalateForm(status, context)),
    commits,
  );
  function update(results) {
    fill(commits, options([["none", "no commit is to blame"], ...knownShas(results)]));
    remediate.update(results);
  }
  return { element, update };
}
