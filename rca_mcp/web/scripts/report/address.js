// The report's address holds the filters and the open episode, so that Back works and a link can be shared.

/** The address with `changes`, in which an empty value takes a parameter away. */
export function addressWith(changes) {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") address.delete(name);
    else address.set(name, value);
  }
  return `#${address}`;
}

/** The address of the episode list with only these filters. */
export const listAddress = (filters) =>
  addressWith({
    agent: null,
    incident: null,
    fault: null,
    reason: null,
    page: null,
    view: "episodes",
    ...filters,
  });
