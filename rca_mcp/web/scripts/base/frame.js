// What every page has: its data, the bar at the top, and the choice of light or dark.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { recall, remember } from "./storage.js";

export const pageData = () => JSON.parse(document.getElementById("data").textContent);

function themeButton() {
  const root = document.documentElement;
  root.dataset.theme ||= recall("theme") ?? "";
  const isDark = () =>
    root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const onclick = () => remember("theme", (root.dataset.theme = isDark() ? "light" : "dark"));
  const label = "Switch between light and dark";
  return h("button.plain.theme", { onclick, "aria-label": label, title: label }, icon("part"));
}

/** `home`, if given, is where the name links to. */
export function topBar(home, ...children) {
  const name = h(home ? "a.brand" : "span.brand", { href: home }, icon("pulse"), "rca-mcp");
  return h("header.bar", name, children, themeButton());
}

/** Calls `show` with the parameters after the address's "#", now and whenever they change. */
export function route(show) {
  const run = () => show(new URLSearchParams(location.hash.slice(1)));
  addEventListener("hashchange", run);
  run();
}
