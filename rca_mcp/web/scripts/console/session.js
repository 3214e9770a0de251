// One episode as the page knows it, whether it plays or follows.

import { recall, remember } from "../base/storage.js";
import { Refusal, pause, post } from "./api.js";
import { keyOf, withoutBlanks } from "./arguments.js";

const MOST_REMEMBERED_IDS = 50;

/** The id is what lets one act, so it stays in this browser and out of the address. */
export function rememberId(run, number, id) {
  remember("episodes", [{ run, number, id }, ...(recall("episodes") ?? [])].slice(0, MOST_REMEMBERED_IDS));
}

export const rememberedId = (run, number) =>
  recall("episodes")?.find((one) => one.run === run && one.number === number)?.id ?? null;

export class Session {
  /** The episode's calls, with their data. */
  calls = [];
  /** The same, and among them the free queries that a follower asked for, which have `peeked`. */
  results = [];
  /** The rest of the server's last feed. */
  state = null;
  /** Gets the calls that are new, after each feed. */
  onChange = () => {};
  /** Gets what to tell the reader while a call's reply is missing. */
  onDelay = () => {};
  /** Free queries that the page made for itself, by their key: `{reply, result}`. `reply` goes when data grows. */
  #fetched = new Map();
  #queue = Promise.resolve();

  /** Without `episodeId` it follows. `run` tells this run of the server from others. */
  constructor(run, number, episodeId) {
    Object.assign(this, { run, number, episodeId });
  }

  get playing() {
    return Boolean(this.episodeId);
  }

  /** False on a user's own incident, which has no steps and no score. */
  get isGraded() {
    return this.state.max_steps !== null;
  }

  get isFree() {
    return this.state.episode.may_peek;
  }

  get canQuery() {
    return this.playing ? !this.state.done : this.isFree && Boolean(this.state.status);
  }

  /** Every result that the page has, in no order of time. */
  get seen() {
    return [...this.results, ...[...this.#fetched.values()].flatMap(({ result }) => result ?? [])];
  }

  hasTool(tool) {
    return this.state.outline.tools.includes(tool);
  }

  /** Asks for new calls. Nothing more happens in an episode that is over, and the server may drop it. */
  poll() {
    return this.#inTurn(() => this.state?.done || this.#fetchFeed());
  }

  /** Has the server top up its live sources. */
  refresh() {
    return this.#inTurn(() => this.#fetchFeed({ refresh: true }));
  }

  /** A player's query is a call like an agent's. A follower's is a peek, which the episode never learns of. */
  ask(tool, values) {
    const given = withoutBlanks(values);
    return this.#inTurn(async () => {
      if (this.playing) return this.#call(tool, given);
      this.results.push(await this.#peek(tool, given));
      return this.results.at(-1);
    });
  }

  /** The latest result that the page has for these arguments. */
  known(tool, given) {
    const key = keyOf(tool, given);
    const isSame = (one) => !one.is_error && keyOf(one.tool, one.arguments) === key;
    return this.#fetched.get(key)?.result ?? this.results.findLast(isSame);
  }

  /** A free query that is listed nowhere, and is not repeated until the data has changed. */
  fetch(tool, given) {
    const key = keyOf(tool, given);
    const entry = this.#fetched.get(key) ?? this.#fetched.set(key, {}).get(key);
    entry.reply ??= this.#peek(tool, withoutBlanks(given)).then(
      (result) => (entry.result = result),
      (error) => {
        entry.reply = null;
        throw error;
      },
    );
    return entry.reply;
  }

  async #peek(tool, given) {
    const result = await post("peek", { run: this.run, number: this.number, tool, arguments: given });
    return { ...result, tool, arguments: given, peeked: true };
  }

  /** The server runs a request id only once, so a call whose reply was lost can be sent again. */
  async #call(tool, given) {
    const requestId = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const request = { episode_id: this.episodeId, tool, arguments: given, request_id: requestId };
    const before = this.calls.length;
    for (;;) {
      try {
        const reply = await post("call", request);
        await this.#fetchFeed();
        const recorded = this.calls.slice(before).findLast((call) => call.tool === tool);
        return recorded ?? { ...reply, tool, arguments: given };
      } catch (error) {
        if (error instanceof Refusal) throw error;
        this.onDelay("No reply came, so this may have run already. Asking again: it will not run twice.");
        await pause();
      }
    }
  }

  async #fetchFeed(more = {}) {
    const after = this.state && this.calls.length;
    const feed = await post("feed", {
      run: this.run,
      number: this.number,
      episode_id: this.episodeId,
      after,
      ...more,
    });
    if (!feed) return;
    const { calls, status, outline, ...state } = feed;
    this.calls.push(...calls);
    this.results.push(...calls);
    this.state = { ...state, status: status ?? this.state?.status, outline: outline ?? this.state.outline };
    if (this.state.status?.capabilities.data_grows) this.#fetched.forEach((entry) => (entry.reply = null));
    this.onChange(calls);
  }

  /** Two feeds at once would both add the same calls. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
