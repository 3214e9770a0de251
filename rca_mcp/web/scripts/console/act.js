// The forms that change something: diagnose, remediate and escalate.

import { fill, h } from "../base/dom.js";
import { card, hint, options } from "../base/parts.js";
import { choice, text, toolForm, wide } from "./forms.js";
import { knownFlags, knownShas } from "./knowledge.js";

const MOST_ORIGINS = 5;

const described = (entries) => Object.entries(entries).map(([name, about]) => [name, `${name}: ${about}`]);

/** A simulated incident takes only listed words. A recorded one keeps free text, so there they are suggestions. */
function word(live, name, label, list, attributes = {}) {
  if (live) return wide(choice(name, label, [["", ""], ...list], attributes));
  const id = `${name}-${label}`.replaceAll(" ", "-");
  return [wide(text(name, label, { list: id, ...attributes })), h("datalist", { id }, options(list))];
}

function originRows({ live, capabilities }, services, causes) {
  const [field, values] = Object.entries(capabilities.cohort_fields ?? {})[0] ?? [];
  const rows = h("div.origins");
  const add = h(
    "button",
    { type: "button", onclick: () => addRow().querySelector("[name]").focus() },
    "Add another origin",
  );
  function addRow() {
    const count = rows.childElementCount + 1;
    const suffix = count > 1 ? ` ${count}` : "";
    add.hidden = count === MOST_ORIGINS;
    return rows.appendChild(
      h(
        "div.fields",
        word(live, "service", `Origin${suffix}`, [...services, ["none", "none: a false alarm"]], {
          required: count === 1,
        }),
        word(live && !field, "root_cause", `Cause${suffix}`, described(causes)),
        text("commit", `Commit${suffix}`, { list: "commits", placeholder: "a sha, or none", size: 14 }),
        field && [
          wide(text("location", `Location${suffix}`, { placeholder: "path:function, a setting, or none" })),
          wide(text("affected", `Affected${suffix}`, { placeholder: `${field}=${values[0]}, or all` })),
        ],
      ),
    );
  }
  addRow();
  return h("div.whole", rows, add);
}

function diagnoseForm(asker, status, services, causes) {
  const victim = (name) =>
    h("label.check", h("input", { type: "checkbox", name: "blast_radius", value: name }), name);
  return toolForm(
    asker,
    "diagnose",
    "Record the diagnosis",
    originRows(status, services, causes),
    h(
      "fieldset.whole",
      h("legend", "Blast radius: the other services that suffered"),
      h("div.ticks", services.map(victim)),
    ),
    wide(text("propagation_path", "Chain, from cause to effect", { placeholder: "db -> api, api -> web" })),
    !status.live && text("remediation", "Recommended remedy", { placeholder: "rollback" }),
  );
}

/** Gives the element, and `update(results)` to offer the commits and flags that have been seen. */
export function actForms(asker, status, services, { causes, actions }) {
  const [commits, targets] = ["commits", "targets"].map((id) => h("datalist", { id }));
  const takesValues = "cohort_fields" in status.capabilities;
  const targetHint = takesValues ? "as the action says" : "a sha or a flag";
  const remediate = [
    word(status.live, "action", "Action", described(actions), { required: true }),
    choice("service", "On service", [["", "the diagnosed one"], ...services]),
    text("target", "Target", { list: "targets", placeholder: targetHint, size: 14 }),
    takesValues && text("value", "Value", { size: 8 }),
  ];
  const escalate = [
    word(status.teams.length > 0, "team", "Team", status.teams, { required: true }),
    wide(text("reason", "Reason", { required: true })),
  ];
  const stakes = status.live
    ? "Needless actions cost, and recovery counts only if it lasts."
    : "The data is recorded, so this only notes a recommendation.";
  const element = h(
    "div.stack",
    card(
      "Diagnose",
      hint("The last diagnosis counts, and wrong ones cost."),
      diagnoseForm(asker, status, services, causes),
    ),
    card("Remediate", hint(stakes), toolForm(asker, "remediate", "Carry it out", remediate)),
    card("Escalate", toolForm(asker, "escalate", "Hand it over", escalate)),
    commits,
    targets,
  );
  const update = (results) => {
    fill(commits, options([["none", "no commit is to blame"], ...knownShas(results)]));
    fill(targets, options([...knownFlags(results), ...knownShas(results)]));
  };
  return { element, update };
}
