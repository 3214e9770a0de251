// What the reader has chosen: the tab, each tab's filters and result, and the range of time that all tabs share.

import { keyOf, only, without } from "./arguments.js";
import { TABS, tabOf } from "./tabs.js";

export const RANGE = ["since", "until"];
/** In an address, this starts the arguments that open one item, such as a trace or a diff. */
const OPENED = "open.";

const addressOf = (tab) => tab.name.toLowerCase();

/** Whether a call opens one item. It leaves the tab's filters alone, so that the next search is a new one. */
export const opensItem = (tab, given) => Boolean(tab.item?.some((name) => given[name]));

export class Selection {
  tab = TABS[0];
  range = {};
  /** The result that each tab shows. */
  shown = new Map();
  #filters = new Map();
  /** The tabs whose form holds something that was typed and not sent. */
  #edited = new Set();

  /** The arguments of the search that the tab's form describes. */
  searchOf(tab) {
    return { ...this.#filters.get(tab), ...(tab.isTimed && this.range) };
  }

  isEdited(tab) {
    return this.#edited.has(tab);
  }

  edit(tab, values) {
    this.#setSearch(tab, values);
    this.#edited.add(tab);
  }

  /** Makes `result` what its tab shows, and its arguments the filters. Another's call never replaces typed text. */
  show(result, { isOwn }) {
    const tab = tabOf(result.tool);
    this.shown.set(tab, result);
    if (!tab.fields || opensItem(tab, result.arguments) || (!isOwn && this.#edited.has(tab))) return;
    const { range } = this;
    this.#setSearch(tab, without(result.arguments, ["cursor"]));
    if (isOwn) this.#edited.delete(tab);
    else if (this.#edited.size) this.range = range;
  }

  /** Whether the open tab shows a search of another range than the chosen one. */
  get isOutdated() {
    const given = this.shown.get(this.tab)?.arguments;
    if (!given || !this.tab.isTimed || opensItem(this.tab, given)) return false;
    return keyOf("", only(given, RANGE)) !== keyOf("", this.range);
  }

  /** The parameters that say what the open tab shows. */
  toAddress() {
    const given = this.shown.get(this.tab)?.arguments ?? {};
    const item = opensItem(this.tab, given) ? without(given, ["cursor"]) : {};
    return {
      tab: addressOf(this.tab),
      ...this.#filters.get(this.tab),
      ...this.range,
      ...Object.fromEntries(Object.entries(item).map(([name, value]) => [OPENED + name, value])),
    };
  }

  /** Takes the tab and the filters from `parameters`, and gives the arguments of the call that they describe. */
  fromAddress({ tab: name, ...rest }) {
    this.tab = TABS.find((tab) => addressOf(tab) === name) ?? TABS[0];
    const opened = Object.keys(rest).filter((one) => one.startsWith(OPENED));
    this.range = only(rest, RANGE);
    this.#filters.set(this.tab, without(rest, [...RANGE, ...opened]));
    if (!opened.length) return this.searchOf(this.tab);
    return Object.fromEntries(opened.map((one) => [one.slice(OPENED.length), rest[one]]));
  }

  #setSearch(tab, values) {
    this.#filters.set(tab, without(values, RANGE));
    if (tab.isTimed) this.range = only(values, RANGE);
  }
}
