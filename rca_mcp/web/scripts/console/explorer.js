// Decides what an episode's page shows: it makes the queries, and keeps the selection in step with the address.

import { timestamp } from "../base/format.js";
import { keyOf, without } from "./arguments.js";
import { recentChanges } from "./changes.js";
import { RANGE, Selection, opensItem } from "./selection.js";
import { tabOf } from "./tabs.js";

/** The parameters of an address that name the episode. */
const EPISODE = ["play", "follow", "run"];
const MOST_BACKGROUND_PAGES = 5;
const SECOND_MS = 1000;
const SLOW_TEXTS = {
  grade: "Grading. The system is being run on from each action, which can take a minute.",
};

export class Explorer {
  selection = new Selection();
  /** Set once the page shows something else, after which a late reply must leave the address alone. */
  isClosed = false;
  #latestLoad = null;

  /** `draw()` shows the selection. `verb` is "play" or "follow", as in the address. */
  constructor(session, requests, verb, draw) {
    Object.assign(this, { session, requests, verb, draw });
  }

  /** Makes a call, and shows its result. */
  ask = (tool, given) => {
    const work = async () => this.open(await this.session.ask(tool, given));
    return this.requests.runOnce(keyOf(tool, given), work, SLOW_TEXTS[tool]);
  };

  /** A result for a view's own use. Where it would cost a step, an earlier one serves. */
  fetch = async (tool, given) => {
    const { session, requests } = this;
    if (session.isFree && session.canQuery) return requests.run(() => session.fetch(tool, given));
    return session.known(tool, given) ?? requests.runOnce(keyOf(tool, given), () => session.ask(tool, given));
  };

  open = (result, { isOwn = true } = {}) => {
    this.selection.show(result, { isOwn });
    this.selection.tab = tabOf(result.tool);
    this.#moved(isOwn);
    scrollTo(0, 0);
  };

  openTab = (tab) => {
    const { selection, session } = this;
    selection.tab = tab;
    this.#moved(true);
    const isEmpty = !selection.shown.has(tab) && !session.isGraded && !tab.needsQuery;
    if (isEmpty || selection.isOutdated) this.#load(selection.searchOf(tab));
  };

  /** Takes in what is typed into the open tab's form. */
  edit = (values) => {
    this.selection.edit(this.selection.tab, values);
    this.#writeAddress(false);
  };

  /** Sets the shared range, or with no times clears it. Where searching again would cost a step, it is left to the reader. */
  chooseRange = (since, until) => {
    const ends = since && {
      since: timestamp(since),
      until: timestamp(Math.ceil(until / SECOND_MS) * SECOND_MS),
    };
    this.selection.range = ends || {};
    this.#moved(true);
    this.#load(this.selection.searchOf(this.selection.tab));
  };

  /** Goes from one item back to the search that the tab's form describes. */
  closeItem = () => {
    const { tab } = this.selection;
    this.selection.shown.delete(tab);
    this.#restore(this.selection.searchOf(tab));
    this.#writeAddress(true);
  };

  /** Shows what `address` describes, and never spends a step on it. */
  goTo(address) {
    this.#restore(this.selection.fromAddress(without(Object.fromEntries(address), EPISODE)));
  }

  /** Runs the open tab's query again, on data that has grown. */
  reload() {
    const given = this.selection.shown.get(this.selection.tab)?.arguments;
    if (given && !given.cursor) return this.#load(given);
  }

  /** Where queries are free, gets what fills the graph and marks the charts. */
  loadBackground() {
    const allPages = async (tool, given) => {
      let cursor = null;
      for (let page = 0; page < MOST_BACKGROUND_PAGES; page++) {
        cursor = (await this.fetch(tool, { ...given, cursor }))?.data.next_cursor;
        if (!cursor) return;
      }
    };
    const recent = recentChanges(this.session.state.status);
    return Promise.all([allPages("check_dependencies", {}), allPages("check_changes", recent)]);
  }

  #restore(given) {
    const { tab, shown } = this.selection;
    const { seen, isFree } = this.session;
    const latestBut = (ignored) => {
      const key = keyOf(tab.tools[0], without(given, ignored));
      return seen.findLast((one) => keyOf(one.tool, without(one.arguments, ignored)) === key);
    };
    // Where the range was changed and no step was spent on it, the same search of the earlier range stays.
    const made = latestBut(["cursor"]) ?? (!isFree && latestBut(["cursor", ...RANGE]));
    if (made) shown.set(tab, made);
    else if (tab.fields && (isFree || opensItem(tab, shown.get(tab)?.arguments ?? {}))) shown.delete(tab);
    this.draw();
    if (!made && (given.query || !tab.needsQuery)) this.#load(given);
  }

  /** Shows a query in the open tab, if that is free. A reply that comes after the reader has moved on is dropped. */
  async #load(given) {
    const { session, selection } = this;
    const { tab, shown } = selection;
    if (!tab.fields || !session.isFree || !session.canQuery) return;
    const [before, ticket] = [shown.get(tab), (this.#latestLoad = Symbol())];
    await this.requests.run(async () => {
      const result = await session.fetch(tab.tools[0], given);
      if (ticket !== this.#latestLoad || shown.get(tab) !== before) return;
      shown.set(tab, result);
      this.draw();
      this.#writeAddress(false);
    });
  }

  #moved(isNewEntry) {
    this.draw();
    this.#writeAddress(isNewEntry);
  }

  #writeAddress(isNewEntry) {
    const { run, number } = this.session;
    const hash = `#${new URLSearchParams({ [this.verb]: number, run, ...this.selection.toAddress() })}`;
    if (hash !== location.hash && !this.isClosed)
      history[isNewEntry ? "pushState" : "replaceState"](null, "", hash);
  }
}
