// The form that records a diagnosis.

import { fill, h } from "../base/dom.js";
import { hint, options } from "../base/parts.js";
import { buttonForm, choice, sentOnlyByButton, text, wide } from "./forms.js";

const MOST_ORIGINS = 5;
const ORIGIN_FIELDS = ["service", "root_cause", "commit", "location", "affected"];

/** Where only listed words are taken, a choice. Otherwise free text, with the words as suggestions. */
export function word(isClosed, name, label, list, attributes = {}) {
  if (isClosed) return wide(choice(name, label, [["", ""], ...list], attributes));
  const id = `${name}-choices`;
  return [wide(text(name, label, { list: id, ...attributes })), h("datalist", { id }, options(list))];
}

export const described = (entries) =>
  entries.map(([name, about]) => [name, about ? `${name}: ${about}` : name]);

const controlOf = (row, name) => row.querySelector(`[name=${name}]`);
const valueOf = (row, name) => controlOf(row, name)?.value.trim() ?? "";
const isFilled = (row) => ORIGIN_FIELDS.some((name) => valueOf(row, name));

function originFields({ capabilities }, services, outline) {
  const [field, values] = Object.entries(capabilities.cohort_fields ?? {})[0] ?? [];
  const causes = described(Object.entries(outline.causes));
  const hasTable = (name) => outline.tables.some((one) => one.name === name);
  const example = field ? `${field}=${values[0]}, or all` : "pod=web-1, or all";
  return [
    word(capabilities.checks_answers, "service", "Origin", [...services, ["none", "none: a false alarm"]]),
    word(outline.causes_are_closed && causes.length > 0, "root_cause", "Cause", causes),
    hasTable("commits") &&
      text("commit", "Commit", { list: "commits", placeholder: "a sha, or none", size: 14 }),
    hasTable("code_versions") && [
      wide(text("location", "Location or setting", { placeholder: "path:function" })),
      wide(text("affected", "Affected", { placeholder: example })),
    ],
  ];
}

/** A further row is ignored while it is blank, and needs its origin once it has anything else. */
function originRows(makeFields) {
  const rows = h("div.origins");
  const add = h(
    "button",
    { type: "button", onclick: () => controlOf(addRow(), "service").focus() },
    "Add another origin",
  );
  function check() {
    [...rows.children].forEach((row, index) => {
      row.ariaLabel = `Origin ${index + 1}`;
      controlOf(row, "service").required = index === 0 || isFilled(row);
    });
    add.hidden = rows.childElementCount === MOST_ORIGINS;
  }
  function addRow() {
    const onclick = () => {
      row.remove();
      check();
      add.focus();
    };
    const remove = rows.hasChildNodes() && h("button", { type: "button", onclick }, "Remove");
    const row = rows.appendChild(h("div.fields", { role: "group", oninput: check }, makeFields(), remove));
    check();
    return row;
  }
  addRow();
  return { element: h("div.whole", rows, add), filled: () => [...rows.children].filter(isFilled) };
}

/** Several origins go as parallel lists. A blank keeps its place, so that no value moves to another origin. */
function argumentsOf(form, rows) {
  const entered = new FormData(form);
  const lists = ORIGIN_FIELDS.map((name) => [name, rows.map((row) => valueOf(row, name))]);
  const given = lists.filter(([, values]) => values.some(Boolean));
  const victims = entered.getAll("blast_radius");
  return {
    ...Object.fromEntries(given.map(([name, values]) => [name, values.length > 1 ? values : values[0]])),
    blast_radius: victims.length ? victims : null,
    propagation_path: entered.get("propagation_path").trim().replaceAll("→", "->"),
    remediation: entered.get("remediation")?.trim(),
  };
}

/** An empty Commit is graded as no answer, which differs from the answer "none". So the form asks which is meant. */
function commitQuestion(blanks, record) {
  const answer = (value) => () => {
    blanks.forEach((control) => (control.value = value));
    record();
  };
  return h(
    "div.problem.info.row",
    { role: "alert" },
    "Commit is empty. Type a sha, or choose:",
    h("button", { type: "button", onclick: answer("none") }, "No commit is to blame"),
    h("button", { type: "button", onclick: answer("") }, "I don't know the commit"),
  );
}

export function diagnoseForm(status, services, outline, { ask, costTag, isGraded }) {
  const origins = originRows(() => originFields(status, services, outline));
  const question = h("div.whole");
  const victim = (name) =>
    h("label.check", h("input", { type: "checkbox", name: "blast_radius", value: name }), name);
  function record() {
    fill(question);
    if (form.reportValidity()) ask("diagnose", argumentsOf(form, origins.filled()));
  }
  function send() {
    const blamed = origins.filled().filter((row) => valueOf(row, "service") !== "none");
    const blanks = blamed.map((row) => controlOf(row, "commit")).filter((one) => one && !one.value.trim());
    if (!isGraded || !blanks.length) return record();
    fill(question, commitQuestion(blanks, record));
    blanks[0].focus();
  }
  const form = buttonForm(
    "Record the diagnosis",
    costTag(),
    send,
    origins.element,
    h(
      "fieldset.whole",
      h("legend", "Blast radius: the other services that suffered"),
      h("div.ticks", services.map(victim)),
    ),
    wide(text("propagation_path", "Chain, from cause to effect", { placeholder: "db -> api -> web" })),
    !status.live && text("remediation", "Recommended remedy", { placeholder: "rollback" }),
  );
  form.append(question);
  form.addEventListener("input", () => fill(question));
  const stakes = isGraded ? "The last diagnosis counts, and wrong ones cost." : "A later one replaces it.";
  return [hint(stakes), sentOnlyByButton(form)];
}
