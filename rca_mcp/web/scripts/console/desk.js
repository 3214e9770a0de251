// The page on which an episode is worked or followed.

import { fill, h, keepingFocus, roving } from "../base/dom.js";
import { topBar } from "../base/frame.js";
import { hint, problem } from "../base/parts.js";
import { actForms } from "./act.js";
import { Refusal, poll } from "./api.js";
import { viewContext } from "./context.js";
import { endingView } from "./ending.js";
import { Explorer } from "./explorer.js";
import { liveBar } from "./live.js";
import { overviewView } from "./overview.js";
import { Requests } from "./requests.js";
import { resultView } from "./result.js";
import { searchForm } from "./search.js";
import { opensItem } from "./selection.js";
import { alertsCard, standingView, stepsCard } from "./sidebar.js";
import { TABS, tabOf } from "./tabs.js";

export class Desk {
  /** Forms are made once, so that what was typed outlives each redraw. */
  #forms = new Map();
  #tabButtons = new Map();
  #graphState = {};
  /** The result that is drawn. It is not drawn again, which would close the records that are open in it. */
  #drawn = null;
  #live = null;

  #standing = h("div.standing");
  #tabs = h("div.row.tabs");
  #connection = h("div");
  #remark = h("div");
  #announcer = h("div.unseen", { role: "status" });
  #keepUp = h("input", { type: "checkbox", checked: true });
  #formSlot = h("div.forms");
  #output = h("div.stack");
  #panel = h("div.stack", { role: "tabpanel", tabindex: -1 }, this.#formSlot, this.#remark, this.#output);
  #aside = h("aside");

