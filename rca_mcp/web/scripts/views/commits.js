// The result of query_commits: the history, or diffs.

import { h } from "../base/dom.js";
import { clock, count, firstLine, shortSha } from "../base/format.js";
import { facts, hint, table } from "../base/parts.js";

const MOST_LISTED = 3;

/** Lines keep their + and -, so that colour is not the only sign. */
const LINE_KINDS = [
  [/^(diff |index |--- (a\/|\/dev\/null)|\+\+\+ (b\/|\/dev\/null))/, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

function some(items) {
  const rest = items.length - MOST_LISTED;
  return [...items.slice(0, MOST_LISTED), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

const deploys = (commit, today) => commit.deploys.map((one) => `${one.service} ${clock(one.ts, today)}`);

/** A file links to the code that runs now, where there is any. */
function filesView({ files, deploys: [deploy] }, { link, hasTool }) {
  const open = (path) => link(path, "read_code", { service: deploy?.service, path, blame: true });
  return files.map((path, index) => [index > 0 && ", ", hasTool("read_code") ? open(path) : path]);
}

function diffView(commit, context) {
  const { today } = context;
  const line = (text) =>
    h("span", { class: LINE_KINDS.find(([start]) => start.test(text))?.[1] }, `${text}\n`);
  const continued = commit.part > 1;
  const body = commit.message?.split("\n").slice(1).join("\n").trim();
  return h(
    "article.commit",
    h("h3", h("code", shortSha(commit.sha)), " ", continued ? "continued" : firstLine(commit.message)),
    !continued && body && h("p.message", body),
    !continued &&
      facts(
        ["author", commit.author],
        ["made", clock(commit.ts, today)],
        ["deployed", deploys(commit, today).join(", ") || "no deploy recorded"],
        ["files", commit.files.length > 0 && filesView(commit, context)],
        ["merged by", commit.merged_by && shortSha(commit.merged_by)],
        ["reverted by", commit.reverted_by && shortSha(commit.reverted_by)],
      ),
    commit.diff ? h("pre.diff", commit.diff.split("\n").map(line)) : hint("No diff is recorded."),
  );
}

/** Several diffs cost one step, for a person as for an agent. */
function historyView(data, { askButton, link, today }) {
  const chosen = new Set();
  const ask = askButton("Show the ticked diffs", "query_commits", () => ({ sha: [...chosen] }));
  const tick = ({ sha }) => {
    const onchange = ({ target }) => {
      chosen[target.checked ? "add" : "delete"](sha);
      ask.disabled = !chosen.size;
    };
    return h("input", { type: "checkbox", "aria-label": `Tick ${shortSha(sha)}`, onchange });
  };
  const columns = [
    [
      "Commit",
      ({ sha }) => [ask && tick({ sha }), h("code", link(shortSha(sha), "query_commits", { sha }))],
      "tight",
    ],
    ["Made", (row) => [clock(row.ts, today), h("span.aside", row.author)], "tight"],
    [
      "Message and files",
      (row) => [
        firstLine(row.message),
        h("code.aside", some(row.files).join(", ")),
        h("code.aside", row.matched_line),
      ],
      "wide",
    ],
    [
      "Deployed",
      (row) =>
        row.deploys.length
          ? some(deploys(row, today)).map((one) => h("div", one))
          : h("span.aside", "no deploy recorded"),
      "tight",
    ],
  ];
  if (ask) ask.disabled = true;
  return [
    h("div.row", hint(`${count(data.total, "commit")}, newest first.`), h("span.end", ask)),
    table(columns, data.commits),
  ];
}

export function commitsView(data, context) {
  if (!data.commits[0].part) return historyView(data, context);
  return data.commits.map((commit) => diffView(commit, context));
}
