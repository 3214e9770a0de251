// Values as short text. All times are UTC, as in the tools.

const SHA_CHARS = 10;
const LARGE = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const MISSING = "–";

/** About three significant digits. */
export function number(value) {
  if (value === null || value === undefined) return MISSING;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  return (size >= 1e5 ? LARGE : size >= 100 ? WHOLE : SMALL).format(value);
}

export const count = (amount, noun) => `${WHOLE.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
export const duration = (ms) => (ms >= 1000 ? `${number(ms / 1000)} s` : `${number(ms)} ms`);
export const shortSha = (sha) => sha.slice(0, SHA_CHARS);
export const words = (name) => name.replaceAll("_", " ");
export const firstLine = (text) => text.split("\n", 1)[0];

/** Milliseconds since 1970. A time with no zone is UTC. */
export function moment(time) {
  if (typeof time === "number") return time;
  return Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(time) ? time : `${time}Z`);
}

const iso = (time) => new Date(moment(time)).toISOString();

export const day = (time) => iso(time).slice(0, 10);
export const minute = (time) => iso(time).slice(11, 16);

/** The time of day, with its date unless that is the date of `today`. */
export function clock(time, today = time) {
  if (!time) return MISSING;
  return `${day(time) === day(today) ? "" : `${day(time)} `}${iso(time).slice(11, 19)}`;
}

/** A time to the second, as the tools take it. */
export const timestamp = (time) => iso(time).slice(0, 19).replace("T", " ");

/** A share from 0 to 1, which keeps its digits where it is small. */
export const rate = (share) => (share === null || share === undefined ? MISSING : `${number(share * 100)}%`);

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

function bytes(amount) {
  const power = Math.min(Math.floor(Math.log2(Math.max(1, Math.abs(amount))) / 10), BYTE_UNITS.length - 1);
  return `${number(amount / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

const UNITS = new Map([
  ["ratio", rate],
  ["percent", (value) => `${number(value)}%`],
  ["seconds", (value) => duration(value * 1000)],
  ["milliseconds", duration],
  ["per_second", (value) => `${number(value)}/s`],
  ["bytes", bytes],
  ["bytes_per_second", (value) => `${bytes(value)}/s`],
]);

/** A metric's value in the `unit` that check_metrics gives. */
export const quantity = (value, unit) => (value === null ? MISSING : (UNITS.get(unit) ?? number)(value));

const ESCAPED_TRACE = /\\n(?:\s|\\t)+(?:at |File |from |\/)|\\n#\d+ /;
const ESCAPE_OR_WINDOWS_PATH = /\b[A-Z]:\\[^\s":]*|\\r\\n|\\[nt]/g;
const UNESCAPED = { "\\r\\n": "\n", "\\n": "\n", "\\t": "\t" };

/** Gives a stack trace its line breaks back, where they were written as escapes. Other text stays as it is. */
export const withLineBreaks = (text) =>
  ESCAPED_TRACE.test(text) ? text.replace(ESCAPE_OR_WINDOWS_PATH, (found) => UNESCAPED[found] ?? found) : text;

export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** Arguments, labels or attributes as `name=value`. */
export function pairs(values) {
  const given = Object.entries(values ?? {}).filter(([, value]) => value !== null);
  return given.map(([name, value]) => `${name}=${plain(value)}`).join(" ");
}

/** An action or an escalation. */
export function move(made) {
  if (made.team) return `escalate to ${made.team}`;
  const target = /^[0-9a-f]{20,}$/.test(made.target) ? shortSha(made.target) : made.target;
  return [made.action, made.service, target, made.value].filter(Boolean).join(" ");
}