  constructor(session, isExam, address) {
    Object.assign(this, { session, isExam, address });
    this.requests = new Requests(this.#panel);
    this.explorer = new Explorer(session, this.requests, address.has("play") ? "play" : "follow", this.#draw);
    this.selection = this.explorer.selection;
    session.onDelay = this.requests.tell;
  }

  /** Takes over the page until `signal` aborts. */
  run(signal) {
    const main = h("main.stack", this.#tabs, this.#connection, this.requests.notices, this.#panel);
    fill(document.body, topBar("#", this.#standing), h("div.desk", main, this.#aside), this.#announcer);
    signal.addEventListener("abort", () => (this.explorer.isClosed = true));
    this.session.onChange = (calls) =>
      this.#tabButtons.size ? this.#changed(calls) : this.#begin(calls, signal);
    poll(() => this.session.poll(), this.#polled, signal);
  }

  /** Whether `address` is of this episode. */
  isAt(address) {
    const { number, run } = this.session;
    return Number(address.get(this.explorer.verb)) === number && (address.get("run") ?? run) === run;
  }

  goTo(address) {
    this.address = address;
    if (this.session.state) this.explorer.goTo(address);
  }

  #polled = (error) => {
    const text = error && (error instanceof Refusal ? error.message : `${error.message} Trying again…`);
    if (this.#connection.textContent !== (text ?? "")) fill(this.#connection, error && problem(text));
  };

  #begin(calls, signal) {
    const { session, selection, explorer } = this;
    this.#drawTabs();
    if (session.state.freshness !== null) {
      this.#live = liveBar(session, this.#refresh, signal);
      this.#tabs.after(this.#live.element);
    }
    // A record is opened within the list that it belongs to.
    const lists = calls.filter((call) => !call.arguments.record);
    lists.forEach((call) => selection.show(call, { isOwn: true }));
    if (this.address.has("tab")) explorer.goTo(this.address);
    else if (session.state.done) explorer.openTab(tabOf("grade"));
    else if (lists.length) explorer.open(lists.at(-1), { isOwn: false });
    else this.#draw();
    if (this.#context().loadsUnasked) this.#loadBackground();
  }

  /** A player's own call is shown by whoever made it. An agent's is shown unless that would disturb the reader. */
  #changed(calls) {
    const { session, selection, explorer } = this;
    const newest = calls.at(-1);
    if (newest) fill(this.#announcer, `${newest.tool} ${newest.is_error ? "was refused" : "is done"}.`);
    if (session.playing || !newest) return this.#draw();
    const isTyping = selection.isEdited(selection.tab) && this.#formSlot.contains(document.activeElement);
    const jumps = this.#keepUp.checked && !isTyping;
    for (const call of calls) {
      const tab = tabOf(call.tool);
      const isBeingRead = tab === selection.tab && tab.fields && selection.shown.has(tab);
      if (jumps) selection.show(call, { isOwn: false });
      else if (!isBeingRead) selection.shown.set(tab, call);
    }
    if (!jumps) this.#draw();
    else if (session.state.done) explorer.openTab(tabOf("grade"));
    else explorer.open(newest, { isOwn: false });
  }

  async #loadBackground() {
    await this.explorer.loadBackground();
    if (this.selection.tab === tabOf("check_metrics")) this.#drawn = null;
    this.#draw();
  }

  /** A timed refresh leaves the result alone while the reader has something open, ticked or selected in it. */
  #refresh = async (isAsked) => {
    await this.requests.run(() => this.session.refresh());
    const isInUse = this.#output.querySelector(".opened, .value-menu, [open], :checked, .band:not([hidden])");
    if (!isAsked && (isInUse || !getSelection().isCollapsed)) return;
    await Promise.all([this.explorer.reload(), this.#loadBackground()]);
  };

  #context() {
    return viewContext(this.session, this.explorer);
  }

  #drawTabs() {
    const { session } = this;
    const isOffered = (tab) => (tab === tabOf("grade") ? session.isGraded : session.hasTool(tab.tools[0]));
    for (const tab of TABS.filter(isOffered))
      this.#tabButtons.set(
        tab,
        h("button.plain", { role: "tab", onclick: () => this.explorer.openTab(tab) }, tab.name),
      );
    const buttons = [...this.#tabButtons.values()];
    roving(buttons);
    fill(
      this.#tabs,
      h("div", { role: "tablist", "aria-label": "Views" }, buttons),
      !session.playing &&
        h("label.check.end", this.#keepUp, session.isGraded ? "Show each new step" : "Show each new call"),
    );
  }

  #draw = () => {
    const { tab, shown } = this.selection;
    const [context, result] = [this.#context(), shown.get(tab)];
    const hadFocus = this.#panel.contains(document.activeElement);
    fill(this.#standing, standingView(this.session, this.isExam));
    this.#live?.update();
    for (const [other, button] of this.#tabButtons) {
      button.ariaSelected = other === tab;
      button.tabIndex = other === tab ? 0 : -1;
    }
    this.#panel.ariaLabel = tab.name;
    this.#panel.classList.toggle("output-first", !tab.fields);
    const form = this.#formOf(tab, context);
    if (this.#formSlot.firstChild !== form) fill(this.#formSlot, form);
    fill(this.#remark, this.#remarkOn(tab, result));
    const drawing = tab.fields && result && context.canQuery ? result : Symbol();
    if (drawing !== this.#drawn) keepingFocus(() => fill(this.#output, this.#content(tab, result, context)));
    this.#drawn = drawing;
    this.#drawAside(result, context);
    if (hadFocus && document.activeElement === document.body) this.#panel.focus({ preventScroll: true });
  };

  #remarkOn(tab, result) {
    const { session, selection, explorer } = this;
    if (session.state.done && tab !== tabOf("grade"))
      return h("p.problem.info", "The episode is over. Its result is under Grade.");
    if (result && opensItem(tab, result.arguments))
      return h("button.link.back", { onclick: explorer.closeItem }, "← Back to the search");
    const isKept = selection.isOutdated && session.canQuery && !session.isFree;
    return (
      isKept &&
      h("p.problem.info", `The result below is of another range. Press "${tab.action}" for this one.`)
    );
  }

  #formOf(tab, context) {
    const { session, explorer } = this;
    const acts = tab === tabOf("diagnose") && session.playing;
    if (!session.canQuery || !(tab.fields || acts)) return null;
    const { status, outline } = session.state;
    const handlers = { onEdit: explorer.edit, onClearRange: () => explorer.chooseRange() };
    if (!this.#forms.has(tab))
      this.#forms.set(
        tab,
        acts ? actForms(status, outline, context) : searchForm(tab, session.state, context, handlers),
      );
    const form = this.#forms.get(tab);
    if (acts) form.update(session.seen);
    else form.update(this.selection.searchOf(tab), status.services.map((one) => one.name).sort());
    return form.element;
  }

  #content(tab, result, context) {
    const card = result && h("section.card.result", { "aria-label": "Result" }, resultView(result, context));
    if (tab === tabOf("grade")) return endingView(this.session, this.explorer.ask);
    if (tab === tabOf("get_status")) {
      const isDrawn = result?.data.edges?.length || result?.data.ticket;
      return [overviewView(this.session, context, this.#graphState), !isDrawn && card];
    }
    return (
      card ??
      (!this.#formSlot.hasChildNodes() && hint(`There has been no call to ${tab.tools.join(" or ")}.`))
    );
  }

  #drawAside(current, context) {
    const scrolled = [...this.#aside.querySelectorAll(".scroll")].map((list) => list.scrollTop);
    const steps = stepsCard(this.session, current, this.explorer.open);
    keepingFocus(() => fill(this.#aside, alertsCard(this.session, context), steps));
    this.#aside.querySelectorAll(".scroll").forEach((list, index) => (list.scrollTop = scrolled[index] ?? 0));
    // Only the list scrolls. On a phone it stands below the result, and the page would jump to it.
    const [list, item] = [steps.querySelector("ol"), steps.querySelector("[aria-current]")];
    const isHidden =
      item &&
      (item.offsetTop < list.scrollTop ||
        item.offsetTop + item.offsetHeight > list.scrollTop + list.clientHeight);
    if (isHidden) list.scrollTop = item.offsetTop - list.clientHeight / 2;
  }
}
