// Writes pieces of CQL, in which text from the data stays text.

const FIELD_NAME = /^[\p{L}_][\p{L}\p{N}_./-]*$/u;

/** The names that CQL reads as a column of logs or of spans. */
const COLUMNS =
  /^(service([._]name)?|ts|time(stamp)?|(trace|span|parent)_id|message|msg|body|level|severity(_text)?|pattern(_id)?)$/i;
const SPAN_COLUMNS = /^(name|span\.name|operation|error|duration_ms)$/i;

export const quoted = (text) => `"${String(text).replace(/["\\]/g, "\\$&")}"`;

/** How a query or `by` names the attribute `name`, even if a column is called the same. */
export function attributeField(name, isOfSpan = false) {
  const isTaken = COLUMNS.test(name) || (isOfSpan && SPAN_COLUMNS.test(name));
  return isTaken || /^(@|attributes\.)/.test(name) ? `attributes.${name}` : name;
}

/** The records whose `field` is `value`; with null, those that lack it. A name that CQL can't spell is left out. */
export function fieldIs(field, value) {
  if (!FIELD_NAME.test(field)) return quoted(value ?? "");
  const name = COLUMNS.test(field) ? field : `@${field}`;
  return value === null ? `-${name}:*` : `${name}:${quoted(value)}`;
}

export const not = (term) => (term.startsWith("-") ? term.slice(1) : `-${term}`);

/** Text that was pasted from a record is searched as it is only while it is the whole query. */
function looksPasted(bare) {
  const times = (sign) => bare.split(sign).length;
  return bare.includes('"') || times("(") !== times(")") || /(^|\s)-\d|:(\s|$)/.test(bare);
}

/** The records that match `query`, which may be absent, and all of `terms`. */
export function narrowed(query, ...terms) {
  const added = terms.filter((term) => term && !` ${query} `.includes(` ${term} `));
  if (!query) return added.join(" ");
  const bare = String(query).replace(/"(\\.|[^"\\])*"/g, "x");
  const hasChoice = /\bOR\b/.test(bare.replace(/\([^()]*\)/g, ""));
  return [looksPasted(bare) ? quoted(query) : hasChoice ? `(${query})` : query, ...added].join(" ");
}
