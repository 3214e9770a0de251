// Runs the reader's requests one at a time, and says how they are going.

import { fill, h } from "../base/dom.js";
import { problem } from "../base/parts.js";

/** The second click of a double click comes within this time, perhaps after the first has been answered. */
const DOUBLE_CLICK_MS = 600;
const SLOW_MS = 1500;

export class Requests {
  /** Where delays and failures are shown. */
  notices = h("div.notices");
  #running = 0;
  #isAsking = false;
  #last = { key: null, at: 0 };

  /** `panel` is marked as busy while a request runs. */
  constructor(panel) {
    this.panel = panel;
    panel.ariaBusy = false;
    // By the second click, another button may have been drawn under the pointer.
    const dropRepeat = (event) => {
      if (event.detail < 2 || !event.target.closest("button")) return;
      event.preventDefault();
      event.stopPropagation();
    };
    panel.addEventListener("click", dropRepeat, { capture: true });
  }

  tell = (text) => fill(this.notices, h("p.problem.info", { role: "status" }, text));

  /** The result of `work`, or nothing if it failed. */
  async run(work, slowText = "Still working…") {
    const slow = setTimeout(() => this.notices.hasChildNodes() || this.tell(slowText), SLOW_MS);
    this.panel.ariaBusy = ++this.#running > 0;
    try {
      const result = await work();
      if (this.#running === 1) fill(this.notices);
      return result;
    } catch (error) {
      fill(this.notices, problem(error.message));
    } finally {
      clearTimeout(slow);
      this.panel.ariaBusy = --this.#running > 0;
    }
  }

  /** As `run`, for what may cost a step. It is dropped while another runs, or just after one with the same `key`. */
  async runOnce(key, work, slowText) {
    const now = performance.now();
    if (this.#isAsking || (key === this.#last.key && now - this.#last.at < DOUBLE_CLICK_MS)) return;
    [this.#isAsking, this.#last] = [true, { key, at: now }];
    try {
      return await this.run(work, slowText);
    } finally {
      this.#isAsking = false;
    }
  }
}
