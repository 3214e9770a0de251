// The only way that views make elements. Strings become text nodes, and never markup.

const SVG = "http://www.w3.org/2000/svg";

// Control characters and bidirectional overrides could hide or reorder what a log line or a diff says.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

function visible(text) {
  return String(text).replace(UNSEEN, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** Replaces what `element` holds. Arrays are flattened; null, undefined and false are left out. */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter(isPresent);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : visible(child))));
  return element;
}

function build(create, selector, [first, ...rest]) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const hasAttributes = first?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (!isPresent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The policy forbids style attributes, but allows the style object.
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  return fill(element, hasAttributes ? rest : [first, rest]);
}

/** An HTML element, from "tag.class.class", optional attributes, and children. */
export function h(selector, ...parts) {
  return build((tag) => document.createElement(tag), selector, parts);
}

/** As `h`, for SVG. */
export function s(selector, ...parts) {
  return build((tag) => document.createElementNS(SVG, tag), selector, parts);
}

/** Makes `items` one tab stop, within which the arrow keys, Home and End move. */
export function roving(items, current = items[0]) {
  items.forEach((item, index) => {
    item.tabIndex = item === current ? 0 : -1;
    item.addEventListener("focus", () =>
      items.forEach((other) => (other.tabIndex = other === item ? 0 : -1)),
    );
    item.addEventListener("keydown", (event) => {
      const [next, previous] = [index + 1, index - 1];
      const moves = {
        ArrowRight: next,
        ArrowDown: next,
        ArrowLeft: previous,
        ArrowUp: previous,
        Home: 0,
        End: -1,
      };
      if (!(event.key in moves) || event.altKey || event.metaKey) return;
      event.preventDefault();
      items.at(moves[event.key] % items.length).focus();
    });
  });
}

/** Runs `redraw`, and gives the focus back to the element that now has the same `data-key`. */
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (key) document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
