// What the browser keeps between visits. It may refuse, as for a file on disk, and then nothing is kept.

const PREFIX = "rca-mcp ";

/** The value that was remembered under `name`, or null. */
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // The page works on without it.
  }
}
