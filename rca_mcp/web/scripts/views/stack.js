// Stack traces, in which a frame links to its code.

import { h } from "../base/dom.js";
import { withLineBreaks } from "../base/format.js";

/** Only tells which lines are frames. read_code does the parsing. */
const FRAME =
  /File ".+", line \d+|\.(java|kts?|scala|groovy|clj|[cm]?[jt]sx?|go|rb|php|rs|cs|fs|vb|py)(:(line )?|\()\d+/;

/** Frames whose code is surely not stored. */
const OF_LIBRARY =
  /[/\\]((site|dist)-packages|node_modules|gems|pkg[/\\]mod|lib[/\\]python[\d.]+)[/\\]|\bnode:|at javax?\./;

/** `place` is a frame as text. `record` says which service ran it and when, and so which version to show. */
export function frameLink(label, place, { service, ts }, { link, hasTool }) {
  return hasTool("read_code")
    ? link(label, "read_code", { service, path: place, at: ts, blame: true })
    : label;
}

/** Text with its line breaks. Where it has several lines, those that are frames are links. */
export function traceText(text, record, context) {
  const lines = withLineBreaks(text).split(/\r?\n/);
  if (lines.length === 1) return lines[0];
  const linked = (line) => {
    const frame = line.trim();
    if (!FRAME.test(frame) || frame.includes("…")) return line;
    if (OF_LIBRARY.test(frame)) return h("span.hint", line);
    return h("span.frame", line.slice(0, line.search(/\S/)), frameLink(frame, frame, record, context));
  };
  return lines.map((line, index) => [index > 0 && "\n", linked(line)]);
}

/** An exception as check_logs sums it up: what was raised, its root cause, and the application's frames. */
export function exceptionView(exception, record, context) {
  const raised = (type, message) => [type, withLineBreaks(message)].filter(Boolean).join(": ");
  const [own, root] = [
    raised(exception.type, exception.message),
    raised(exception.root_type, exception.root_message),
  ];
  const frame = ({ file, line, function: name }) => {
    const place = [file, line].filter(Boolean).join(":");
    const label = [place, name].filter(Boolean).join(" in ");
    return h("li", "at ", file ? frameLink(label, place, record, context) : label);
  };
  return h(
    "div.exception",
    h("code", h("strong", own), !own.includes(root) && `\ncaused by ${root}`),
    h("ul.frames", exception.app_frames.map(frame)),
  );
}
