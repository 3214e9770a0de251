// The keyboard in the report: arrow keys in a heat map, and where the focus goes when the view changes.

const DIRECTIONS = new Map([
  ["ArrowUp", [-1, 0]],
  ["ArrowDown", [1, 0]],
  ["ArrowLeft", [0, -1]],
  ["ArrowRight", [0, 1]],
]);

/** The nearest link in a direction. One in the same row or column comes first, so that empty cells are skipped. */
function neighbour(cells, from, [down, right]) {
  const ahead = ({ row, column }) => (row - from.row) * down + (column - from.column) * right;
  const aside = ({ row, column }) => Math.abs(down ? column - from.column : row - from.row);
  const found = cells.filter((cell) => ahead(cell) > 0);
  return found.sort(
    (a, b) => Math.sign(aside(a)) - Math.sign(aside(b)) || ahead(a) - ahead(b) || aside(a) - aside(b),
  )[0];
}

/** Makes a grid of links one tab stop, within which the arrow keys, Home and End move. An empty cell is null. */
export function gridKeys(rows) {
  const cells = rows
    .flatMap((links, row) => links.map((link, column) => ({ link, row, column })))
    .filter((cell) => cell.link);
  for (const cell of cells) {
    cell.link.tabIndex = cell === cells[0] ? 0 : -1;
    cell.link.addEventListener("focus", () =>
      cells.forEach((one) => (one.link.tabIndex = one === cell ? 0 : -1)),
    );
    cell.link.addEventListener("keydown", (event) => {
      const ends = new Map([
        ["Home", cells[0]],
        ["End", cells.at(-1)],
      ]);
      if (event.altKey || event.metaKey || !(DIRECTIONS.has(event.key) || ends.has(event.key))) return;
      event.preventDefault();
      (ends.get(event.key) ?? neighbour(cells, cell, DIRECTIONS.get(event.key)))?.link.focus();
    });
  }
}

/** For each address that was left, the `data-key` of the element that had the focus there. */
const leftFrom = new Map();
let shown = null;

const keyed = (key) => key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/**
 * Runs `redraw` for a new address. The focus stays on its control if that is still there; else it returns to where
 * it was when this address was left, or goes to the first heading.
 */
export function changeView(redraw) {
  const [key, previous] = [document.activeElement?.dataset?.key, shown];
  leftFrom.set(previous, key);
  shown = location.hash;
  redraw();
  scrollTo(0, 0);
  if (previous === null) return;
  const heading = document.querySelector("main h2");
  heading.tabIndex = -1;
  const target = keyed(key) || keyed(leftFrom.get(shown)) || heading;
  target.closest("details")?.toggleAttribute("open", true);
  target.focus({ preventScroll: target === heading });
}
