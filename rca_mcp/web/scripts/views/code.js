// The result of read_code: a folder, the matches of a search, or a file's lines with their blame.

import { h } from "../base/dom.js";
import { clock, count, shortSha, words } from "../base/format.js";
import { table } from "../base/parts.js";
import { notesView } from "./notes.js";

const TOOL = "read_code";

function blameView(run, isBrief, { link, today }) {
  const commit = h("code", link(shortSha(run.sha), "query_commits", { sha: run.sha }));
  if (run.authorship !== "written_by") return ["Author unknown: the stored history ends at ", commit];
  if (isBrief) return [commit, h("span.hint", " (described above)")];
  const live = run.deployed_at
    ? `, deployed ${clock(run.deployed_at, today)}`
    : run.live_by && `, live by ${clock(run.live_by, today)}`;
  return [
    commit,
    " ",
    run.subject,
    h("span.aside", `${run.author ?? "unknown"}, ${clock(run.ts, today)}`, live),
  ];
}

/** Each run of lines stands beside its commit, which is described at its first run and at the frame's line. */
function sourceView({ lines, blame, line: framed }, context) {
  const line = ({ number, text }) =>
    h(
      "div.source-line",
      { "aria-current": number === framed && "location" },
      h("span.line-number", number === framed ? `▶ ${number}` : number),
      h("code", text),
    );
  if (!blame?.length) return h("div.source", lines.map(line));
  const holds = (one, number) => one.first <= number && number <= one.last;
  const isBrief = (one) => blame.find(({ sha }) => sha === one.sha) !== one && !holds(one, framed);
  const run = (one) =>
    h(
      "div.blamed",
      h("div.blame", blameView(one, isBrief(one), context)),
      h("div", lines.filter(({ number }) => holds(one, number)).map(line)),
    );
  return h("div.source", blame.map(run));
}

/** The path, with each folder as a link. */
function pathView(path, version, { link }) {
  const names = path.split("/").filter(Boolean);
  const part = (name, index) =>
    index === names.length - 1
      ? name
      : link(name, TOOL, { ...version, path: names.slice(0, index + 1).join("/") });
  return h(
    "h3",
    h(
      "code",
      link("all files", TOOL, version),
      names.map((name, index) => [" / ", part(name, index)]),
    ),
  );
}

export function codeView(data, context, given) {
  const { link, askButton } = context;
  // A frame's path can name a version, which the same file without the frame would lose.
  const named = data.versions.find((one) => one.basis === "frame");
  const version = { service: given.service, at: named?.sha ?? given.at };
  const file = (path, more = {}) => ({ ...version, path, blame: true, ...more });
  const entry = (row) => {
    const isFolder = row.path.endsWith("/");
    return h("code", link(row.path, TOOL, isFolder ? { ...version, path: row.path } : file(row.path)));
  };
  const contents = (row) =>
    row.files ? count(row.files, "file") : row.left_out && `left out: ${words(row.left_out)}`;
  const match = (row) =>
    h("code", link(`${row.path}:${row.number}`, TOOL, file(row.path, { lines: row.number })));
  const isPart = data.lines?.length < data.total && !data.next_cursor && !given.cursor;
  return [
    data.path && pathView(data.path, version, context),
    notesView(data),
    data.files?.length > 0 &&
      table(
        [
          ["Path", entry, "wide"],
          ["Holds", contents, "tight"],
        ],
        data.files,
      ),
    data.matches?.length > 0 &&
      table(
        [
          ["Place", match, "name"],
          ["Line", (row) => h("code", row.text.trim()), "wide"],
        ],
        data.matches,
      ),
    data.lines?.length > 0 && [
      sourceView(data, context),
      h(
        "div.row",
        (isPart || !data.blame) && askButton("The whole file, with blame", TOOL, () => file(data.path)),
      ),
    ],
  ];
}
