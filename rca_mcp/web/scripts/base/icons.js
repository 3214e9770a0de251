// Every colour that means something comes with one of these shapes, and most with a word too.

import { h, s } from "./dom.js";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2z";

const PATHS = {
  critical: "M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4zM5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  check: "M3 8.5l3.3 3.3L13 4.8",
  cross: "M4 4l8 8M12 4l-8 8",
  unknown: "M5.6 5.8a2.4 2.4 0 1 1 3.6 2.1C8.4 8.4 8 8.8 8 9.8M8 12.5v.1",
  origin: `${RING}M8 6.3a1.7 1.7 0 1 0 0 3.4 1.7 1.7 0 0 0 0-3.4z`,
  part: `${RING}M8 2v12M8 5h4.5M8 8h6M8 11h4.5`,
  dot: "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2z",
  eye: "M1.3 8S3.8 3.7 8 3.7 14.7 8 14.7 8 12.2 12.3 8 12.3 1.3 8 1.3 8zM8 6.7a1.3 1.3 0 1 0 0 2.6 1.3 1.3 0 0 0 0-2.6z",
  pin: "M8 14.3S3.5 9.8 3.5 6.3a4.5 4.5 0 0 1 9 0c0 3.5-4.5 8-4.5 8zM8 6.2v.1",
  deploy: "M8 11V2.5M4.5 6L8 2.5 11.5 6M3 13.5h10",
  flag: "M4 14V2.5h8.5L10.5 5.5l2 3H4",
  action: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  event: "M8 2.5L13.5 8 8 13.5 2.5 8z",
  pulse: "M1.5 8.5h3L6.5 3l3 10 2-4.5h3",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
};

/** How each state looks: its icon and its tone, which is a class in theme.css. */
const STATES = new Map([
  ["down", ["cross", "bad"]],
  ["critical", ["critical", "bad"]],
  ["fatal", ["critical", "bad"]],
  ["error", ["critical", "bad"]],
  ["high", ["critical", "bad"]],
  ["page", ["critical", "bad"]],
  ["medium", ["warning", "warn"]],
  ["degraded", ["warning", "warn"]],
  ["warning", ["warning", "warn"]],
  ["warn", ["warning", "warn"]],
  ["healthy", ["check", "good"]],
  ["unknown", ["unknown", "quiet"]],
  ["passed", ["check", "good"]],
  ["failed", ["cross", "bad"]],
  ["right", ["check", "good"]],
  ["partly right", ["part", "warn"]],
  ["wrong", ["cross", "bad"]],
  ["fix", ["check", "good"]],
  ["stopgap", ["part", "warn"]],
  ["needless", ["cross", "quiet"]],
  ["harmful", ["critical", "bad"]],
  ["new", ["up", "bad"]],
  ["up", ["up", "warn"]],
  ["fewer", ["down", "info"]],
  ["higher", ["up", "warn"]],
  ["lower", ["down", "warn"]],
  ["worse", ["warning", "bad"]],
  ["vanished", ["down", "warn"]],
  ["deploy", ["deploy", "info"]],
  ["flag", ["flag", "info"]],
  ["action", ["action", "good"]],
  ["event", ["event", "quiet"]],
  ["symptom", ["pulse", "warn"]],
  ["alert", ["critical", "bad"]],
]);

export function lookOf(state) {
  const [shape, tone] = STATES.get(String(state).toLowerCase()) ?? ["dot", "quiet"];
  return { shape, tone };
}

export function icon(shape, attributes = {}) {
  const frame = { viewBox: "0 0 16 16", width: 14, height: 14, "aria-hidden": "true" };
  return s("svg.icon", { ...frame, ...attributes }, s("path", { d: PATHS[shape] }));
}

/** A state as an icon and a word, in its colour. */
export function badge(state, label = state) {
  const { shape, tone } = lookOf(state);
  return h(`span.badge.${tone}`, icon(shape), label);
}
