// One episode as the page knows it, whether it plays or follows.

import { post } from "./api.js";

const storageKey = (number) => `episode ${number}`;

/** The id is what lets one act, so it stays in this tab and out of the address. */
export const rememberId = (number, id) => sessionStorage.setItem(storageKey(number), id);
export const rememberedId = (number) => sessionStorage.getItem(storageKey(number));

export class Session {
  /** The episode's calls, with their data. */
  calls = [];
  /** The same, and among them a follower's own free queries, which have `peeked`. */
  results = [];
  /** The rest of the server's last feed. */
  state = null;
  #queue = Promise.resolve();

  /** `onChange` gets the results that are new. */
  constructor(number, episodeId, onChange) {
    Object.assign(this, { number, episodeId, onChange });
  }

  get playing() {
    return Boolean(this.episodeId);
  }

  get canQuery() {
    return this.playing ? !this.state.done : this.state.episode.may_peek && Boolean(this.state.status);
  }

  /** Nothing more happens in an episode that is over, and the server may drop it. */
  refresh() {
    return this.#inTurn(() => this.state?.done || this.#fetchFeed());
  }

  /** A player's query is a call like an agent's. A follower's is a peek, which the episode never learns of. */
  ask(tool, given) {
    return this.#inTurn(async () => {
      if (this.playing) {
        const result = await post("call", { episode_id: this.episodeId, tool, arguments: given });
        if (!(await this.#fetchFeed()) && result.is_error) throw new Error(result.text);
        return;
      }
      const result = await post("peek", { number: this.number, tool, arguments: given });
      this.results.push({ ...result, tool, arguments: given, peeked: true });
      this.onChange(this.results.slice(-1));
    });
  }

  async #fetchFeed() {
    const after = this.state && this.calls.length;
    const feed = await post("feed", { number: this.number, episode_id: this.episodeId, after });
    if (!feed) return false;
    const { calls, ...state } = feed;
    this.calls.push(...calls);
    this.results.push(...calls);
    this.state = { ...state, status: state.status ?? this.state?.status };
    this.onChange(calls);
    return true;
  }

  /** Two feeds at once would both add the same calls. */
  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}
