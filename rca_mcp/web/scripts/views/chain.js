// A failure chain on the dependency graph, with where an agent looked and whom it blamed.

import { graphView } from "./graph.js";

const ORIGIN = { shape: "origin", tone: "bad", label: "origin" };
const VICTIM = { shape: "warning", tone: "warn", label: "suffered" };
const BYSTANDER = { shape: "dot", tone: "quiet", label: "not in the chain" };
const LOOKED = { shape: "eye", tone: "info", label: "looked at" };
const BLAMED = { shape: "pin", tone: "info", label: "blamed" };

const fold = (name) => name.toLowerCase();

/** The name under which each name is drawn: graders ignore case, and take an origin's aliases for it. */
function spellings(origins, edges) {
  const known = new Map(edges.flat().map((name) => [fold(name), name]));
  const spell = (name) => known.get(fold(name)) ?? known.set(fold(name), name).get(fold(name));
  for (const { service, aliases = [] } of origins) {
    const drawn = spell([service, ...aliases].find((name) => known.has(fold(name))) ?? service);
    for (const name of [service, ...aliases]) if (!known.has(fold(name))) known.set(fold(name), drawn);
  }
  return spell;
}

/** `path` is hops from cause to effect, and `edges` are `[caller, callee]`. */
export function chainView({ origins, victims, path, edges = [], lookedAt = [], blamed = [] }) {
  const spell = spellings(origins, edges);
  const setOf = (names) => new Set(names.filter((name) => name !== "none").map(spell));
  const hops = path.map((hop) => ({ from: spell(hop.to), to: spell(hop.from), kind: "chain" }));
  const isHop = (from, to) =>
    hops.some((hop) => [from, to].includes(hop.from) && [from, to].includes(hop.to));
  const calls = edges
    .filter(([from, to]) => !isHop(from, to))
    .map(([from, to]) => ({ from, to, kind: "calls" }));
  const members = new Map([
    [ORIGIN, setOf(origins.map((origin) => origin.service))],
    [VICTIM, setOf([...victims, ...path.flatMap((hop) => [hop.from, hop.to])])],
    [LOOKED, setOf(lookedAt)],
    [BLAMED, setOf(blamed)],
  ]);
  const involved = new Set([...members.values()].flatMap((names) => [...names]));
  const nodes = [...new Set([...involved, ...edges.flat()])].map((name) => {
    const role = [ORIGIN, VICTIM].find((one) => members.get(one).has(name)) ?? BYSTANDER;
    const marks = [LOOKED, BLAMED].filter((one) => members.get(one).has(name));
    const about = [role, ...marks].map((one) => one.label).join(", ");
    return { ...role, name, about, marks: marks.map((one) => one.shape), matters: involved.has(name) };
  });
  const legend = [...members.keys()].filter((one) => members.get(one).size);
  legend.push({ kind: "chain", label: "failure spread" }, { kind: "calls", label: "depends on" });
  return graphView({ nodes, edges: [...calls, ...hops], legend });
}
