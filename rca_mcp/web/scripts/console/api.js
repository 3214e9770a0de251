// Requests to the server's routes under /console/.

const POLL_MS = 700;

/** The server said no, and asking again won't change that. Any other failure may be a proxy's, and may pass. */
export class Refusal extends Error {}

const mayPass = (status) => status >= 500 || status === 408 || status === 429;

export const pause = (ms = POLL_MS) => new Promise((resume) => setTimeout(resume, ms));

export async function post(route, body = {}) {
  const request = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const unreachable = () => Promise.reject(new Error("The server can't be reached."));
  const response = await fetch(`console/${route}`, request).catch(unreachable);
  if (response.ok) return response.json().catch(unreachable);
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server answered with status ${response.status}.`;
  throw mayPass(response.status) ? new Error(message) : new Refusal(message);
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
    await pause();
  }
}
