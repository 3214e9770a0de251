// The form that carries out an action. It always names the service, so the server never has to guess one.

import { fill, h } from "../base/dom.js";
import { options } from "../base/parts.js";
import { described, word } from "./diagnose.js";
import { buttonForm, choice, offer, sentOnlyByButton, text, valuesOf } from "./forms.js";
import { diagnosedServices, knownFlags, knownShas, knownVersions, servicesReached } from "./knowledge.js";

const HINTS = {
  commit: "a sha",
  flag: "a flag",
  deploy: "a version or sha",
  setting: "dotted.name",
  job: "a job",
  place: "an instance or zone",
  switch: "on or off",
  text: "its new value",
  instances: "how many",
  percent: "percent",
  minutes: "minutes",
};

function targetsOf(kind, results, { instance = [], zone = [] }) {
  if (kind === "place") return [...instance, ...zone];
  if (kind === "deploy") return knownVersions(results);
  return kind === "flag" ? knownFlags(results) : kind === "commit" ? knownShas(results) : [];
}

/** The one service that the target and the diagnosis point to, or "". */
function likelyService(able, reached, diagnosed) {
  const sets = [
    diagnosed.filter((name) => reached.includes(name)),
    reached.length ? reached : diagnosed,
    able,
  ];
  const fitting = sets.map((names) => [...new Set(names)].filter((name) => able.includes(name)));
  return fitting.find((names) => names.length === 1)?.[0] ?? "";
}

function effectOf(entry, { service, target }, reached, diagnosed) {
  if (entry.target === "place" && target) return `This will act on ${target}.`;
  if (entry.service === "none") return entry.value === "minutes" ? "" : "This will act on the whole system.";
  if (!service && entry.service === "required") return "Choose the service to act on.";
  if (!service)
    return `This will deploy every service that the commit touches${reached.length ? `: ${reached.join(", ")}` : ""}.`;
  return [
    `This will act on ${service}.`,
    reached.length > 0 && !reached.includes(service) && ` The target reached only ${reached.join(", ")}.`,
    diagnosed.length > 0 && !diagnosed.includes(service) && ` Your diagnosis names ${diagnosed.join(", ")}.`,
  ];
}

/** Gives the form, and `update(results)` to take in the diagnosis and the changes that have been seen. */
export function remediateForm({ live, services, capabilities }, outline, { ask, costTag }) {
  const fields = capabilities.cohort_fields ?? {};
  const actions = new Map(Object.entries(outline.actions));
  const [effect, targets] = [h("p.whole.effect", { role: "status" }), h("datalist", { id: "targets" })];
  const form = buttonForm(
    live ? "Carry it out" : "Note the recommendation",
    costTag(),
    () => ask("remediate", valuesOf(form)),
    word(live, "action", "Action", described([...actions].map(([name, one]) => [name, one.about])), {
      required: true,
    }),
    text("target", "Target", { list: "targets", size: 16 }),
    outline.declares_arguments && text("value", "Value", { size: 10 }),
    choice("service", "On service", [["", "not named"], ...services.map((one) => one.name).sort()]),
  );
  form.append(effect, targets);
  const { action, target, value, service } = form.elements;
  let results = [];
  let isChosenByHand = false;

  function enable(control, isUsed, isRequired, placeholder = "") {
    Object.assign(control, { disabled: !isUsed, required: isRequired, placeholder });
    control.closest("label").hidden = !isUsed;
  }
  function adapt() {
    const entry = actions.get(action.value);
    fill(targets, options(targetsOf(entry?.target ?? "commit", results, fields)));
    if (!live) return;
    if (!entry) return fill(effect);
    enable(
      target,
      entry.target,
      outline.declares_arguments && !entry.target_is_optional,
      HINTS[entry.target],
    );
    if (value) enable(value, entry.value, entry.value !== "minutes", HINTS[entry.value]);
    const isPlace = entry.target === "place" && target.value.trim();
    enable(service, entry.service !== "none" && !isPlace, entry.service === "required");
    const fits = ({ kind }) => !entry.applies_to.length || !kind || entry.applies_to.includes(kind);
    const able = services
      .filter(fits)
      .map((one) => one.name)
      .sort();
    const blank = entry.service === "optional" ? "all that it touches" : "";
    offer(service, [["", blank], ...able, ...((entry.target === "setting" && fields.instance) || [])]);
    const reached = entry.target ? servicesReached(results, target.value.trim()) : [];
    const diagnosed = diagnosedServices(results);
    if (!isChosenByHand)
      service.value = entry.service === "required" ? likelyService(able, reached, diagnosed) : "";
    fill(effect, effectOf(entry, valuesOf(form), reached, diagnosed));
  }

  form.addEventListener("input", (event) => {
    if (event.target === service) isChosenByHand = Boolean(service.value);
    adapt();
  });
  function update(seen) {
    results = seen;
    adapt();
  }
  return { element: sentOnlyByButton(form), update };
}
