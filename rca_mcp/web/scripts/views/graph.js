// The dependency graph. What its nodes mean is up to the caller: health now, or part in the failure.

import { fill, h, keepingFocus, roving, s } from "../base/dom.js";
import { icon } from "../base/icons.js";
import { NODE_HEIGHT, layOut } from "./layout.js";

const FONT = "600 12px system-ui, sans-serif";
const MOST_LABEL_CHARS = 30;
const ICON_PITCH = 18;
const PADDING = 7;
const ARROW = 7;
const ROOM = 880;
const SMALLEST_SCALE = 0.72;
const MOST_NODES_AT_FIRST = 32;

/** From the bottom of the drawing to the top. */
const EDGE_KINDS = ["uses", "calls", "hot", "chain"];

const ruler = document.createElement("canvas").getContext("2d");

/** The middle goes, since generated names differ at either end. */
function labelOf(name) {
  const half = MOST_LABEL_CHARS / 2;
  return name.length > MOST_LABEL_CHARS ? `${name.slice(0, half)}…${name.slice(1 - half)}` : name;
}

function widthOf(node) {
  ruler.font = FONT;
  const icons = 1 + (node.marks?.length ?? 0);
  return Math.ceil(ruler.measureText(labelOf(node.name)).width) + icons * ICON_PITCH + 2 * PADDING;
}

function drawNode(node, { x, y, width }, onclick) {
  const top = (NODE_HEIGHT - 14) / 2;
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onclick();
  };
  const transform = `translate(${x} ${y - NODE_HEIGHT / 2})`;
  return s(
    `g.node.${node.tone}`,
    { transform, role: "button", "data-key": `node ${node.name}`, onclick, onkeydown },
    s("title", `${node.name}: ${node.about}`),
    s("rect", { width, height: NODE_HEIGHT, rx: 6 }),
    icon(node.shape, { x: PADDING, y: top }),
    s("text", { x: PADDING + ICON_PITCH, y: NODE_HEIGHT / 2 }, labelOf(node.name)),
    node.marks?.map((mark, index) =>
      icon(mark, { class: "mark", x: width - (index + 1) * ICON_PITCH - 2, y: top }),
    ),
  );
}

/** A failure runs against the calls, so its arrow is at the caller's end. */
function drawEdge(edge, route) {
  const [first, last] = [route[0], route.at(-1)];
  let [x, y] = [first.x + first.width, first.y];
  let line = `M${x} ${y}`;
  for (const slot of route.slice(1)) {
    const middle = (x + slot.x) / 2;
    line += `C${middle} ${y} ${middle} ${slot.y} ${slot.x} ${slot.y}`;
    [x, y] = [slot.x + slot.width, slot.y];
    if (slot !== last) line += `H${x}`;
  }
  const pointsRight = (last.name === edge.to) !== (edge.kind === "chain");
  const size = edge.kind === "chain" ? ARROW + 3 : ARROW;
  const [tip, back] = pointsRight
    ? [`${last.x} ${last.y}`, -size]
    : [`${first.x + first.width} ${first.y}`, size];
  return s(
    `g.edge.${edge.kind}`,
    s("path.line", { d: line }),
    s("path.arrow", { d: `M${tip}l${back} ${-size / 2}v${size}z` }),
  );
}

function drawing(nodes, allEdges, state, onSelect) {
  const widths = new Map(nodes.map((node) => [node.name, widthOf(node)]));
  const edges = allEdges.filter(({ from, to }) => from !== to && widths.has(from) && widths.has(to));
  const { slots, routes, width, height } = layOut(widths, edges, ROOM);
  const place = (node) => slots.get(node.name);
  const ordered = nodes.toSorted((a, b) => place(a).x - place(b).x || place(a).y - place(b).y);
  const lines = edges.map((edge, index) => drawEdge(edge, routes[index]));
  const boxes = ordered.map((node) =>
    drawNode(node, place(node), () => select(node.name === state.selected ? null : node.name)),
  );
  const style = { "max-width": `${width}px`, "min-width": `${width * SMALLEST_SCALE}px` };
  const svg = s(
    "svg.graph",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Services", style },
    lines,
    boxes,
  );

  function select(name) {
    state.selected = widths.has(name) ? name : null;
    const touching = edges.map(({ from, to }) => from === name || to === name);
    const near = new Set([
      name,
      ...edges.filter((_, index) => touching[index]).flatMap(({ from, to }) => [from, to]),
    ]);
    svg.classList.toggle("narrowed", touching.includes(true));
    lines.forEach((line, index) => line.classList.toggle("near", touching[index]));
    boxes.forEach((box, index) => {
      box.classList.toggle("near", near.has(ordered[index].name));
      box.setAttribute("aria-pressed", ordered[index].name === name);
    });
    onSelect(state.selected);
  }

  svg.classList.toggle("dense", nodes.length > MOST_NODES_AT_FIRST);
  roving(boxes);
  select(state.selected);
  return svg;
}

/** On a phone the graph is wider than the page, and the origin or the worst service is often at its far end. */
function scrollToTrouble(canvas) {
  const node = [...canvas.querySelectorAll(".node.bad")].at(-1);
  const middle = (element) => {
    const { left, right } = element.getBoundingClientRect();
    return (left + right) / 2;
  };
  if (node) canvas.scrollLeft += middle(node) - middle(canvas);
}

function legendEntry({ shape, tone, kind, label }) {
  const sample = kind
    ? s(
        "svg.sample",
        { viewBox: "0 0 26 10", "aria-hidden": "true" },
        s(`g.edge.${kind}`, s("path.line", { d: "M0 5h20" }), s("path.arrow", { d: "M26 5l-7-4v8z" })),
      )
    : h(`span.badge.${tone}`, icon(shape));
  return h("li", sample, label);
}

/**
 * Nodes are `{name, shape, tone, about, marks, matters}`, and edges `{from, to, kind}` from caller to callee,
 * of one of EDGE_KINDS. A large graph starts with only the nodes that matter.
 * `state` keeps the reader's choices from one drawing to the next.
 */
export function graphView({ nodes, edges, legend, state = {}, onSelect = () => {} }) {
  const chief = nodes.filter((node) => node.matters);
  const canNarrow = nodes.length > MOST_NODES_AT_FIRST && chief.length > 0 && chief.length < nodes.length;
  const canvas = h("div.scroll");
  const layered = edges.toSorted((a, b) => EDGE_KINDS.indexOf(a.kind) - EDGE_KINDS.indexOf(b.kind));
  const draw = () =>
    fill(canvas, drawing(canNarrow && !state.whole ? chief : nodes, layered, state, onSelect));
  const onchange = ({ target }) => {
    state.whole = target.checked;
    keepingFocus(draw);
  };
  const whole = h("input", { type: "checkbox", checked: state.whole, "data-key": "whole graph", onchange });
  const kinds = new Set(edges.map((edge) => edge.kind));
  const entries = legend.filter((entry) => !entry.kind || kinds.has(entry.kind)).map(legendEntry);
  draw();
  new ResizeObserver(() => scrollToTrouble(canvas)).observe(canvas);
  return h(
    "div.graph-view",
    h(
      "div.row",
      h("ul.legend", entries),
      canNarrow &&
        h("label.check.end", whole, `All ${nodes.length} services, not only the ${chief.length} involved`),
    ),
    canvas,
  );
}
