// Requests to the server's routes under /console/.

const POLL_MS = 700;

/** The server said no, and asking again won't change that. */
class Refusal extends Error {}

export async function post(route, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`console/${route}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server can't be reached.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server answered with status ${response.status}.`);
}

/** Runs `work` again and again until `signal` aborts or the server refuses. `report` gets each error, or null. */
export async function poll(work, report, signal) {
  while (!signal.aborted) {
    try {
      await work();
      report(null);
    } catch (error) {
      report(error);
      if (error instanceof Refusal) return;
    }
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}
