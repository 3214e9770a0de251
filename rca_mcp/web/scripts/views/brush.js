// Dragging across a chart to choose a stretch of time.

import { h } from "../base/dom.js";

const LEAST_PIXELS = 6;

/**
 * Wraps `chart`, which shows the times `first` to `last` between the shares `from` and `to` of its width.
 * A drag calls `choose(since, until)` with milliseconds. Without `choose`, the chart comes back as it is.
 */
export function withBrush(chart, [first, last], [from, to], choose) {
  if (!choose || first === last) return chart;
  const band = h("div.band", { hidden: true });
  const frame = h("div.brush", chart, band);
  let start = null;

  /** The drag so far, as two shares of the width; null while it may still be a click. */
  function dragged({ clientX }) {
    if (start === null || Math.abs(clientX - start) < LEAST_PIXELS) return null;
    const { left, width } = frame.getBoundingClientRect();
    const share = (x) => Math.min(to, Math.max(from, (x - left) / width));
    return [share(Math.min(start, clientX)), share(Math.max(start, clientX))];
  }
  function stop() {
    start = null;
    band.hidden = true;
  }

  frame.addEventListener("pointerdown", (event) => (start = event.button === 0 ? event.clientX : null));
  frame.addEventListener("pointermove", (event) => {
    if (!event.buttons) stop();
    const shares = dragged(event);
    band.hidden = !shares;
    if (!shares) return;
    frame.setPointerCapture(event.pointerId);
    band.style.left = `${shares[0] * 100}%`;
    band.style.width = `${(shares[1] - shares[0]) * 100}%`;
  });
  frame.addEventListener("pointerup", (event) => {
    const shares = dragged(event);
    stop();
    if (!shares || shares[0] === shares[1]) return;
    choose(...shares.map((share) => first + ((share - from) / (to - from)) * (last - first)));
  });
  frame.addEventListener("pointercancel", stop);
  return frame;
}
