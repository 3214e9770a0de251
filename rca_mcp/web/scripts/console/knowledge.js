// What the results so far add up to. A person remembers them as an agent does, and gets nothing more.

import { firstLine, moment, move, shortSha } from "../base/format.js";

const SHORTEST_SHA = 4;

const dataOf = (results, tool) =>
  results.filter((one) => one.tool === tool && !one.is_error).map((one) => one.data);

const distinct = (items, keyOf) => [
  ...new Map(items.map((item) => [JSON.stringify(keyOf(item)), item])).values(),
];

export function knownEdges(results) {
  const edges = dataOf(results, "check_dependencies").flatMap(
    ({ edges, service, callers, callees, infrastructure }) =>
      edges ?? [
        ...infrastructure.flatMap(({ name, shared_with }) =>
          [service, ...shared_with].map((caller) => ({ caller, callee: name, kind: "uses" })),
        ),
        ...callers.map(({ name }) => ({ caller: name, callee: service, kind: "calls" })),
        ...callees.map(({ name }) => ({ caller: service, callee: name, kind: "calls" })),
      ],
  );
  return distinct(edges, (edge) => [edge.caller, edge.callee]);
}

/** The arguments of the call that would show more of the graph, or null once all of it is known. */
export function restOfGraph(results) {
  const pages = dataOf(results, "check_dependencies").filter((data) => data.edges);
  if (pages.some((data) => !data.next_cursor)) return null;
  return pages.length ? { cursor: pages.at(-1).next_cursor } : {};
}

export const knownChanges = (results) => dataOf(results, "check_changes").flatMap((data) => data.changes);

const knownCommits = (results) => dataOf(results, "query_commits").flatMap((data) => data.commits);

/** Deploys, flag flips and actions, as charts mark them. An action is made at the clock of the call before it. */
export function knownMarkers(results) {
  const deploys = knownCommits(results).flatMap((commit) =>
    commit.deploys.map((one) => ({ ...one, kind: "deploy", label: "deploy" })),
  );
  const changes = knownChanges(results)
    .filter((change) => change.kind !== "event")
    .map((change) => ({
      ...change,
      label: change.flag ? `${change.flag} → ${change.new_value}` : `deploy ${change.version ?? ""}`,
    }));
  const timed = results.filter((one) => one.clock);
  const actions = timed.flatMap(({ data, clock }, index) =>
    data.executed ? [{ ts: timed[index - 1]?.clock ?? clock, kind: "action", label: move(data) }] : [],
  );
  const markers = [...deploys, ...changes, ...actions]
    .filter((one) => one.ts)
    .map((one) => ({ ...one, at: moment(one.ts) }));
  return distinct(markers, (one) => [one.at, one.kind, one.service, one.flag]).sort((a, b) => a.at - b.at);
}

/** `[sha, message]` for each commit that has been seen. */
export function knownShas(results) {
  const deployed = knownChanges(results).flatMap((change) =>
    (change.commits ?? []).map((sha) => [shortSha(sha), `deployed to ${change.service}`]),
  );
  const listed = knownCommits(results).map((commit) => [shortSha(commit.sha), firstLine(commit.message)]);
  const blamed = dataOf(results, "read_code")
    .flatMap((data) => data.blame ?? [])
    .map((run) => [shortSha(run.sha), run.subject]);
  return distinct([...deployed, ...blamed, ...listed], ([sha]) => sha);
}

/** `[version, service]` for each deploy that has been seen. */
export function knownVersions(results) {
  const deploys = knownChanges(results).filter((change) => change.version);
  return distinct(
    deploys.map((one) => [one.version, one.service]),
    (pair) => pair,
  );
}

/** The services that a commit, a version or a flag is known to have reached. */
export function servicesReached(results, target) {
  const isIt = (sha) => target.length >= SHORTEST_SHA && sha.startsWith(target.toLowerCase());
  const changes = knownChanges(results).filter(
    (change) => [change.flag, change.version].includes(target) || change.commits?.some(isIt),
  );
  const deploys = knownCommits(results).flatMap((commit) => (isIt(commit.sha) ? commit.deploys : []));
  return [...new Set([...changes, ...deploys].map((one) => one.service))].filter(Boolean);
}

export function diagnosedServices(results) {
  const suspects = dataOf(results, "diagnose").at(-1)?.suspects ?? [];
  return suspects.map((one) => one.service);
}

export const knownFlags = (results) => [
  ...new Set(
    knownChanges(results)
      .map((change) => change.flag)
      .filter(Boolean),
  ),
];
