// A tool's arguments, as the page stores and compares them.

const isBlank = (value) => value === null || value === undefined || value === "";

export const withoutBlanks = (given) =>
  Object.fromEntries(Object.entries(given).filter(([, value]) => !isBlank(value)));

export const only = (given, names) =>
  withoutBlanks(Object.fromEntries(names.map((name) => [name, given[name]])));

export const without = (given, names) =>
  only(
    given,
    Object.keys(given).filter((name) => !names.includes(name)),
  );

/** Equal for calls that mean the same, whether their arguments come from a form, an address or an agent. */
export function keyOf(tool, given) {
  const entries = Object.entries(withoutBlanks(given)).map(([name, value]) => [name, String(value)]);
  return JSON.stringify([tool, entries.sort()]);
}
